package adapt

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/sampling"
)

// noRowLimit, as a maxRows argument, selects all rows.
const noRowLimit = 0

// countRows returns 0 if x is nil.
func countRows(x mat.Matrix) int {
	if x == nil {
		return 0
	}
	rowCount, _ := x.Dims()
	return rowCount
}

// countColumns returns 0 if x is nil.
func countColumns(x *mat.Dense) int {
	if x == nil {
		return 0
	}
	return x.RawMatrix().Cols
}

func listRowIndexes(x mat.Matrix) []int {
	return sampleRowIndexes(x, noRowLimit)
}

// sampleRowIndexes returns at most maxRows evenly spaced row indexes of x.
func sampleRowIndexes(x mat.Matrix, maxRows int) []int {
	return sampling.ListUniformIndexes(countRows(x), maxRows)
}

// copyLeadingColumns returns a copy of at most the first maxColumns columns of x.
func copyLeadingColumns(x *mat.Dense, maxColumns int) *mat.Dense {
	rowCount, columnCount := x.Dims()
	return mat.DenseCopyOf(x.Slice(0, rowCount, 0, min(maxColumns, columnCount)))
}

func computeColumnMeans(x *mat.Dense) []float64 {
	rowCount, columnCount := x.Dims()
	means := make([]float64, columnCount)
	for i := range rowCount {
		for j, value := range x.RawRowView(i) {
			means[j] += value / float64(rowCount)
		}
	}
	return means
}

// centerColumns returns a copy of x with each column's mean subtracted.
func centerColumns(x *mat.Dense) *mat.Dense {
	means := computeColumnMeans(x)
	centered := mat.DenseCopyOf(x)
	for i := range countRows(centered) {
		floats.Sub(centered.RawRowView(i), means)
	}
	return centered
}

// normalizeL2 scales row to unit Euclidean norm, in place. A zero row stays zero.
func normalizeL2(row []float64) {
	if norm := math.Sqrt(floats.Dot(row, row)); norm > 0 {
		floats.Scale(1/norm, row)
	}
}

// normalizeL1 scales row to unit L1 norm, in place. A zero row stays zero.
func normalizeL1(row []float64) {
	if norm := floats.Norm(row, 1); norm > 0 {
		floats.Scale(1/norm, row)
	}
}
