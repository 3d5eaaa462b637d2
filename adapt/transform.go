package adapt

import (
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// transformBatchSize bounds the input rows that are held as float64 at a time.
const transformBatchSize = 512

// transform maps the rows of one domain into the classifier's space.
type transform struct {
	scaler scaler
	// projections are applied to the scaled row, and their outputs concatenated. If there are none, the output is the
	// scaled row.
	projections []*mat.Dense
	// normalizeOutput scales the output of each projection to unit length, and then their concatenation.
	normalizeOutput bool
}

func (t transform) getInputWidth() int {
	return len(t.scaler.means)
}

func (t transform) getOutputWidth() int {
	if len(t.projections) == 0 {
		return t.getInputWidth()
	}
	width := 0
	for _, projection := range t.projections {
		width += countColumns(projection)
	}
	return width
}

// transformRows returns one output row for each row of x at rowIndexes.
func (t transform) transformRows(x mat.Matrix, rowIndexes []int) *mat.Dense {
	output := mat.NewDense(len(rowIndexes), t.getOutputWidth(), nil)
	for start := 0; start < len(rowIndexes); start += transformBatchSize {
		batchIndexes := rowIndexes[start:min(start+transformBatchSize, len(rowIndexes))]
		blocks := t.applyProjections(t.scaler.scaleRows(x, batchIndexes))
		for i := range batchIndexes {
			t.concatenateBlocks(output.RawRowView(start+i), blocks, i)
		}
	}
	return output
}

// applyProjections returns one block of output columns per projection.
func (t transform) applyProjections(scaled *mat.Dense) []*mat.Dense {
	if len(t.projections) == 0 {
		return []*mat.Dense{scaled}
	}
	blocks := make([]*mat.Dense, len(t.projections))
	for i, projection := range t.projections {
		blocks[i] = linalg.Multiply(scaled, projection)
	}
	return blocks
}

// concatenateBlocks writes row rowIndex of each block into outputRow. It may normalize the blocks' rows in place.
func (t transform) concatenateBlocks(outputRow []float64, blocks []*mat.Dense, rowIndex int) {
	offset := 0
	for _, block := range blocks {
		blockRow := block.RawRowView(rowIndex)
		if t.normalizeOutput {
			normalizeL2(blockRow)
		}
		copy(outputRow[offset:], blockRow)
		offset += len(blockRow)
	}
	if t.normalizeOutput {
		normalizeL2(outputRow)
	}
}
