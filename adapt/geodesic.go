package adapt

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
	"github.com/setspan/setspan/subspace"
)

// geodesic is the curve ψ(t) = A diag(cos tθ) + B diag(sin tθ) from the source's subspace at t = 0 to the target's at
// t = 1.
type geodesic struct {
	// start is the n×k basis A.
	start *mat.Dense
	// direction is the n×k matrix B, which is orthogonal to A.
	direction *mat.Dense
	// angles holds the k principal angles θ.
	angles []float64
}

// newGeodesic computes S₀ᵀS₁ = U diag(cos θ) Vᵀ, A = S₀U and B = (S₁V − A cos θ)/sin θ for the bases source (S₀) and
// target (S₁). A column of B is zero where sin θ is.
func newGeodesic(source, target *mat.Dense) (geodesic, error) {
	n, k := source.Dims()
	targetRows, targetCols := target.Dims()
	if targetRows != n || targetCols != k || k == 0 {
		return geodesic{}, fmt.Errorf("%w: the source is %d×%d and the target %d×%d, expected equal non-empty shapes",
			subspace.ErrShape, n, k, targetRows, targetCols)
	}
	innerProducts := linalg.Multiply(source.T(), target)
	var svd mat.SVD
	if !linalg.HasFiniteSum(innerProducts) || !svd.Factorize(innerProducts, mat.SVDThin) {
		return geodesic{}, subspace.ErrNotFinite
	}
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)

	g := geodesic{
		start:     linalg.Multiply(source, &u),
		direction: linalg.Multiply(target, &v),
		angles:    make([]float64, k),
	}
	for j, cosine := range svd.Values(nil) {
		column := g.direction.ColView(j).(*mat.VecDense)
		column.AddScaledVec(column, -cosine, g.start.ColView(j))
		sine := mat.Norm(column, 2)
		g.angles[j] = math.Atan2(sine, cosine)
		if sine > 0 {
			column.ScaleVec(1/sine, column)
		}
	}
	return g, nil
}

// combineColumns sets column dstColumn of dst to startWeight·aⱼ + directionWeight·bⱼ, where aⱼ and bⱼ are column j of A
// and of B.
func (g geodesic) combineColumns(dst *mat.Dense, dstColumn, j int, startWeight, directionWeight float64) {
	for i := range countRows(g.start) {
		dst.Set(i, dstColumn, startWeight*g.start.At(i, j)+directionWeight*g.direction.At(i, j))
	}
}

// GeodesicFactor returns the n×2k matrix L with L Lᵀ = ∫₀¹ ψ(t) ψ(t)ᵀ dt, where ψ is the geodesic between the n×k bases
// source and target. The paper's distance between rows x and y is then ‖(x − y) L‖. Any k ≤ n is valid, and no n×n
// matrix is formed. With the columns ψᵢ(t) = aᵢ cos tθᵢ + bᵢ sin tθᵢ,
//
//	∫ = Σᵢ [aᵢ bᵢ] [[α, β], [β, 1 − α]] [aᵢ bᵢ]ᵀ    α = ½ + sin 2θᵢ/(4θᵢ)    β = sin²θᵢ/(2θᵢ)
//
// Columns i and k + i of L are [aᵢ bᵢ] times the Cholesky factor of that 2×2 block.
//
// It returns [subspace.ErrShape] if the bases are empty or differ in shape, and [subspace.ErrNotFinite] for NaN or
// infinity.
func GeodesicFactor(source, target *mat.Dense) (*mat.Dense, error) {
	g, err := newGeodesic(source, target)
	if err != nil {
		return nil, err
	}
	n, k := source.Dims()
	factor := mat.NewDense(n, 2*k, nil)
	for j, angle := range g.angles {
		alpha, beta := computeIntegralBlock(angle)
		g.combineColumns(factor, j, j, math.Sqrt(alpha), beta/math.Sqrt(alpha))
		g.combineColumns(factor, k+j, j, 0, math.Sqrt(max(0, 1-alpha-beta*beta/alpha)))
	}
	return factor, nil
}

// computeIntegralBlock returns α = ∫₀¹ cos² tθ dt and β = ∫₀¹ cos tθ sin tθ dt for θ = angle.
func computeIntegralBlock(angle float64) (alpha, beta float64) {
	if angle == 0 {
		return 1, 0
	}
	sine := math.Sin(angle)
	alpha = 0.5 + math.Sin(2*angle)/(4*angle)
	beta = sine * sine / (2 * angle)
	return alpha, beta
}

// SampledFactor returns the n×(pointCount·k) concatenation of the bases ψ(t) at pointCount evenly spaced values of t,
// including 0 and 1. It fails if pointCount < 2, and as [GeodesicFactor] does.
func SampledFactor(source, target *mat.Dense, pointCount int) (*mat.Dense, error) {
	if pointCount < 2 {
		return nil, fmt.Errorf("invalid pointCount %d: expected at least 2", pointCount)
	}
	g, err := newGeodesic(source, target)
	if err != nil {
		return nil, err
	}
	n, k := source.Dims()
	factor := mat.NewDense(n, pointCount*k, nil)
	for point := range pointCount {
		t := float64(point) / float64(pointCount-1)
		for j, angle := range g.angles {
			g.combineColumns(factor, point*k+j, j, math.Cos(t*angle), math.Sin(t*angle))
		}
	}
	return factor, nil
}
