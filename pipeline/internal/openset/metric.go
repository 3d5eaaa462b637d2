package openset

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
)

const (
	// maxResiduals bounds the rows of R, and therefore of the whitening matrix.
	maxResiduals = 384
	// ridgeFraction is λ as a fraction of the total within-class scatter. The metric attenuates the directions that
	// have more than this fraction.
	ridgeFraction = 0.001
	// minRidge keeps λ positive if the within-class scatter is 0.
	minRidge = 1e-9
	// squaredDistanceEpsilon is the approximate rounding error of a squared distance.
	squaredDistanceEpsilon = 1e-9
)

type matrix = nn.Matrix[float32]

// metric is a regularized Mahalanobis distance, which discounts the directions of within-class variation. For a
// difference δ and the k×d matrix R of within-class residuals,
//
//	d² = δᵀ λ(RᵀR + λI)⁻¹ δ = ‖δ‖² − ‖Bδ‖²    B = L⁻¹R    LLᵀ = RRᵀ + λI
type metric struct {
	// classMeans has one row per class.
	classMeans matrix
	// whitening is the k×d matrix B.
	whitening matrix
	// center is the mean of classMeans. Subtracting it from every point limits cancellation in float32.
	center []float32
	// classPoints holds the projections of classMeans.
	classPoints points
}

// points holds the terms that a distance needs of each of n vectors x.
type points struct {
	// centered is n×d, with rows x − center.
	centered matrix
	// projected is n×k, with rows B(x − center).
	projected matrix
	// squaredNorms holds each d²(x, center).
	squaredNorms []float32
}

// applyPowerNormalization returns sign(x)·√(|x|/‖x‖₁) for each frame x, which has unit length. It keeps a few large
// features from dominating a distance. A zero frame stays zero.
func applyPowerNormalization(frames [][]float32) [][]float32 {
	if len(frames) == 0 {
		return nil
	}
	normalized := nn.NewMatrixFromRows(frames).ListRows()
	for i, row := range normalized {
		vek32.Abs_Inplace(row)
		if maxValue := vek32.Max(row); maxValue > 0 {
			vek32.DivNumber_Inplace(row, maxValue) // Otherwise the sum could overflow.
			vek32.DivNumber_Inplace(row, vek32.Sum(row))
		}
		vek32.Sqrt_Inplace(row)
		for j, value := range frames[i] {
			if value < 0 {
				row[j] = -row[j]
			}
		}
	}
	return normalized
}

// computeMean returns the mean of at least one row.
func computeMean(rows [][]float32) []float32 {
	mean := make([]float32, len(rows[0]))
	for _, row := range rows {
		vek32.Add_Inplace(mean, row)
	}
	vek32.DivNumber_Inplace(mean, float32(len(rows)))
	return mean
}

// fitMetric fits a metric to the power-normalized rows of each class.
func fitMetric(rowsByClass [][][]float32) (*metric, error) {
	classMeans := make([][]float32, len(rowsByClass))
	for class, rows := range rowsByClass {
		classMeans[class] = computeMean(rows)
	}
	whitening, err := computeWhitening(sampleResiduals(rowsByClass, classMeans))
	if err != nil {
		return nil, err
	}
	return newMetric(nn.NewMatrixFromRows(classMeans), whitening), nil
}

// sampleResiduals returns R: at most maxResiduals differences between a row and its class mean. If no class has two
// rows, R is one zero row.
func sampleResiduals(rowsByClass [][][]float32, classMeans [][]float32) matrix {
	var rows [][]float32
	var rowClasses []int
	for class, classRows := range rowsByClass {
		if len(classRows) > 1 {
			rows = append(rows, classRows...)
			rowClasses = append(rowClasses, slices.Repeat([]int{class}, len(classRows))...)
		}
	}
	// The sample is random, because a fixed stride could select the same frame index in every clip.
	rowIndexes := newSeededRNG().Perm(len(rows))[:min(len(rows), maxResiduals)]
	residuals := nn.NewMatrix[float32](max(1, len(rowIndexes)), len(classMeans[0]))
	for i, rowIndex := range rowIndexes {
		vek32.Sub_Into(residuals.GetRow(i), rows[rowIndex], classMeans[rowClasses[rowIndex]])
	}
	return residuals
}

// computeWhitening returns B = L⁻¹R for the residuals R. It fails if RRᵀ + λI has no invertible Cholesky factor.
func computeWhitening(residuals matrix) (matrix, error) {
	innerProducts := nn.MultiplyMatrices(residuals.AsFactor(), residuals.AsTransposedFactor())
	gram := mat.NewSymDense(residuals.Rows, nn.TransposeMatrix[float64](innerProducts).Data)
	lambda := ridgeFraction*gram.Trace() + minRidge
	for i := range residuals.Rows {
		gram.SetSym(i, i, gram.At(i, i)+lambda)
	}

	var cholesky mat.Cholesky
	if !cholesky.Factorize(gram) {
		return matrix{}, errors.New("the Gram matrix of the within-class residuals is not positive definite")
	}
	var upperInverse mat.TriDense
	if err := upperInverse.InverseTri(cholesky.RawU()); err != nil {
		return matrix{}, fmt.Errorf("cannot invert the Cholesky factor of the within-class residuals: %w", err)
	}
	lowerInverse := nn.StackColumns[float32](mat.DenseCopyOf(&upperInverse))
	return nn.MultiplyMatrices(lowerInverse.AsFactor(), residuals.AsFactor()), nil
}

func newMetric(classMeans, whitening matrix) *metric {
	meanRows := classMeans.ListRows()
	m := &metric{classMeans: classMeans, whitening: whitening, center: computeMean(meanRows)}
	m.classPoints = m.projectPoints(meanRows)
	return m
}

// projectPoints centers rows and multiplies them by the whitening matrix.
func (m *metric) projectPoints(rows [][]float32) points {
	centered := nn.NewMatrixFromRows(rows)
	for i := range rows {
		vek32.Sub_Inplace(centered.GetRow(i), m.center)
	}
	projected := nn.MultiplyMatrices(centered.AsFactor(), m.whitening.AsTransposedFactor())
	squaredNorms := make([]float32, len(rows))
	for i := range rows {
		centeredRow := centered.GetRow(i)
		projectedRow := projected.GetRow(i)
		squaredNorms[i] = vek32.Dot(centeredRow, centeredRow) - vek32.Dot(projectedRow, projectedRow)
	}
	return points{centered: centered, projected: projected, squaredNorms: squaredNorms}
}

// computeSquaredDistances returns a matrix with one row per point of p and one column per point of others.
func (p points) computeSquaredDistances(others points) matrix {
	distances := nn.NewMatrix[float32](len(p.squaredNorms), len(others.squaredNorms))
	distances.AddProduct(-2, p.centered.AsFactor(), others.centered.AsTransposedFactor())
	distances.AddProduct(2, p.projected.AsFactor(), others.projected.AsTransposedFactor())
	for i, squaredNorm := range p.squaredNorms {
		vek32.Add_Inplace(distances.GetRow(i), others.squaredNorms)
		vek32.AddNumber_Inplace(distances.GetRow(i), squaredNorm)
	}
	return distances
}

// computeMarginDeficit returns 1 − Σᵢ(d²(x, μᵢ) − d²(x, μ_c)) / Σᵢ d²(μ_c, μᵢ) for probe mean x and class c.
// It is 0 at x = μ_c, and 1 if x is equidistant from all class means. It is affine in x, so a shift that is orthogonal
// to the differences of the class means, as a change of lighting or camera nearly is, does not change it.
func (m *metric) computeMarginDeficit(squaredDistances []float32, class int) float64 {
	squaredNorms := m.classPoints.squaredNorms
	var probeMargin, classMargin float64
	for i, squaredDistance := range squaredDistances {
		probeMargin += float64(squaredDistance - squaredDistances[class])
		// The cross terms of Σᵢ d²(μ_c, μᵢ) cancel, because the centered class means sum to 0.
		classMargin += float64(squaredNorms[class] + squaredNorms[i])
	}
	return 1 - probeMargin/max(classMargin, squaredDistanceEpsilon)
}

// computeDistanceRatio returns the distance to class divided by the mean distance to the other classes. It is close to
// 1 for a probe that is far from all classes.
func computeDistanceRatio(squaredDistances []float32, class int) float64 {
	var classDistance, meanOtherDistance float64
	for i, squaredDistance := range squaredDistances {
		distance := math.Sqrt(max(float64(squaredDistance), squaredDistanceEpsilon))
		if i == class {
			classDistance = distance
		} else {
			meanOtherDistance += distance / float64(len(squaredDistances)-1)
		}
	}
	return classDistance / meanOtherDistance
}
