package subspace

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// PrincipalAngles returns the min(m, r) principal angles between the spans of the d×m basis a and the d×r basis b, in
// radians and in ascending order.
//
// The cosines are the singular values of AᵀB, and the sines those of B − AAᵀB. Their atan2 is accurate on all of
// [0, π/2], whereas acos has an error of 1e-8 near 0.
//
// It returns [ErrShape] if the bases are empty or differ in d, and [ErrNotFinite] for NaN or infinity.
func PrincipalAngles(a, b *mat.Dense) ([]float64, error) {
	d, m := a.Dims()
	bRows, r := b.Dims()
	if d != bRows || d == 0 {
		return nil, fmt.Errorf("%w: the bases have %d and %d rows, expected equal positive counts", ErrShape, d, bRows)
	}
	if r > m {
		return PrincipalAngles(b, a)
	}
	cosines, err := computeSingularValues(linalg.Multiply(a.T(), b))
	if err != nil {
		return nil, err
	}
	residual := mat.DenseCopyOf(b)
	subtractProjection(residual, a)
	sines, err := computeSingularValues(residual)
	if err != nil {
		return nil, err
	}
	// Both lists descend, so the largest cosine pairs with the last sine.
	angles := make([]float64, r)
	for i, cosine := range cosines {
		angles[i] = math.Atan2(sines[r-1-i], cosine)
	}
	return angles, nil
}

// Distance returns the geodesic distance ‖θ‖₂, where θ are the [PrincipalAngles] of a and b. It fails as they do.
func Distance(a, b *mat.Dense) (float64, error) {
	angles, err := PrincipalAngles(a, b)
	if err != nil {
		return 0, err
	}
	return floats.Norm(angles, 2), nil
}

// ProjectionDistance returns ‖sin θ‖₂, where θ are the [PrincipalAngles] of a and b. It fails as they do. For bases of
// equal shape it equals the chordal distance ‖AAᵀ − BBᵀ‖/√2.
func ProjectionDistance(a, b *mat.Dense) (float64, error) {
	angles, err := PrincipalAngles(a, b)
	if err != nil {
		return 0, err
	}
	return floats.Norm(mapValues(angles, math.Sin), 2), nil
}
