package subspace_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/subspace"
)

// For frames along the coordinate axes, each eigenvalue is the number of frames on one axis.
func TestPCAGradientAtRepeatedEigenvalues(t *testing.T) {
	const d = 6
	// The loss is tr(XᵀWX). With W symmetric, its Riemannian gradient is 2(I − XXᵀ)WX.
	weights := mat.NewDense(d, d, nil)
	weights.Apply(func(i, j int, _ float64) float64 {
		return math.Sin(float64(1 + i*j + i + j))
	}, weights)

	for name, testCase := range map[string]struct {
		frameAxes        []int
		dim              int
		isSubspaceUnique bool
	}{
		"repeated among kept and among discarded": {[]int{0, 0, 1, 1, 2, 3}, 2, true},
		"dim equals the rank":                     {[]int{0, 1, 2}, 3, true},
		"more frames than features":               {[]int{0, 0, 0, 1, 1, 1, 2, 3, 4}, 2, true},
		"kept equals discarded":                   {[]int{0, 1, 2}, 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 1))
			frames := mat.NewDense(len(testCase.frameAxes), d, nil)
			for i, axis := range testCase.frameAxes {
				frames.Set(i, axis, 1+rng.Float64())
			}
			basis := must(subspace.PCA(frames, testCase.dim, 0))
			basisGradient := scaleMatrix(2, projectToTangentSpace(basis, multiplyMatrices(weights, basis)))
			actual := must(subspace.PCAGradient(frames, basis, basisGradient))
			if norm := mat.Norm(actual, 2); math.IsNaN(norm) || norm >= 100 {
				t.Fatalf("norm of the gradient is %g, expected less than 100", norm)
			}
			if !testCase.isSubspaceUnique {
				return
			}
			expected := estimateGradient(frames, func(perturbed *mat.Dense) float64 {
				x := must(subspace.PCA(perturbed, testCase.dim, 0))
				return multiplyMatrices(x.T(), weights, x).Trace()
			})
			requireMatricesClose(t, "frame gradient", actual, expected, 1e-6)
		})
	}
}

// estimateGradient takes central differences of computeLoss in each element of point.
func estimateGradient(point *mat.Dense, computeLoss func(*mat.Dense) float64) *mat.Dense {
	const step = 1e-6
	var gradient mat.Dense
	gradient.Apply(func(i, j int, value float64) float64 {
		perturbed := mat.DenseCopyOf(point)
		perturbed.Set(i, j, value+step)
		forwardLoss := computeLoss(perturbed)
		perturbed.Set(i, j, value-step)
		backwardLoss := computeLoss(perturbed)
		return (forwardLoss - backwardLoss) / (2 * step)
	}, point)
	return &gradient
}
