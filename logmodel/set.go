package logmodel

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
)

// ErrBlank reports a set without a nonzero frame.
var ErrBlank = errors.New("the set has no frames, or only frames whose features are all zero")

// Set is a labeled set of frames.
type Set struct {
	// Frames has one row of features per frame, in chronological order. Rows of zeros are ignored.
	Frames mat.Matrix
	// Class is the zero-based class index.
	Class int
	// Group, if not empty, keeps all sets with the same value in the same partition of the validation split.
	Group string
	// Variants, if not nil, has one row of features per augmented frame. Training uses an augmented frame
	// unless its source frame is held out.
	Variants mat.Matrix
	// Origins has, for each row of Variants, the index of its source row in Frames.
	Origins []int
}

// featureRows has one row of features per frame. The rows may be views of a larger matrix.
type featureRows = [][]float32

// convertToDense copies rows, which must not be empty, into a float64 matrix.
func convertToDense(rows featureRows) *mat.Dense {
	dense := mat.NewDense(len(rows), len(rows[0]), nil)
	for i, row := range rows {
		nn.ConvertValues(dense.RawRowView(i), row)
	}
	return dense
}

// example is a [Set], or a subset of one, with normalized frames.
type example struct {
	frames featureRows
	class  int
	group  string
	// augmentedFrames[i] is derived from frames[sourceIndexes[i]].
	augmentedFrames featureRows
	sourceIndexes   []int
}

func newExample(set Set, normalization Normalization) (example, error) {
	frames, frameIndexes, err := normalizeFrames(set.Frames, normalization)
	if err != nil {
		return example{}, err
	}
	normalized := example{frames: frames, class: set.Class, group: set.Group}
	if set.Variants == nil {
		return normalized, nil
	}

	augmentedCount, featureDim := set.Variants.Dims()
	if augmentedCount != len(set.Origins) {
		return example{}, fmt.Errorf("invalid Set.Origins of length %d: expected %d, the row count of Set.Variants",
			len(set.Origins), augmentedCount)
	}
	if featureDim != len(frames[0]) {
		return example{}, fmt.Errorf("invalid Set.Variants of %d columns: expected %d, as in Set.Frames",
			featureDim, len(frames[0]))
	}
	augmentedFrames, augmentedIndexes, err := normalizeFrames(set.Variants, normalization)
	if err != nil {
		return example{}, err
	}
	normalized.augmentedFrames = augmentedFrames
	for _, index := range augmentedIndexes {
		// The indexes of frames differ from those of set.Frames if rows of zeros were removed.
		sourceIndex, _ := slices.BinarySearch(frameIndexes, set.Origins[index])
		normalized.sourceIndexes = append(normalized.sourceIndexes, sourceIndex)
	}
	return normalized, nil
}

// truncateFrames returns a copy of e with only its first frameCount frames and their augmented frames.
func (e example) truncateFrames(frameCount int) example {
	truncated := example{frames: e.frames[:frameCount], class: e.class, group: e.group}
	for i, sourceIndex := range e.sourceIndexes {
		if sourceIndex < frameCount {
			truncated.augmentedFrames = append(truncated.augmentedFrames, e.augmentedFrames[i])
			truncated.sourceIndexes = append(truncated.sourceIndexes, sourceIndex)
		}
	}
	return truncated
}

// sampleFrames returns a copy of e with frameCount frames, sampled without replacement.
// It returns e unchanged if e has at most frameCount frames.
func (e example) sampleFrames(frameCount int, rng *rand.Rand) example {
	if frameCount >= len(e.frames) {
		return e
	}
	sampled := make(featureRows, 0, frameCount)
	isSampled := map[int]bool{}
	for len(sampled) < frameCount {
		index := rng.IntN(len(e.frames))
		if !isSampled[index] {
			isSampled[index] = true
			sampled = append(sampled, e.frames[index])
		}
	}
	e.frames = sampled
	return e
}
