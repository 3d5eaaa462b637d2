package logmodel

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/subspace"
)

// computeInnerProduct returns the Frobenius inner product of a and b.
func computeInnerProduct(a, b mat.Matrix) float64 {
	var product mat.Dense
	product.MulElem(a, b)
	return mat.Sum(&product)
}

// sampleTangentDirection returns a random matrix whose columns are orthogonal to those of point.
func sampleTangentDirection(point *mat.Dense, rng *rand.Rand) *mat.Dense {
	rows, cols := point.Dims()
	direction := newGaussianMatrix(rows, cols, rng)
	var projection mat.Dense
	projection.Product(point, point.T(), direction)
	direction.Sub(direction, &projection)
	return direction
}

// moveAlongGeodesic returns Exp_point(scale·direction).
func moveAlongGeodesic(point, direction *mat.Dense, scale float64) *mat.Dense {
	var tangent mat.Dense
	tangent.Scale(scale, direction)
	return must(subspace.Exp(point, &tangent))
}

func TestLayerGradientsMatchFiniteDifferences(t *testing.T) {
	const featureDim, subspaceDim, step = 7, 3, 1e-6
	rng := newRNG(1, 0)
	anchors := []*mat.Dense{
		must(subspace.Random(featureDim, subspaceDim, rng)),
		must(subspace.Random(featureDim, subspaceDim, rng)),
	}
	bases := []*mat.Dense{
		must(subspace.Random(featureDim, subspaceDim, rng)),
		must(subspace.Random(featureDim, 1, rng)),
		mat.DenseCopyOf(anchors[1]),
	}
	// The loss is the inner product of lossWeights and the tangents, so lossWeights is also its gradient.
	lossWeights := newGaussianMatrix(len(bases), len(anchors)*featureDim*subspaceDim, rng)
	runForward := func() *Pass {
		layer := must(NewLayer(anchors...))
		return must(layer.Forward(bases...))
	}

	checkGradients := func(name string, points, gradients []*mat.Dense) {
		for i, point := range points {
			for range 10 {
				direction := sampleTangentDirection(point, rng)
				points[i] = moveAlongGeodesic(point, direction, step)
				lossAbove := computeInnerProduct(lossWeights, runForward().Tangents)
				points[i] = moveAlongGeodesic(point, direction, -step)
				lossBelow := computeInnerProduct(lossWeights, runForward().Tangents)
				points[i] = point

				actual := computeInnerProduct(gradients[i], direction)
				expected := (lossAbove - lossBelow) / (2 * step)
				if !(math.Abs(actual-expected) < 1e-6) {
					t.Fatalf("%s %d: directional derivative = %v, expected %v", name, i, actual, expected)
				}
			}
		}
	}
	checkGradients("anchor", anchors, must(runForward().AnchorGradients(lossWeights)))
	checkGradients("basis", bases, must(runForward().BasisGradients(lossWeights)))
}

func TestStepKeepsAnchorsOrthonormalAndClipsLength(t *testing.T) {
	const featureDim, subspaceDim = 30, 4
	rng := newRNG(2, 0)
	layer := must(NewLayer(newGaussianMatrix(featureDim, subspaceDim, rng)))
	identity := mat.NewDiagDense(subspaceDim, []float64{1, 1, 1, 1})
	for stepIndex := range 10_000 {
		previous := layer.Anchors()[0]
		rank := 1 + rng.IntN(subspaceDim)
		pass := must(layer.Forward(must(subspace.Random(featureDim, rank, rng))))
		gradients := must(pass.AnchorGradients(newGaussianMatrix(1, featureDim*subspaceDim, rng)))
		if err := layer.Step(gradients, 0.05); err != nil {
			t.Fatalf("step %d: %v", stepIndex, err)
		}
		anchor := layer.Anchors()[0]

		var residual mat.Dense
		residual.Mul(anchor.T(), anchor)
		residual.Sub(&residual, identity)
		if norm := mat.Norm(&residual, 2); !(norm < 1e-10) {
			t.Fatalf("step %d: ‖KᵀK − I‖ = %g, expected less than 1e-10", stepIndex, norm)
		}

		var displacement mat.Dense
		displacement.Sub(anchor, previous)
		if length := mat.Norm(&displacement, 2); length == 0 || length > maxAnchorStep {
			t.Fatalf("step %d: length = %g, expected a value in (0, %g]", stepIndex, length, maxAnchorStep)
		}
	}
}
