package adapt

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/eigen"
	"github.com/setspan/setspan/internal/linalg"
	"github.com/setspan/setspan/subspace"
)

// rankTolerance times max(λ₁, 1) is the eigenvalue at or below which a component counts as rounding error.
const rankTolerance = 1e-9

// computePrincipalBasis returns up to maxDim leading principal components of the centered n×d rows, as columns, or nil
// if their numerical rank is 0. It decomposes the Gram matrix or the scatter matrix, whichever is smaller.
//
// It does not use [subspace.WeightedPCA], whose rank tolerance is purely relative: a constant domain, or a fully
// deflated covariance, must have rank 0 here even if rounding error remains.
func computePrincipalBasis(rows *mat.Dense, maxDim int) (*mat.Dense, error) {
	n, d := rows.Dims()
	useGram := n < d
	var innerProducts mat.SymDense
	if useGram {
		innerProducts.SymOuterK(1, rows)
	} else {
		innerProducts.SymOuterK(1, rows.T())
	}
	eigenvalues, eigenvectors, ok := eigen.ComputeLeading(&innerProducts, min(maxDim, n, d))
	if !ok {
		return nil, subspace.ErrNotFinite
	}

	threshold := rankTolerance * max(eigenvalues[0], 1)
	rank := len(eigenvalues)
	for rank > 0 && eigenvalues[rank-1] <= threshold {
		rank--
	}
	if rank == 0 {
		return nil, nil
	}

	components := eigenvectors.Slice(0, rank, 0, min(n, d)).(*mat.Dense)
	if useGram {
		components = linalg.Multiply(components, rows)
		for i := range rank {
			floats.Scale(1/math.Sqrt(eigenvalues[i]), components.RawRowView(i))
		}
	}
	return mat.DenseCopyOf(components.T()), nil
}
