// Package nn provides the neural network layers, optimizer and matrix operations that the heads share.
// They are generic over the element type: float32 for training, and float64 for gradient checks.
package nn

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Float is the constraint on element types.
type Float interface{ float32 | float64 }

// Matrix is a dense row-major matrix. A batch has one sample per row.
type Matrix[T Float] struct {
	Rows int
	Cols int
	// Data has Rows·Cols values.
	Data []T
}

// NewMatrix returns a rows×cols matrix of zeros.
func NewMatrix[T Float](rows, cols int) Matrix[T] {
	return Matrix[T]{Rows: rows, Cols: cols, Data: make([]T, rows*cols)}
}

// NewMatrixFromRows copies rows into a matrix. There must be at least one row, and all must have the same length.
func NewMatrixFromRows[T Float](rows [][]T) Matrix[T] {
	return Matrix[T]{Rows: len(rows), Cols: len(rows[0]), Data: slices.Concat(rows...)}
}

// GetRow returns a view of row i.
func (m Matrix[T]) GetRow(i int) []T { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// ListRows returns a view of each row.
func (m Matrix[T]) ListRows() [][]T { return slices.Collect(slices.Chunk(m.Data, m.Cols)) }

// GatherRows returns a new matrix with copies of the rows at indexes.
func (m Matrix[T]) GatherRows(indexes []int) Matrix[T] {
	gathered := NewMatrix[T](len(indexes), m.Cols)
	for i, index := range indexes {
		copy(gathered.GetRow(i), m.GetRow(index))
	}
	return gathered
}

// Clone returns a deep copy.
func (m Matrix[T]) Clone() Matrix[T] {
	return Matrix[T]{Rows: m.Rows, Cols: m.Cols, Data: slices.Clone(m.Data)}
}

// ConvertValues copies source to the start of destination, converting the element type.
func ConvertValues[To, From Float](destination []To, source []From) {
	for i, value := range source {
		destination[i] = To(value)
	}
}

// Resize sets the shape of m, and reuses its memory if the capacity suffices. The values are then unspecified.
func (m *Matrix[T]) Resize(rows, cols int) {
	m.Rows = rows
	m.Cols = cols
	m.Data = slices.Grow(m.Data[:0], rows*cols)[:rows*cols]
}

// copyFrom resizes m to the shape of source and copies its values.
func (m *Matrix[T]) copyFrom(source Matrix[T]) {
	m.Resize(source.Rows, source.Cols)
	copy(m.Data, source.Data)
}

// GetBlock returns a view of the rows [index·rowCount, (index+1)·rowCount).
func (m Matrix[T]) GetBlock(index, rowCount int) Matrix[T] {
	length := rowCount * m.Cols
	return Matrix[T]{Rows: rowCount, Cols: m.Cols, Data: m.Data[index*length:][:length]}
}

// sliceRows returns a view of the rows [start, end).
func (m Matrix[T]) sliceRows(start, end int) Matrix[T] {
	return Matrix[T]{Rows: end - start, Cols: m.Cols, Data: m.Data[start*m.Cols : end*m.Cols]}
}

// TransposeMatrix returns a transposed copy of m with the element type To.
func TransposeMatrix[To, From Float](m Matrix[From]) Matrix[To] {
	transposed := NewMatrix[To](m.Cols, m.Rows)
	for i := range m.Rows {
		for j, value := range m.GetRow(i) {
			transposed.Data[j*m.Rows+i] = To(value)
		}
	}
	return transposed
}

// StackColumns returns a matrix with one row for each column of each of matrices, in order.
// All of matrices must have the same number of rows.
func StackColumns[T Float](matrices ...*mat.Dense) Matrix[T] {
	var stacked Matrix[T]
	for _, matrix := range matrices {
		raw := matrix.RawMatrix()
		if raw.Stride != raw.Cols {
			raw = mat.DenseCopyOf(matrix).RawMatrix()
		}
		transposed := TransposeMatrix[T](Matrix[float64]{Rows: raw.Rows, Cols: raw.Cols, Data: raw.Data})
		if stacked.Data == nil {
			stacked = transposed
			continue
		}
		stacked.Rows += transposed.Rows
		stacked.Data = append(stacked.Data, transposed.Data...)
	}
	return stacked
}

// AsColumns returns a new gonum matrix whose columns are the rows of m.
func (m Matrix[T]) AsColumns() *mat.Dense {
	return mat.NewDense(m.Cols, m.Rows, TransposeMatrix[float64](m).Data)
}
