package adapt_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/subspace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// computeOuterProduct returns a·aᵀ.
func computeOuterProduct(a *mat.Dense) *mat.Dense {
	var product mat.Dense
	product.Mul(a, a.T())
	return &product
}

// sumProjectors returns Σᵢ weights[i]·ψ(nodes[i])ψ(nodes[i])ᵀ, with the independent ψ of subspace.Geodesic.
func sumProjectors(source, target *mat.Dense, nodes, weights []float64) *mat.Dense {
	n, _ := source.Dims()
	sum := mat.NewDense(n, n, nil)
	for i, node := range nodes {
		projector := computeOuterProduct(must(subspace.Geodesic(source, target, node)))
		projector.Scale(weights[i], projector)
		sum.Add(sum, projector)
	}
	return sum
}

// newAxisBasis returns the basis of the given coordinate axes of R⁶.
func newAxisBasis(axes ...int) *mat.Dense {
	basis := mat.NewDense(6, len(axes), nil)
	for j, axis := range axes {
		basis.Set(axis, j, 1)
	}
	return basis
}

func assertIsFactorOf(t *testing.T, name string, factor, expected *mat.Dense) {
	t.Helper()
	const tolerance = 1e-10
	var difference mat.Dense
	difference.Sub(computeOuterProduct(factor), expected)
	norm := mat.Norm(&difference, 2)
	if math.IsNaN(norm) || norm >= tolerance {
		t.Errorf("%s: ‖LLᵀ − sum of projectors‖ is %g, expected less than %g", name, norm, tolerance)
	}
}

func TestFactorsMatchQuadrature(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	drawBasis := func(n, k int) *mat.Dense {
		return must(subspace.Random(n, k, rng))
	}
	basis := drawBasis(9, 3)
	perturbed := drawBasis(9, 3)
	perturbed.Scale(1e-9, perturbed)
	perturbed.Add(basis, perturbed)

	const nodeCount = 24
	nodes := make([]float64, nodeCount)
	weights := make([]float64, nodeCount)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)

	for name, bases := range map[string]struct{ source, target *mat.Dense }{
		"general":           {drawBasis(12, 4), drawBasis(12, 4)},
		"equal":             {basis, basis},
		"nearly equal":      {basis, must(subspace.Polar(perturbed))},
		"orthogonal":        {newAxisBasis(0, 1), newAxisBasis(2, 3)},
		"partly orthogonal": {newAxisBasis(0, 1), newAxisBasis(1, 4)},
		"2k > n":            {drawBasis(7, 5), drawBasis(7, 5)},
		"k = n":             {drawBasis(4, 4), drawBasis(4, 4)},
	} {
		t.Run(name, func(t *testing.T) {
			expected := sumProjectors(bases.source, bases.target, nodes, weights)
			assertIsFactorOf(t, "GeodesicFactor", must(adapt.GeodesicFactor(bases.source, bases.target)), expected)

			expected = sumProjectors(bases.source, bases.target, []float64{0, 0.5, 1}, []float64{1, 1, 1})
			assertIsFactorOf(t, "SampledFactor", must(adapt.SampledFactor(bases.source, bases.target, 3)), expected)
		})
	}
}

func ExampleGeodesicFactor() {
	// The geodesic between the two axes of the plane gives both the same weight.
	xAxis := mat.NewDense(2, 1, []float64{1, 0})
	yAxis := mat.NewDense(2, 1, []float64{0, 1})
	factor, _ := adapt.GeodesicFactor(xAxis, yAxis)
	var metric mat.Dense
	metric.Mul(factor, factor.T())
	fmt.Printf("%.2f %.2f\n", metric.At(0, 0), metric.At(1, 1))
	// Output: 0.50 0.50
}
