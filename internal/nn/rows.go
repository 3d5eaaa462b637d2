package nn

import "gonum.org/v1/gonum/mat"

// Rows adapts float32 rows of equal length to [mat.Matrix], without a float64 copy.
type Rows [][]float32

// At implements [mat.Matrix].
func (r Rows) At(i, j int) float64 { return float64(r[i][j]) }

// T implements [mat.Matrix].
func (r Rows) T() mat.Matrix { return mat.Transpose{Matrix: r} }

// Dims implements [mat.Matrix].
func (r Rows) Dims() (rowCount, columnCount int) {
	if len(r) == 0 {
		return 0, 0
	}
	return len(r), len(r[0])
}
