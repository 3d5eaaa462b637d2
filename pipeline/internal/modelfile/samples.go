package modelfile

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// The arrays that samples have beyond those of a feature file.
const (
	augmentedArray     = "variants"
	augmentedSetsArray = "variant_sets"
)

// Samples is a feature file of frames spread evenly over each class. With them a head can be fitted again when the
// media are gone.
type Samples []byte

// EncodeSamples keeps up to [gallery.MaxSamplesPerClass] frames of each class.
func EncodeSamples(sets []gallery.Set, classes []gallery.Class) (Samples, error) {
	var table FeatureTable
	isKept := make([]bool, len(sets))
	for class, frames := range gallery.ListFramesByClass(sets) {
		for _, index := range sampling.SampleUniformly(frames, gallery.MaxSamplesPerClass) {
			set := sets[index.Set]
			isKept[index.Set] = true
			table.AddRow(set.Frames[index.Frame], index.Set, classes[class].Label, set.Group)
		}
	}

	var content bytes.Buffer
	content.Grow(len(table.features) * (4*len(table.features[0]) + 256))
	writer := npz.NewWriter(&content)
	table.WriteArrays(writer)
	writeAugmented(writer, sets, isKept, len(classes))
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

func writeAugmented(writer *npz.Writer, sets []gallery.Set, isKept []bool, classCount int) {
	byClass := make([][]gallery.FrameIndex, classCount)
	for i, set := range sets {
		if !isKept[i] {
			continue
		}
		for frame := range set.Augmented {
			byClass[set.Class] = append(byClass[set.Class], gallery.FrameIndex{Set: i, Frame: frame})
		}
	}
	var rows [][]float32
	var setIndexes []int64
	for _, frames := range byClass {
		for _, index := range sampling.SampleUniformly(frames, gallery.MaxSamplesPerClass) {
			rows = append(rows, sets[index.Set].Augmented[index.Frame])
			setIndexes = append(setIndexes, int64(index.Set))
		}
	}
	if len(rows) > 0 {
		npz.WriteMatrix(writer, augmentedArray, rows)
		npz.WriteVector(writer, augmentedSetsArray, setIndexes)
	}
}

// ReadData returns the samples as the feature file at path would be read, without the augmented frames.
func (s Samples) ReadData(path string) (*dataset.Data, error) {
	reader, err := npz.NewReader(s)
	if err != nil {
		return nil, err
	}
	return dataset.ReadArchive(path, reader)
}

// DecodeGallerySets is [Samples.DecodeSets] for samples that must cover every class.
func (s Samples) DecodeGallerySets(classes []gallery.Class, dimension int) ([]gallery.Set, []int, error) {
	sets, setIndexes, err := s.DecodeSets(classes, dimension)
	if err != nil {
		return nil, nil, fmt.Errorf("the model's samples cannot be read: %w", err)
	}
	hasSamples := make([]bool, len(classes))
	for _, set := range sets {
		hasSamples[set.Class] = true
	}
	if class := slices.Index(hasSamples, false); class >= 0 {
		return nil, nil, fmt.Errorf("the model has no samples of its class %q", classes[class].Label)
	}
	return sets, setIndexes, nil
}

// DecodeSets returns the sets, and the index that each had in the argument of [EncodeSamples].
func (s Samples) DecodeSets(classes []gallery.Class, dimension int) (sets []gallery.Set, setIndexes []int, err error) {
	reader, err := npz.NewReader(s)
	if err != nil {
		return nil, nil, err
	}
	data, err := dataset.ReadArchive(samplesEntry, reader)
	if err != nil {
		return nil, nil, err
	}
	if data.Features.Width != dimension {
		return nil, nil, fmt.Errorf("they have %d features, expected %d", data.Features.Width, dimension)
	}
	setIndexByRow, err := readIntegers(reader, dataset.SetsArray)
	if err != nil {
		return nil, nil, err
	}
	augmented, err := readAugmented(reader, dimension)
	if err != nil {
		return nil, nil, err
	}

	classIndexes := gallery.MapClassIndexes(classes)
	for _, stored := range data.Sets {
		class, exists := classIndexes[stored.Label]
		if !exists {
			return nil, nil, fmt.Errorf("their label %q is not one of the model's classes", stored.Label)
		}
		setIndex := setIndexByRow[stored.RowNumbers[0]]
		set := gallery.Set{Frames: stored.Rows, Augmented: augmented[setIndex], Class: class, Group: stored.Group}
		// The origins are not stored, but augmentation spreads them evenly.
		for i := range set.Augmented {
			set.Origins = append(set.Origins, sampling.GetUniformIndex(len(set.Frames), len(set.Augmented), i))
		}
		sets = append(sets, set)
		setIndexes = append(setIndexes, setIndex)
	}
	return sets, setIndexes, nil
}

// readAugmented returns the augmented rows by set index.
func readAugmented(reader *npz.Reader, dimension int) (map[int][][]float32, error) {
	if !reader.HasEntry(augmentedArray) {
		return nil, nil
	}
	rows, err := npz.ReadMatrix[float32](reader, augmentedArray)
	if err != nil {
		return nil, err
	}
	setIndexes, err := readIntegers(reader, augmentedSetsArray)
	if err != nil {
		return nil, err
	}
	if len(rows) != len(setIndexes) || len(rows[0]) != dimension {
		return nil, fmt.Errorf("array %s is %d×%d, expected %d×%d",
			augmentedArray, len(rows), len(rows[0]), len(setIndexes), dimension)
	}
	bySet := map[int][][]float32{}
	for i, setIndex := range setIndexes {
		bySet[setIndex] = append(bySet[setIndex], rows[i])
	}
	return bySet, nil
}

func readIntegers(reader *npz.Reader, name string) ([]int, error) {
	array, err := reader.ReadArray(name)
	if err != nil {
		return nil, err
	}
	return npz.DecodeNumbers[int](array)
}
