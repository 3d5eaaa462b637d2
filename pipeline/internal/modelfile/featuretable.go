package modelfile

import (
	"slices"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/npz"
)

// FeatureTable holds the columns of a feature file, one row per frame. The zero value is empty.
type FeatureTable struct {
	features   [][]float32
	setIndexes []int64
	labels     []string
	groups     []string
}

// AddRow appends one frame.
func (t *FeatureTable) AddRow(features []float32, setIndex int, label, group string) {
	t.features = append(t.features, features)
	t.setIndexes = append(t.setIndexes, int64(setIndex))
	t.labels = append(t.labels, label)
	t.groups = append(t.groups, group)
}

// WriteArrays writes the columns of a table that is not empty. It omits text columns that are entirely empty.
func (t *FeatureTable) WriteArrays(writer *npz.Writer) {
	npz.WriteMatrix(writer, dataset.FeaturesArray, t.features)
	npz.WriteVector(writer, dataset.SetsArray, t.setIndexes)
	writeUnlessEmpty(writer, dataset.LabelsArray, t.labels)
	writeUnlessEmpty(writer, dataset.GroupsArray, t.groups)
}

func writeUnlessEmpty(writer *npz.Writer, name string, texts []string) {
	if slices.ContainsFunc(texts, func(text string) bool { return text != "" }) {
		writer.WriteStrings(name, texts)
	}
}
