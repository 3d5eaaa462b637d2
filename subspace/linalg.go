package subspace

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// addProduct adds alpha·a·b to dst without a temporary.
func addProduct(dst *mat.Dense, alpha float64, a, b *mat.Dense) {
	blas64.Gemm(blas.NoTrans, blas.NoTrans, alpha, a.RawMatrix(), b.RawMatrix(), 1, dst.RawMatrix())
}

// subtractProjection replaces a with (I − BBᵀ)a, its component orthogonal to the basis B.
func subtractProjection(a, basis *mat.Dense) {
	addProduct(a, -1, basis, linalg.Multiply(basis.T(), a))
}

// composeSymmetric returns Q·diag(eigenvalues)·Qᵀ, where the columns of Q are eigenvectors.
func composeSymmetric(eigenvectors *mat.Dense, eigenvalues []float64) *mat.Dense {
	scaled := mat.DenseCopyOf(eigenvectors)
	scaleColumns(scaled, eigenvalues)
	return linalg.Multiply(scaled, eigenvectors.T())
}

// scaleColumns multiplies column j of a by scales[j], in place.
func scaleColumns(a *mat.Dense, scales []float64) {
	rowCount, _ := a.Dims()
	for i := range rowCount {
		row := a.RawRowView(i)
		for j := range row {
			row[j] *= scales[j]
		}
	}
}

// mapValues returns a new slice with transform applied to each value.
func mapValues(values []float64, transform func(float64) float64) []float64 {
	results := make([]float64, len(values))
	for i, value := range values {
		results[i] = transform(value)
	}
	return results
}

// decomposeGram returns the eigenvalues of aᵀa, ascending and clamped at 0, and its eigenvectors as columns.
// It returns [ErrNotFinite] if aᵀa is not finite or the decomposition fails.
func decomposeGram(a mat.Matrix) (eigenvalues []float64, eigenvectors *mat.Dense, err error) {
	var gram mat.SymDense
	gram.SymOuterK(1, a.T())
	var decomposition mat.EigenSym
	if !linalg.HasFiniteSum(&gram) || !decomposition.Factorize(&gram, true) {
		return nil, nil, ErrNotFinite
	}
	eigenvalues = decomposition.Values(nil)
	for i, eigenvalue := range eigenvalues {
		eigenvalues[i] = max(eigenvalue, 0)
	}
	eigenvectors = &mat.Dense{}
	decomposition.VectorsTo(eigenvectors)
	return eigenvalues, eigenvectors, nil
}

// computeSingularValues returns the singular values of a in descending order. It returns [ErrNotFinite] if a is not
// finite or the decomposition fails.
func computeSingularValues(a *mat.Dense) ([]float64, error) {
	var svd mat.SVD
	if !linalg.HasFiniteSum(a) || !svd.Factorize(a, mat.SVDNone) {
		return nil, ErrNotFinite
	}
	return svd.Values(nil), nil
}

// computeSinc returns sin(x)/x, and 1 at x = 0.
func computeSinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(x) / x
}

// computeInverseSqrt returns 1/√x.
func computeInverseSqrt(x float64) float64 {
	return 1 / math.Sqrt(x)
}
