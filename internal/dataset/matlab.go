package dataset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/setspan/setspan/internal/dataset/matfile"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/userfile"
)

const maxMATFileBytes = 4 << 30

// variableNames are the names of a feature matrix and of its label vector in a MAT-file.
type variableNames struct {
	features string
	labels   string
}

// conventionalVariableNames are those of published data sets, in order of preference.
var conventionalVariableNames = []variableNames{
	{features: "fts", labels: "labels"},
	{features: "fea", labels: "gnd"},
	{features: "X", labels: "Y"},
	{features: "X", labels: "y"},
	{features: "features", labels: "labels"},
}

// readMATFile reads a MATLAB feature file. The rows of one label form one set.
func readMATFile(path string) (*Data, error) {
	rows, labels, err := readMATSamples(path)
	if err != nil {
		return nil, userfile.WrapWithPath(path, err)
	}
	emptyNames := make([]string, len(rows))
	return &Data{
		Path:     path,
		Sets:     groupRows(path, rows, labels, emptyNames, emptyNames),
		Features: &FeatureInfo{Width: len(rows[0])},
	}, nil
}

// readMATSamples returns at least one row, and one label per row. If the file has no labels, each is "".
func readMATSamples(path string) (rows [][]float32, labels []string, err error) {
	content, err := userfile.ReadFile(path, maxMATFileBytes)
	if err != nil {
		return nil, nil, err
	}
	variables, err := matfile.Parse(content)
	if err != nil {
		return nil, nil, err
	}
	names, err := selectVariableNames(variables)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range []string{names.features, names.labels} {
		if array, ok := variables[name]; ok && array == nil {
			err := fmt.Errorf("%s is not a dense matrix of real numbers", name)
			return nil, nil, hint.Add(err, "convert features with full() or labels with grp2idx(), and save again")
		}
	}
	if variables[names.labels] == nil {
		rows, err := npz.DecodeRows[float32](variables[names.features], names.features)
		return rows, make([]string, len(rows)), err
	}
	return decodeLabeledSamples(variables[names.features], variables[names.labels], names)
}

// selectVariableNames returns the first conventional pair of which both
// variables exist, or else the first of which the feature matrix exists.
func selectVariableNames(variables map[string]*npz.Array) (variableNames, error) {
	for _, names := range conventionalVariableNames {
		_, hasFeatures := variables[names.features]
		_, hasLabels := variables[names.labels]
		if hasFeatures && hasLabels {
			return names, nil
		}
	}
	for _, names := range conventionalVariableNames {
		if _, ok := variables[names.features]; ok {
			return names, nil
		}
	}
	actualNames := slices.Sorted(maps.Keys(variables))
	err := fmt.Errorf("the file has the variables %q, expected fts and labels, fea and gnd, or X and Y", actualNames)
	return variableNames{}, err
}

// decodeLabeledSamples treats the rows of featureMatrix as samples, or its columns if only they match the label count.
func decodeLabeledSamples(featureMatrix, labelVector *npz.Array, names variableNames) ([][]float32, []string, error) {
	labels, err := labelVector.DecodeStrings()
	if err != nil {
		return nil, nil, err
	}
	switch {
	case !slices.Contains(labelVector.Shape, 1):
		return nil, nil, fmt.Errorf("%s has the shape %v, expected a vector", names.labels, labelVector.Shape)
	case !slices.Contains(featureMatrix.Shape, len(labels)):
		return nil, nil, fmt.Errorf("%s has %d values, expected one per row or column of %s, which has the shape %v",
			names.labels, len(labels), names.features, featureMatrix.Shape)
	case slices.Contains(labels, "NaN"):
		return nil, nil, fmt.Errorf("%s[%d] is NaN, expected a label", names.labels, slices.Index(labels, "NaN"))
	}
	if featureMatrix.Shape[0] != len(labels) {
		featureMatrix = featureMatrix.TransposeMatrix()
	}
	rows, err := npz.DecodeRows[float32](featureMatrix, names.features)
	return rows, labels, err
}
