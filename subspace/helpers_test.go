package subspace_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/subspace"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSeededRNG() *rand.Rand {
	return rand.New(rand.NewPCG(1, 2))
}

func newGaussianMatrix(rowCount, columnCount int, rng *rand.Rand) *mat.Dense {
	values := make([]float64, rowCount*columnCount)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return mat.NewDense(rowCount, columnCount, values)
}

func multiplyMatrices(factors ...mat.Matrix) *mat.Dense {
	var product mat.Dense
	product.Product(factors...)
	return &product
}

func scaleMatrix(scale float64, a mat.Matrix) *mat.Dense {
	var scaled mat.Dense
	scaled.Scale(scale, a)
	return &scaled
}

// projectToTangentSpace returns (I − KKᵀ)a for the anchor K.
func projectToTangentSpace(anchor, a *mat.Dense) *mat.Dense {
	var tangent mat.Dense
	tangent.Sub(a, multiplyMatrices(anchor, anchor.T(), a))
	return &tangent
}

// projectOntoSpan returns BBᵀa for the basis B.
func projectOntoSpan(basis, a *mat.Dense) *mat.Dense {
	return multiplyMatrices(basis, basis.T(), a)
}

// rotateBasis returns a random basis of the same span.
func rotateBasis(basis mat.Matrix, rng *rand.Rand) *mat.Dense {
	_, m := basis.Dims()
	return multiplyMatrices(basis, must(subspace.Random(m, m, rng)))
}

// newBasesAtAngles returns a d×m anchor and a d×len(angles) basis with the given principal angles.
func newBasesAtAngles(d, m int, angles []float64, rng *rand.Rand) (anchor, basis *mat.Dense) {
	r := len(angles)
	axes := must(subspace.Random(d, m+r, rng))
	basis = mat.NewDense(d, r, nil)
	for j, angle := range angles {
		for i := range d {
			basis.Set(i, j, axes.At(i, j)*math.Cos(angle)+axes.At(i, m+j)*math.Sin(angle))
		}
	}
	anchor = rotateBasis(axes.Slice(0, d, 0, m), rng)
	return anchor, rotateBasis(basis, rng)
}

func requireMatricesClose(t *testing.T, description string, actual, expected mat.Matrix, tolerance float64) {
	t.Helper()
	var difference mat.Dense
	difference.Sub(actual, expected)
	norm := mat.Norm(&difference, 2)
	if math.IsNaN(norm) || norm > tolerance {
		t.Fatalf("%s: ‖actual − expected‖ is %g, expected at most %g", description, norm, tolerance)
	}
}

func requireOrthonormal(t *testing.T, basis *mat.Dense) {
	t.Helper()
	_, m := basis.Dims()
	identity := mat.NewDiagDense(m, nil)
	for i := range m {
		identity.SetDiag(i, 1)
	}
	requireMatricesClose(t, "Gram matrix of the basis", multiplyMatrices(basis.T(), basis), identity, 1e-11)
}

func requireSameSpan(t *testing.T, actual, expected *mat.Dense) {
	t.Helper()
	actualProjector := multiplyMatrices(actual, actual.T())
	expectedProjector := multiplyMatrices(expected, expected.T())
	requireMatricesClose(t, "projector", actualProjector, expectedProjector, 1e-8)
}
