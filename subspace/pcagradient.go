package subspace

import (
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// minRelativeEigengap is the gap between two eigenvalues, as a fraction of the larger, below which its inverse is
// damped.
const minRelativeEigengap = 1e-4

// PCAGradient backpropagates through [PCA]. Given the n×d frames, their d×r basis and the d×r Riemannian gradient of a
// loss at that basis, it returns the n×d gradient of the loss with respect to frames.
//
// With unit-length frames U, basis vectors xᵢ of eigenvalue λᵢ, gradient columns gᵢ, and the remaining eigenpairs
// (λⱼ, vⱼ) of UUᵀ:
//
//	wᵢ = (gᵢ + Σⱼ Uᵀvⱼ vⱼᵀU gᵢ/(λᵢ − λⱼ))/λᵢ    ∇U = Σᵢ U xᵢ wᵢᵀ + U wᵢ xᵢᵀ
//
// The loss is invariant to rotations of the basis, so only gaps between a kept and a discarded eigenvalue occur, and
// repeated eigenvalues within either group cost no accuracy. As such a gap closes the subspace ceases to be unique, and
// its term is damped to 0.
//
// It returns [ErrShape] for other shapes or r > n, [ErrRank] if a λᵢ is 0, and [ErrNotFinite] for NaN or infinity in
// frames.
func PCAGradient(frames mat.Matrix, basis, gradient *mat.Dense) (*mat.Dense, error) {
	if err := validateGradientShapes(frames, basis, gradient); err != nil {
		return nil, err
	}
	n, _ := frames.Dims()
	_, r := basis.Dims()
	unitFrames := copyWithUnitRows(frames)
	eigenvalues, eigenvectors, err := decomposeGram(unitFrames.T())
	if err != nil {
		return nil, err
	}

	// The eigenvalues ascend, so the first n − r are the discarded ones.
	inverseEigenvalues := make([]float64, r)
	coefficients := linalg.Multiply(eigenvectors.T(), linalg.Multiply(unitFrames, gradient))
	for i := range r {
		keptEigenvalue := eigenvalues[n-1-i]
		if keptEigenvalue == 0 {
			return nil, ErrRank
		}
		inverseEigenvalues[i] = 1 / keptEigenvalue
		minGap := minRelativeEigengap * keptEigenvalue
		for j, eigenvalue := range eigenvalues {
			var gap float64
			if j < n-r {
				gap = keptEigenvalue - eigenvalue
			}
			coefficients.RawRowView(j)[i] *= gap / max(gap*gap, minGap*minGap)
		}
	}
	w := linalg.Multiply(unitFrames.T(), linalg.Multiply(eigenvectors, coefficients))
	w.Add(w, gradient)
	scaleColumns(w, inverseEigenvalues)

	frameGradients := linalg.Multiply(linalg.Multiply(unitFrames, basis), w.T())
	addProduct(frameGradients, 1, linalg.Multiply(unitFrames, w), mat.DenseCopyOf(basis.T()))
	backpropagateNormalization(frameGradients, frames, unitFrames)
	return frameGradients, nil
}

func validateGradientShapes(frames mat.Matrix, basis, gradient *mat.Dense) error {
	n, d := frames.Dims()
	basisRows, r := basis.Dims()
	if basisRows != d || r > n {
		return fmt.Errorf("%w: the basis is %d×%d, expected %d rows and at most %d columns",
			ErrShape, basisRows, r, d, n)
	}
	gradientRows, gradientCols := gradient.Dims()
	if gradientRows != d || gradientCols != r {
		return fmt.Errorf("%w: the gradient is %d×%d, expected %d×%d", ErrShape, gradientRows, gradientCols, d, r)
	}
	return nil
}

// backpropagateNormalization converts each row g of gradients, in place, from a gradient with respect to u = x/‖x‖ into
// one with respect to the frame x: (g − (g·u)u)/‖x‖. It skips zero frames.
func backpropagateNormalization(gradients *mat.Dense, frames mat.Matrix, unitFrames *mat.Dense) {
	n, d := frames.Dims()
	frame := make([]float64, d)
	for i := range n {
		mat.Row(frame, i, frames)
		if norm := floats.Norm(frame, 2); norm > 0 {
			gradient := gradients.RawRowView(i)
			unitFrame := unitFrames.RawRowView(i)
			floats.AddScaled(gradient, -floats.Dot(gradient, unitFrame), unitFrame)
			floats.Scale(1/norm, gradient)
		}
	}
}
