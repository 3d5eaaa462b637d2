package adapt

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// minRelativeStdDev is the standard deviation, relative to the mean, at or below which a column counts as constant.
const minRelativeStdDev = 1e-9

// scaler normalizes each row, optionally takes signed square roots, and then standardizes each column.
type scaler struct {
	normalization Normalization
	useSignedSqrt bool
	// means holds the mean of each column.
	means []float64
	// scales holds the inverse standard deviation of each column, or 1 for a constant column.
	scales []float64
}

// fitScaler estimates the column statistics from all rows of x.
func fitScaler(x mat.Matrix, normalization Normalization, useSignedSqrt bool) scaler {
	s := scaler{normalization: normalization, useSignedSqrt: useSignedSqrt}
	rowCount, featureCount := x.Dims()
	row := make([]float64, featureCount)
	means := make([]float64, featureCount)
	sumsOfSquares := make([]float64, featureCount)
	for i := range rowCount {
		mat.Row(row, i, x)
		s.normalizeRow(row)
		// Welford's update is exact for a constant column.
		weight := 1 / float64(i+1)
		for j, value := range row {
			delta := value - means[j]
			means[j] += delta * weight
			sumsOfSquares[j] += delta * (value - means[j])
		}
	}

	s.means = means
	s.scales = make([]float64, featureCount)
	for j, sumOfSquares := range sumsOfSquares {
		stdDev := math.Sqrt(sumOfSquares / float64(rowCount))
		s.scales[j] = 1
		if stdDev > minRelativeStdDev*math.Abs(means[j]) {
			s.scales[j] = 1 / stdDev
		}
	}
	return s
}

// normalizeRow applies the steps that precede standardization, in place.
func (s scaler) normalizeRow(row []float64) {
	switch s.normalization {
	case L1:
		normalizeL1(row)
	case L2:
		normalizeL2(row)
	}
	if s.useSignedSqrt {
		for j, value := range row {
			row[j] = math.Copysign(math.Sqrt(math.Abs(value)), value)
		}
	}
}

// scaleRows returns the rows of x at rowIndexes, normalized and standardized.
func (s scaler) scaleRows(x mat.Matrix, rowIndexes []int) *mat.Dense {
	scaled := mat.NewDense(len(rowIndexes), len(s.means), nil)
	for i, rowIndex := range rowIndexes {
		row := scaled.RawRowView(i)
		mat.Row(row, rowIndex, x)
		s.normalizeRow(row)
		for j, mean := range s.means {
			row[j] = (row[j] - mean) * s.scales[j]
		}
	}
	return scaled
}
