package dataset

import (
	"fmt"
	"image"

	"github.com/setspan/setspan/internal/dataset/npz"
)

// FeatureInfo is the metadata of a feature file.
type FeatureInfo struct {
	// Width is the feature dimension: the length of each row.
	Width int
	// Shape is the image size if each row is a flattened grayscale image, and zero otherwise.
	Shape image.Point
	// Columns are the feature names of a CSV or TSV file, in lowercase.
	Columns []string
	// Settings is the JSON of the extraction settings, or "".
	Settings string
	// Attachments contains those of [NetworkEntry], [TunedEntry] and [RangesEntry] that the file has.
	Attachments map[string][]byte
}

// The names of the arrays in an .npz feature file.
const (
	FeaturesArray = "features"
	LabelsArray   = "labels"
	SetsArray     = "sets"
	GroupsArray   = "groups"
	ShapeArray    = "shape"
	SettingsArray = "settings"
)

// The names of the optional archive entries that the extraction settings refer to.
const (
	// NetworkEntry is an ONNX backbone.
	NetworkEntry = "backbone.onnx"
	// TunedEntry contains fine-tuned weights.
	TunedEntry = "tuned.bin"
	// RangesEntry contains the activation ranges of INT8 calibration.
	RangesEntry = "int8-ranges.bin"
)

func readNPZFile(path string) (*Data, error) {
	var data *Data
	err := npz.ReadFile(path, func(archive *npz.Reader) error {
		var err error
		data, err = ReadArchive(path, archive)
		return err
	})
	return data, err
}

// ReadArchive reads an open .npz feature file. path is used only for [Data.Path] and the set names.
func ReadArchive(path string, archive *npz.Reader) (*Data, error) {
	rows, err := npz.ReadMatrix[float32](archive, FeaturesArray)
	if err != nil {
		return nil, err
	}
	labels, err := readOptionalStrings(archive, LabelsArray, len(rows))
	if err != nil {
		return nil, err
	}
	setNames, err := readOptionalStrings(archive, SetsArray, len(rows))
	if err != nil {
		return nil, err
	}
	groups, err := readOptionalStrings(archive, GroupsArray, len(rows))
	if err != nil {
		return nil, err
	}
	info, err := readFeatureInfo(archive, len(rows[0]))
	if err != nil {
		return nil, err
	}
	return &Data{Path: path, Sets: groupRows(path, rows, labels, setNames, groups), Features: info}, nil
}

func readFeatureInfo(archive *npz.Reader, dimension int) (*FeatureInfo, error) {
	settings, err := readOptionalStrings(archive, SettingsArray, 1)
	if err != nil {
		return nil, err
	}
	attachments, err := readAttachments(archive)
	if err != nil {
		return nil, err
	}
	imageSize, err := readImageSize(archive, dimension)
	if err != nil {
		return nil, err
	}
	return &FeatureInfo{Width: dimension, Shape: imageSize, Settings: settings[0], Attachments: attachments}, nil
}

func readAttachments(archive *npz.Reader) (map[string][]byte, error) {
	attachments := map[string][]byte{}
	for _, name := range []string{NetworkEntry, TunedEntry, RangesEntry} {
		if !archive.HasEntry(name) {
			continue
		}
		content, err := archive.ReadBytes(name)
		if err != nil {
			return nil, err
		}
		attachments[name] = content
	}
	return attachments, nil
}

// readImageSize returns the size in [ShapeArray], whose area must equal dimension, or zero if the array is absent.
func readImageSize(archive *npz.Reader, dimension int) (image.Point, error) {
	if !archive.HasEntry(ShapeArray) {
		return image.Point{}, nil
	}
	array, err := archive.ReadArray(ShapeArray)
	if err != nil {
		return image.Point{}, err
	}
	shape, err := npz.DecodeNumbers[int](array)
	if err != nil {
		return image.Point{}, fmt.Errorf("array %s: %w", ShapeArray, err)
	}
	if len(shape) != 2 {
		return image.Point{}, fmt.Errorf("array %s has %d values, expected 2: height and width", ShapeArray, len(shape))
	}
	size := image.Pt(shape[1], shape[0])
	if size.X < 1 || size.Y < 1 || size.X*size.Y != dimension {
		return image.Point{}, fmt.Errorf(
			"array %s is %v, expected a positive height and width whose product is the feature dimension %d",
			ShapeArray, shape, dimension)
	}
	return size, nil
}

// readOptionalStrings reads an array of expectedCount elements as strings. If it is absent, every element is "".
func readOptionalStrings(archive *npz.Reader, name string, expectedCount int) ([]string, error) {
	if !archive.HasEntry(name) {
		return make([]string, expectedCount), nil
	}
	array, err := archive.ReadArray(name)
	if err != nil {
		return nil, err
	}
	values, err := array.DecodeStrings()
	if err != nil {
		return nil, fmt.Errorf("array %s: %w", name, err)
	}
	if len(values) != expectedCount {
		return nil, fmt.Errorf("array %s has %d values, expected %d", name, len(values), expectedCount)
	}
	return values, nil
}
