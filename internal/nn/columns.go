package nn

import "slices"

// minVectorLength is the slice length that amortizes the call overhead of a vector operation.
const minVectorLength = 256

// tileRow returns row repeated to at least minVectorLength values.
func tileRow[T Float](row []T) []T {
	repeatCount := (minVectorLength + len(row) - 1) / len(row)
	return slices.Repeat(row, repeatCount)
}

// broadcastRow applies an elementwise operation of [VectorOperations] in place to each row of m,
// with row as the second operand.
func (m Matrix[T]) broadcastRow(operation func(x, y []T), row []T) {
	tiled := tileRow(row)
	for block := range slices.Chunk(m.Data, len(tiled)) {
		operation(block, tiled[:len(block)])
	}
}

// sumColumns returns Σᵢ m[i][j] for each column j.
func (m Matrix[T]) sumColumns() []T {
	ops := GetVectorOperations[T]()
	tiledSums := tileRow(make([]T, m.Cols))
	for start := 0; start < len(m.Data); start += len(tiledSums) {
		length := min(len(tiledSums), len(m.Data)-start)
		ops.Add(tiledSums[:length], m.Data[start:][:length])
	}
	return reduceTiles(tiledSums, m.Cols)
}

// sumColumnProducts returns Σᵢ m[i][j]·other[i][j] for each column j. The shapes must be equal.
func (m Matrix[T]) sumColumnProducts(other Matrix[T]) []T {
	ops := GetVectorOperations[T]()
	tiledSums := tileRow(make([]T, m.Cols))
	scratch := make([]T, len(tiledSums))
	for start := 0; start < len(m.Data); start += len(tiledSums) {
		length := min(len(tiledSums), len(m.Data)-start)
		products := ops.MulInto(scratch[:length], m.Data[start:][:length], other.Data[start:][:length])
		ops.Add(tiledSums[:length], products)
	}
	return reduceTiles(tiledSums, m.Cols)
}

// reduceTiles adds all tiles of width values to the first tile, and returns that tile.
func reduceTiles[T Float](tiles []T, width int) []T {
	for i, value := range tiles[width:] {
		tiles[i%width] += value
	}
	return tiles[:width]
}

// fillRows fills m with repetitions of row. Each copy doubles the filled length.
func (m Matrix[T]) fillRows(row []T) {
	filledCount := copy(m.Data, row)
	for filledCount < len(m.Data) {
		filledCount += copy(m.Data[filledCount:], m.Data[:filledCount])
	}
}
