package logmap

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/setspan/setspan/internal/nn"
)

const (
	// minCosine bounds denominators, so that the gradient is finite at a right angle, where the log is discontinuous.
	minCosine = 1e-6
	// minCosineGap is the gap below which the cancellation error of a divided difference exceeds the error of
	// using the derivative at the midpoint.
	minCosineGap = 1e-5
	// maxTaylorAngle is the angle, in radians, below which that derivative uses its Taylor series.
	maxTaylorAngle = 5e-3
	// penaltyCosine is the cosine (60°) below which [Batch.CutLocusPenalty] applies.
	penaltyCosine = 0.5
)

// ErrNotFinite reports NaN or infinity in a basis or an anchor.
var ErrNotFinite = errors.New("subspace: value is NaN or infinite")

// smallMatrix is a matrix whose shape does not depend on d.
type smallMatrix = nn.Matrix[float64]

// factorization holds the terms of one logarithm that do not depend on d:
//
//	A = KᵀX = U diag(c) Vᵀ    f = θ/sin θ, with the principal angles θ = acos c
//	Pᵀ = U diag(f) Vᵀ         R = U diag(f·c) Uᵀ
type factorization struct {
	a  smallMatrix // m×r
	u  smallMatrix // m×r
	v  smallMatrix // r×r
	pt smallMatrix // m×r
	r  smallMatrix // m×m
	// cosines is c, in descending order.
	cosines []float64
	// angleRatios is f.
	angleRatios []float64
}

// newFactorization factorizes the m×r matrix a = KᵀX. It returns ErrNotFinite if a contains NaN or infinity,
// or if the SVD does not converge.
func newFactorization(a smallMatrix) (factorization, error) {
	// Gesvd hangs or panics on NaN.
	if sum := floats.Sum(a.Data); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return factorization{}, ErrNotFinite
	}
	m, rank := a.Rows, a.Cols
	u := nn.NewMatrix[float64](m, rank)
	vt := nn.NewMatrix[float64](rank, rank)
	cosines := make([]float64, rank)
	workspace := make([]float64, m*m+6*m)
	hasConverged := lapack64.Gesvd(lapack.SVDStore, lapack.SVDStore,
		asGeneral(a.Clone()), asGeneral(u), asGeneral(vt), cosines, workspace, len(workspace))
	if !hasConverged {
		return factorization{}, ErrNotFinite
	}

	angleRatios := make([]float64, rank)
	for i := range cosines {
		cosines[i] = min(cosines[i], 1)
		angleRatios[i] = 1 // This is the limit at θ = 0.
		if angle := math.Acos(cosines[i]); angle > 0 {
			angleRatios[i] = angle / math.Sin(angle)
		}
	}

	v := nn.TransposeMatrix[float64](vt)
	scaledU := u.Clone()
	scaleColumns(scaledU, angleRatios)
	pt := multiplyByTranspose(scaledU, v)
	scaleColumns(scaledU, cosines)
	r := multiplyByTranspose(scaledU, u)
	return factorization{a: a, u: u, v: v, pt: pt, r: r, cosines: cosines, angleRatios: angleRatios}, nil
}

// computeZ takes gtx = GᵀX, which it overwrites, and gtk = GᵀK. It returns the m×r matrix Z = Ā − KᵀG Pᵀ,
// where Ā is the gradient with respect to A:
//
//	N = (GᵀX − GᵀK A) V    E = UᵀN
//	Ā = [U (D ∘ sym E + S ∘ skew E) + (N − U E) diag(f/c)] Vᵀ
//	Dᵢⱼ = (fᵢ − fⱼ)/(cᵢ − cⱼ)    Sᵢⱼ = (fᵢ + fⱼ)/(cᵢ + cⱼ)
//
// Ā includes the gradient of the penalty with the weight cutLocusPenalty.
func (f factorization) computeZ(gtx, gtk smallMatrix, cutLocusPenalty float64) smallMatrix {
	floats.Sub(gtx.Data, multiplyMatrices(gtk, f.a).Data)
	n := multiplyMatrices(gtx, f.v)
	e := multiplyMatrices(nn.TransposeMatrix[float64](f.u), n)

	// core is D ∘ sym E + S ∘ skew E, and columnScales is f/c.
	core := nn.NewMatrix[float64](e.Rows, e.Cols)
	columnScales := make([]float64, len(f.cosines))
	for i := range e.Rows {
		for j, eij := range e.GetRow(i) {
			eji := e.GetRow(j)[i]
			dij := f.computeDividedDifference(i, j)
			sij := (f.angleRatios[i] + f.angleRatios[j]) / max(f.cosines[i]+f.cosines[j], minCosine)
			core.GetRow(i)[j] = dij*(eij+eji)/2 + sij*(eij-eji)/2
		}
		columnScales[i] = f.angleRatios[i] / max(f.cosines[i], minCosine)
	}
	core.Data[0] -= cutLocusPenalty * max(0, penaltyCosine-f.cosines[0])

	// These steps turn n into Ā V, in place.
	floats.Sub(n.Data, multiplyMatrices(f.u, e).Data)
	scaleColumns(n, columnScales)
	floats.Add(n.Data, multiplyMatrices(f.u, core).Data)

	z := multiplyByTranspose(n, f.v)
	floats.Sub(z.Data, multiplyMatrices(nn.TransposeMatrix[float64](gtk), f.pt).Data)
	return z
}

// computeDividedDifference returns (fᵢ − fⱼ)/(cᵢ − cⱼ), or df/dc at the midpoint if the cosines are nearly equal.
func (f factorization) computeDividedDifference(i, j int) float64 {
	if gap := f.cosines[i] - f.cosines[j]; math.Abs(gap) >= minCosineGap {
		return (f.angleRatios[i] - f.angleRatios[j]) / gap
	}
	cosine := (f.cosines[i] + f.cosines[j]) / 2
	angle := math.Acos(cosine)
	if angle < maxTaylorAngle {
		return -1.0/3 - 2*angle*angle/15
	}
	sine := math.Sin(angle)
	return (angle*cosine - sine) / (sine * sine * sine)
}

func asGeneral(matrix smallMatrix) blas64.General {
	return blas64.General{Rows: matrix.Rows, Cols: matrix.Cols, Stride: matrix.Cols, Data: matrix.Data}
}

// multiplyMatrices returns a·b.
func multiplyMatrices(a, b smallMatrix) smallMatrix {
	return nn.MultiplyMatrices(a.AsFactor(), b.AsFactor())
}

// multiplyByTranspose returns a·bᵀ.
func multiplyByTranspose(a, b smallMatrix) smallMatrix {
	return nn.MultiplyMatrices(a.AsFactor(), b.AsTransposedFactor())
}

// scaleColumns multiplies column j of matrix by scales[j], in place.
func scaleColumns(matrix smallMatrix, scales []float64) {
	for i := range matrix.Rows {
		floats.Mul(matrix.GetRow(i), scales)
	}
}
