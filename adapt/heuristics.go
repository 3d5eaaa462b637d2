package adapt

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// These thresholds were tuned on the Office-Caltech pairs whose source is amazon or dslr, on ResNet features of some
// Office images, and on PIE.
const (
	// Thresholds of targetStatistics.isBalanced.
	maxBiasPerSquaredConfidence = 1.38
	minUnadaptedCoverage        = 0.35
	minHighMarginCoverage       = 0.5

	// Thresholds of targetStatistics.isSeparable.
	minRelativeConfidence = 0.62
	minAdaptedCoverage    = 0.7

	// Thresholds of targetStatistics.isBiasedByShift.
	minShiftClassCount             = 20
	minShiftRowsPerClass           = 5
	minStrongBias                  = 0.3
	minConfidenceRatio             = 0.9
	minConfidenceRatioAtStrongBias = 0.55

	// minRowsPerClass is the mean number of target rows per class below which the target is never adapted.
	minRowsPerClass = 2

	// purityNeighborCount is the number of neighbors over which purity is computed.
	purityNeighborCount = 5
	// minPurityPerAccuracy is the purity that pseudo-labels require, relative to the leave-one-out accuracy.
	minPurityPerAccuracy = 0.63
	// minFallbackRegressionPurity is the purity below which an unadapted model is a nearest-neighbor classifier.
	minFallbackRegressionPurity = 0.9
)

// targetStatistics summarizes the regression's outputs for the target rows. Unadapted outputs use the source's scaling,
// and adapted outputs the target's.
type targetStatistics struct {
	rowCount   int
	classCount int
	// bias is the fraction of the unadapted outputs' sum of squares that their mean accounts for.
	bias float64

	unadaptedConfidence float64
	adaptedConfidence   float64

	unadaptedCoverage float64
	adaptedCoverage   float64
	// highMarginCoverage is the adapted coverage of the third of the rows that has the largest margins.
	highMarginCoverage float64
}

// hasMostClasses estimates whether the target contains most classes, so that it may be standardized with its own
// statistics. Standardization removes the mean, which is the domain shift if all classes are present, but the class
// signal itself if only one is.
//
// A target of few classes has biased unadapted outputs and low adapted confidence. Both arguments have one row per
// target row and one column per class.
func hasMostClasses(unadaptedOutputs, adaptedOutputs *mat.Dense) bool {
	rowCount, classCount := unadaptedOutputs.Dims()
	if rowCount < minRowsPerClass*classCount {
		return false
	}
	meanOutput := computeColumnMeans(unadaptedOutputs)
	norm := mat.Norm(unadaptedOutputs, 2)
	statistics := targetStatistics{
		rowCount:            rowCount,
		classCount:          classCount,
		bias:                floats.Dot(meanOutput, meanOutput) * float64(rowCount) / (norm * norm),
		unadaptedConfidence: computeMeanConfidence(unadaptedOutputs),
		adaptedConfidence:   computeMeanConfidence(adaptedOutputs),
		unadaptedCoverage:   computeClassCoverage(unadaptedOutputs, 1),
		adaptedCoverage:     computeClassCoverage(adaptedOutputs, 1),
		highMarginCoverage:  computeClassCoverage(adaptedOutputs, 1.0/3),
	}
	return statistics.isBalanced() || statistics.isSeparable() || statistics.isBiasedByShift()
}

// isBalanced reports whether the bias is low and the predictions cover many classes, before and after adaptation.
func (s targetStatistics) isBalanced() bool {
	return s.bias < maxBiasPerSquaredConfidence*s.adaptedConfidence*s.adaptedConfidence &&
		s.unadaptedCoverage >= minUnadaptedCoverage &&
		s.highMarginCoverage >= minHighMarginCoverage
}

// isSeparable reports whether the adapted predictions are confident and cover most classes, at any bias.
func (s targetStatistics) isSeparable() bool {
	idealConfidence := 1 - 1/float64(s.classCount) // The largest value of a centered one-hot vector.
	return s.adaptedConfidence >= minRelativeConfidence*idealConfidence && s.adaptedCoverage >= minAdaptedCoverage
}

// isBiasedByShift reports whether adaptation retains enough of the confidence. It applies only to many classes, where a
// domain shift alone can bias the outputs.
func (s targetStatistics) isBiasedByShift() bool {
	minRowCount := min(minShiftRowsPerClass*s.classCount, maxKernelUnlabeledRows)
	if s.classCount < minShiftClassCount || s.rowCount < minRowCount {
		return false
	}
	confidenceRatio := s.adaptedConfidence / s.unadaptedConfidence
	if s.bias >= minStrongBias {
		return confidenceRatio >= minConfidenceRatioAtStrongBias
	}
	return confidenceRatio >= minConfidenceRatio
}

// computeClassCoverage returns 1/(C Σ p²), where p holds the frequencies of the C predicted classes among the
// rowFraction of the rows with the largest margins. It is 1 for uniform predictions, and 1/C if they are all equal.
func computeClassCoverage(outputs *mat.Dense, rowFraction float64) float64 {
	rowCount, classCount := outputs.Dims()
	selectedCount := int(math.Ceil(rowFraction * float64(rowCount)))
	frequencies := make([]float64, classCount)
	for _, rowIndex := range sortByMargin(outputs)[:selectedCount] {
		class := floats.MaxIdx(outputs.RawRowView(rowIndex))
		frequencies[class] += 1 / float64(selectedCount)
	}
	return 1 / floats.Dot(frequencies, frequencies) / float64(classCount)
}

// sortByMargin returns the row indexes in descending order of margin: the largest output minus the second largest.
func sortByMargin(outputs *mat.Dense) []int {
	rowCount, classCount := outputs.Dims()
	margins := make([]float64, rowCount)
	for i := range margins {
		ascending := slices.Sorted(slices.Values(outputs.RawRowView(i)))
		margins[i] = ascending[classCount-1] - ascending[classCount-2]
	}
	rowIndexes := listRowIndexes(outputs)
	slices.SortStableFunc(rowIndexes, func(i, j int) int {
		return cmp.Compare(margins[j], margins[i])
	})
	return rowIndexes
}

// computeMeanConfidence returns the mean over the rows of the largest output.
func computeMeanConfidence(outputs *mat.Dense) float64 {
	rowCount := countRows(outputs)
	var sum float64
	for i := range rowCount {
		sum += floats.Max(outputs.RawRowView(i))
	}
	return sum / float64(rowCount)
}

// isClusteredByClass reports whether pseudo-labels are safe. They propagate to neighboring rows, which degrades the
// classifier if the rows cluster by a nuisance factor, as faces do by lighting. The purity of the labeled rows is then
// far below the regression's leave-one-out accuracy.
func isClusteredByClass(regression ridgeFit) (bool, error) {
	correctCount, err := countLeaveOneOutCorrect(regression)
	if err != nil {
		return false, err
	}
	minPurity := minPurityPerAccuracy * float64(correctCount) / float64(len(regression.examples.labels))
	return computeNeighborPurity(regression.examples) >= minPurity, nil
}

// countLeaveOneOutCorrect counts the examples that a regression on all other examples classifies correctly. The
// leave-one-out output for example i has the closed form yᵢ − wᵢ/((K + λI)⁻¹)ᵢᵢ.
func countLeaveOneOutCorrect(regression ridgeFit) (int, error) {
	var inverse mat.SymDense
	if err := regression.cholesky.InverseTo(&inverse); err != nil {
		return 0, err
	}
	outputs := encodeCenteredOneHot(regression.examples.labels, regression.classCount)
	correctCount := 0
	for i, class := range regression.examples.labels {
		output := outputs.RawRowView(i)
		floats.AddScaled(output, -1/inverse.At(i, i), regression.weights.RawRowView(i))
		if floats.MaxIdx(output) == class {
			correctCount++
		}
	}
	return correctCount, nil
}

// computeNeighborPurity returns the fraction of the rows' nearest neighbors that have the row's class. It takes
// purityNeighborCount neighbors per row, or fewer for a smaller class. The rows must have unit length.
func computeNeighborPurity(labeled examples) float64 {
	classSizes := map[int]int{}
	for _, class := range labeled.labels {
		classSizes[class]++
	}
	cosines := linalg.Multiply(labeled.rows, labeled.rows.T())
	var matchCount, neighborCount int
	for i, class := range labeled.labels {
		// −∞ excludes the row itself, and each neighbor once it is counted.
		rowCosines := cosines.RawRowView(i)
		rowCosines[i] = math.Inf(-1)
		for range min(purityNeighborCount, classSizes[class]-1) {
			neighbor := floats.MaxIdx(rowCosines)
			rowCosines[neighbor] = math.Inf(-1)
			neighborCount++
			if labeled.labels[neighbor] == class {
				matchCount++
			}
		}
	}
	return float64(matchCount) / float64(max(neighborCount, 1))
}
