package logmodel

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
)

// Normalization selects how each input frame is normalized.
type Normalization string

// These are the normalizations. Only [L2] and [Centred] give all frames equal weight in a set's PCA.
const (
	// L2 divides each frame by its Euclidean norm.
	L2 Normalization = "l2"
	// L1 divides each frame by the sum of its absolute values.
	L1 Normalization = "l1"
	// None leaves each frame unchanged.
	None Normalization = "none"
	// Centred subtracts each frame's mean value, which for pixels is its brightness, and then applies [L2].
	Centred Normalization = "centred"
)

// constantFrameTolerance is the value range, relative to the L2 norm, up to which [Centred] treats a frame as constant.
const constantFrameTolerance = 1e-6

// normalizeFrames returns the normalized nonzero rows of matrix, and their row indexes in matrix.
// It returns ErrBlank if there are none, and an error if matrix contains NaN or infinity.
func normalizeFrames(matrix mat.Matrix, normalization Normalization) (frames featureRows, indexes []int, err error) {
	if matrix == nil {
		return nil, nil, ErrBlank
	}
	rowCount, featureDim := matrix.Dims()
	row := make([]float64, featureDim)
	normalized := nn.NewMatrix[float32](rowCount, featureDim)
	for i := range rowCount {
		mat.Row(row, i, matrix)
		l2Norm := floats.Norm(row, 2)
		if !isFinite(l2Norm) {
			return nil, nil, fmt.Errorf("frame %d contains NaN or infinity", i)
		}
		if l2Norm == 0 {
			continue
		}
		normalizeRow(normalized.GetRow(i), row, l2Norm, normalization)
		frames = append(frames, normalized.GetRow(i))
		indexes = append(indexes, i)
	}
	if len(frames) == 0 {
		return nil, nil, ErrBlank
	}
	return frames, indexes, nil
}

// normalizeRow writes the normalized row to destination. l2Norm is the norm of row. It may modify row.
func normalizeRow(destination []float32, row []float64, l2Norm float64, normalization Normalization) {
	divisor := l2Norm
	switch normalization {
	case L1:
		divisor = floats.Norm(row, 1)
	case Centred:
		// Centering would reduce a constant frame to zero, so such a frame is only scaled.
		if floats.Max(row)-floats.Min(row) > constantFrameTolerance*l2Norm {
			floats.AddConst(-floats.Sum(row)/float64(len(row)), row)
			divisor = floats.Norm(row, 2)
		}
	case None:
		divisor = 1
	}
	for j, value := range row {
		destination[j] = float32(value / divisor)
	}
}

// normalizeProbe is normalizeFrames for a set to be scored, whose frames must have featureDim features.
func normalizeProbe(set mat.Matrix, normalization Normalization, featureDim int) (featureRows, error) {
	frames, _, err := normalizeFrames(set, normalization)
	if err != nil {
		return nil, err
	}
	if len(frames[0]) != featureDim {
		return nil, fmt.Errorf("the frames have %d features, but the model expects %d", len(frames[0]), featureDim)
	}
	return frames, nil
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
