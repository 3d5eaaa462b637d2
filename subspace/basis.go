package subspace

import (
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// Polar returns A(AᵀA)^(−1/2), the orthonormal basis nearest to the d×m matrix a. Unlike a QR factorization, it neither
// rotates nor negates columns that are already nearly orthonormal.
//
// It returns [ErrRank] if a is empty or its numerical rank is below m, and [ErrNotFinite] for NaN or infinity.
func Polar(a *mat.Dense) (*mat.Dense, error) {
	if a.IsEmpty() {
		return nil, ErrRank
	}
	eigenvalues, eigenvectors, err := decomposeGram(a)
	if err != nil {
		return nil, err
	}
	smallest := eigenvalues[0]
	largest := eigenvalues[len(eigenvalues)-1]
	if smallest <= rankTolerance*largest {
		return nil, ErrRank
	}
	basis := linalg.Multiply(a, composeSymmetric(eigenvectors, mapValues(eigenvalues, computeInverseSqrt)))
	if smallest < reorthogonalizationThreshold*largest {
		return Polar(basis)
	}
	return basis, nil
}

// Random returns a d×m basis drawn uniformly from G(d, m). It returns [ErrShape] unless 1 ≤ m ≤ d.
func Random(d, m int, rng *rand.Rand) (*mat.Dense, error) {
	if m < 1 || m > d {
		return nil, fmt.Errorf("%w: invalid subspace dimension %d, expected a value in [1, %d]", ErrShape, m, d)
	}
	values := make([]float64, d*m)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return Polar(mat.NewDense(d, m, values))
}
