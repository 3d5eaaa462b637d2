package subspace

import (
	"fmt"

	"github.com/viterin/vek"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/eigen"
	"github.com/setspan/setspan/internal/linalg"
)

const (
	// rankTolerance is the eigenvalue of a Gram matrix, relative to the largest, below which it is rounding error.
	rankTolerance = 1e-13
	// reorthogonalizationThreshold is the relative eigenvalue below which a basis computed from a Gram matrix needs a
	// second pass to be orthonormal to about 1e-13.
	reorthogonalizationThreshold = 1e-3

	// Squared norms between these bounds are far from underflow and overflow.
	minSafeSquaredNorm = 1e-200
	maxSafeSquaredNorm = 1e200
)

// PCA returns a d×r basis for the rows of the n×d matrix frames. It scales each frame to unit length, and returns the
// leading eigenvectors of their uncentered scatter matrix, in descending order of eigenvalue (energy).
//
// It keeps at most dim eigenvectors, and only those whose eigenvalue exceeds cutoff times the largest, so r is 1 for a
// single photo or a static video. The basis is never padded. A cutoff of 0 keeps the numerical rank.
//
// Zero frames are ignored. It returns [ErrRank] if there are no others, [ErrShape] if dim < 1, and [ErrNotFinite] for
// NaN or infinity.
func PCA(frames mat.Matrix, dim int, cutoff float64) (*mat.Dense, error) {
	basis, _, err := PCAWithEnergies(frames, dim, cutoff)
	return basis, err
}

// PCAWithEnergies is like [PCA], but also returns the r eigenvalues.
func PCAWithEnergies(frames mat.Matrix, dim int, cutoff float64) (basis *mat.Dense, energies []float64, err error) {
	return computePCA(frames, dim, cutoff, true)
}

// WeightedPCA is like [PCAWithEnergies], but does not scale the frames, so each is weighted by its squared norm.
func WeightedPCA(frames mat.Matrix, dim int, cutoff float64) (basis *mat.Dense, energies []float64, err error) {
	return computePCA(frames, dim, cutoff, false)
}

// computePCA decomposes the d×d scatter matrix or the n×n Gram matrix, whichever is smaller. If normalize is true, each
// frame counts with unit length.
func computePCA(frames mat.Matrix, dim int, cutoff float64, normalize bool) (*mat.Dense, []float64, error) {
	n, d := frames.Dims()
	if dim < 1 {
		return nil, nil, fmt.Errorf("%w: invalid dim %d, expected at least 1", ErrShape, dim)
	}
	if n == 0 || d == 0 {
		return nil, nil, ErrRank
	}
	useScatter := n >= d
	rows, isDense := frames.(*mat.Dense)
	switch {
	// computePCAFromGram can normalize without this copy, but only if the squared norms are representable.
	case normalize && (useScatter || !isDense || !hasSafeSquaredNorms(rows)):
		rows = copyWithUnitRows(frames)
	case !isDense:
		rows = mat.DenseCopyOf(frames)
	}
	if useScatter {
		return computePCAFromScatter(rows, dim, cutoff)
	}
	return computePCAFromGram(rows, dim, cutoff, normalize)
}

// computePCAFromScatter returns the leading eigenpairs of XᵀX for the rows X.
func computePCAFromScatter(rows *mat.Dense, dim int, cutoff float64) (*mat.Dense, []float64, error) {
	var scatter mat.SymDense
	scatter.SymOuterK(1, rows.T())
	eigenvectors, energies, err := selectEigenpairs(&scatter, dim, cutoff)
	if err != nil {
		return nil, nil, err
	}
	return mat.DenseCopyOf(eigenvectors.T()), energies, nil
}

// computePCAFromGram returns the basis vectors XᵀSv/√λ, for the rows X and the leading eigenpairs (λ, v) of SXXᵀS.
// The diagonal matrix S holds the rows' inverse norms if normalize is true, and is otherwise I.
func computePCAFromGram(rows *mat.Dense, dim int, cutoff float64, normalize bool) (*mat.Dense, []float64, error) {
	var gram mat.SymDense
	gram.SymOuterK(1, rows)
	scales := make([]float64, gram.SymmetricDim())
	for i := range scales {
		scales[i] = 1
		if squaredNorm := gram.At(i, i); normalize && squaredNorm != 0 {
			scales[i] = computeInverseSqrt(squaredNorm)
		}
		for j := range i + 1 {
			gram.SetSym(j, i, gram.At(j, i)*scales[j]*scales[i])
		}
	}

	coefficients, energies, err := selectEigenpairs(&gram, dim, cutoff)
	if err != nil {
		return nil, nil, err
	}
	for i, energy := range energies {
		floats.Mul(coefficients.RawRowView(i), scales)
		floats.Scale(computeInverseSqrt(energy), coefficients.RawRowView(i))
	}
	basis := linalg.Multiply(rows.T(), coefficients.T())
	if energies[len(energies)-1] < reorthogonalizationThreshold*energies[0] {
		basis, err = Polar(basis)
	}
	return basis, energies, err
}

// hasSafeSquaredNorms reports whether every row's squared norm is far from overflow and underflow, and not NaN.
func hasSafeSquaredNorms(rows *mat.Dense) bool {
	for i := range rows.RawMatrix().Rows {
		row := rows.RawRowView(i)
		squaredNorm := vek.Dot(row, row)
		isSafe := squaredNorm > minSafeSquaredNorm && squaredNorm < maxSafeSquaredNorm
		if !isSafe {
			return false
		}
	}
	return true
}

// copyWithUnitRows returns a copy of frames with each non-zero row scaled to unit length.
func copyWithUnitRows(frames mat.Matrix) *mat.Dense {
	normalized := mat.DenseCopyOf(frames)
	for i := range normalized.RawMatrix().Rows {
		row := normalized.RawRowView(i)
		if norm := floats.Norm(row, 2); norm != 0 {
			floats.Scale(1/norm, row)
		}
	}
	return normalized
}

// selectEigenpairs returns the eigenvectors of the positive semidefinite matrix a that [PCA] keeps, as rows, and their
// eigenvalues. It may overwrite a.
func selectEigenpairs(a *mat.SymDense, dim int, cutoff float64) (*mat.Dense, []float64, error) {
	trace := a.Trace()
	if trace == 0 {
		return nil, nil, ErrRank
	}
	if !linalg.IsFinite(trace) {
		return nil, nil, ErrNotFinite
	}
	n := a.SymmetricDim()
	eigenvalues, eigenvectors, ok := eigen.ComputeLeading(a, min(dim, n))
	if !ok {
		return nil, nil, ErrNotFinite
	}
	threshold := max(cutoff, rankTolerance) * eigenvalues[0]
	rank := 1
	for rank < len(eigenvalues) && eigenvalues[rank] > threshold {
		rank++
	}
	return eigenvectors.Slice(0, rank, 0, n).(*mat.Dense), eigenvalues[:rank], nil
}
