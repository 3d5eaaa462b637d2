package subspace

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// Exp returns the end point of the geodesic that starts at the d×m basis anchor (K) with the d×m tangent (H):
//
//	HᵀH = Q diag(θ²) Qᵀ    Exp_K H = K Q diag(cos θ) Qᵀ + H Q diag(sin θ / θ) Qᵀ
//
// The result's columns vary continuously from anchor's. [Polar] removes its rounding error, so the basis stays
// orthonormal over any number of steps.
//
// It returns [ErrShape] if the matrices are empty or differ in shape, and [ErrNotFinite] for NaN or infinity.
func Exp(anchor, tangent *mat.Dense) (*mat.Dense, error) {
	d, m := anchor.Dims()
	tangentRows, tangentCols := tangent.Dims()
	if tangentRows != d || tangentCols != m || d == 0 {
		return nil, fmt.Errorf("%w: the tangent is %d×%d and the anchor %d×%d, expected equal non-empty shapes",
			ErrShape, tangentRows, tangentCols, d, m)
	}
	squaredAngles, q, err := decomposeGram(tangent)
	if err != nil {
		return nil, err
	}
	angles := mapValues(squaredAngles, math.Sqrt)
	endPoint := linalg.Multiply(anchor, composeSymmetric(q, mapValues(angles, math.Cos)))
	addProduct(endPoint, 1, tangent, composeSymmetric(q, mapValues(angles, computeSinc)))
	return Polar(endPoint)
}

// Geodesic returns Exp_K(t·Log_K X) for the d×m basis anchor (K) and the d×r basis (X). Its span is that of anchor at
// t = 0, and contains that of basis at t = 1. It fails as [Log] and [Exp] do.
func Geodesic(anchor, basis *mat.Dense, t float64) (*mat.Dense, error) {
	tangent, err := Log(anchor, basis)
	if err != nil {
		return nil, err
	}
	tangent.Scale(t, tangent)
	return Exp(anchor, tangent)
}
