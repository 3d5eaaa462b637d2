package adapt

import (
	"bytes"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/dataset/npz"
)

const (
	encodingVersion = 1

	headerEntry = "adapt.json"
	// scalingArray has two rows: the scaler's means and its scales.
	scalingArray = "scaling"
	// projectionArrayFormat takes the index of the projection.
	projectionArrayFormat = "factor%d"
	examplesArray         = "examples"
	// weightsArray is absent for a nearest-neighbor classifier.
	weightsArray = "weights"
)

// anyColumnCount makes readMatrix accept any number of columns.
const anyColumnCount = 0

// header is the part of a [Model] that is stored as JSON. Its tags are part of the format.
type header struct {
	Version         int    `json:"version"`
	Report          Report `json:"report"`
	UseSignedSqrt   bool   `json:"root"`
	NormalizeOutput bool   `json:"unit"`
	ProjectionCount int    `json:"factors"`
	ClassCount      int    `json:"classes"`
	// Labels holds the class of each row of examplesArray.
	Labels []int `json:"labels"`
	// SourceCount is the number of leading examples that belong to the source domain.
	SourceCount int `json:"source,omitempty"`
}

// applyLegacyDefaults fills in the fields that older stored models lack.
func (h *header) applyLegacyDefaults() {
	if h.SourceCount == 0 {
		h.SourceCount = len(h.Labels)
	}
}

// validateLabels checks the fields that describe the examples.
func (h *header) validateLabels() error {
	exampleCount := len(h.Labels)
	if h.ClassCount < 1 || h.ClassCount > exampleCount {
		return fmt.Errorf("invalid class count %d for %d examples", h.ClassCount, exampleCount)
	}
	minLabel := slices.Min(h.Labels)
	maxLabel := slices.Max(h.Labels)
	if minLabel < 0 || maxLabel != h.ClassCount-1 {
		return fmt.Errorf("the labels range from %d to %d: expected 0 to %d", minLabel, maxLabel, h.ClassCount-1)
	}
	if h.SourceCount < 0 || h.SourceCount > exampleCount {
		return fmt.Errorf("invalid source count %d: expected a value in [0, %d]", h.SourceCount, exampleCount)
	}
	return nil
}

// MarshalBinary returns the model as an .npz archive, without loss of precision.
func (m *Model) MarshalBinary() ([]byte, error) {
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	writer.WriteJSON(headerEntry, header{
		Version:         encodingVersion,
		Report:          m.report,
		UseSignedSqrt:   m.transform.scaler.useSignedSqrt,
		NormalizeOutput: m.transform.normalizeOutput,
		ProjectionCount: len(m.transform.projections),
		ClassCount:      m.classifier.classCount,
		Labels:          m.classifier.examples.labels,
		SourceCount:     m.classifier.examples.sourceCount,
	})
	npz.WriteMatrix(writer, scalingArray, [][]float64{m.transform.scaler.means, m.transform.scaler.scales})
	for i, projection := range m.transform.projections {
		writeMatrix(writer, fmt.Sprintf(projectionArrayFormat, i), projection)
	}
	writeMatrix(writer, examplesArray, m.classifier.examples.rows)
	if m.classifier.weights != nil {
		writeMatrix(writer, weightsArray, m.classifier.weights)
	}
	err := writer.Close()
	return content.Bytes(), err
}

// UnmarshalBinary reads the output of [Model.MarshalBinary]. It fails, and leaves m unchanged, if the header and the
// shapes of the arrays are inconsistent.
func (m *Model) UnmarshalBinary(content []byte) error {
	var stored header
	reader, err := npz.OpenVersioned(content, headerEntry, encodingVersion, &stored)
	if err != nil {
		return err
	}
	stored.applyLegacyDefaults()
	if err := stored.validateLabels(); err != nil {
		return fmt.Errorf("%s: %w", headerEntry, err)
	}
	rowTransform, err := readTransform(reader, stored)
	if err != nil {
		return err
	}
	fitted, err := readClassifier(reader, stored, rowTransform.getOutputWidth())
	if err != nil {
		return err
	}
	*m = Model{report: stored.Report, transform: rowTransform, classifier: fitted}
	return nil
}

func readTransform(reader *npz.Reader, stored header) (transform, error) {
	scaling, err := readMatrix(reader, scalingArray, 2, anyColumnCount)
	if err != nil {
		return transform{}, err
	}
	decoded := transform{
		scaler: scaler{
			normalization: stored.Report.Settings.Normalize,
			useSignedSqrt: stored.UseSignedSqrt,
			means:         scaling.RawRowView(0),
			scales:        scaling.RawRowView(1),
		},
		normalizeOutput: stored.NormalizeOutput,
	}
	for i := range stored.ProjectionCount {
		name := fmt.Sprintf(projectionArrayFormat, i)
		projection, err := readMatrix(reader, name, decoded.getInputWidth(), anyColumnCount)
		if err != nil {
			return transform{}, err
		}
		decoded.projections = append(decoded.projections, projection)
	}
	return decoded, nil
}

// readClassifier reads a classifier whose examples have exampleWidth columns.
func readClassifier(reader *npz.Reader, stored header, exampleWidth int) (*classifier, error) {
	rows, err := readMatrix(reader, examplesArray, len(stored.Labels), exampleWidth)
	if err != nil {
		return nil, err
	}
	labeled := examples{rows: rows, labels: stored.Labels, sourceCount: stored.SourceCount}
	if !reader.HasEntry(weightsArray) {
		return newNearestNeighbor(labeled, stored.ClassCount), nil
	}
	weights, err := readMatrix(reader, weightsArray, len(stored.Labels), stored.ClassCount)
	if err != nil {
		return nil, err
	}
	return &classifier{examples: labeled, classCount: stored.ClassCount, weights: weights}, nil
}

func writeMatrix(writer *npz.Writer, name string, x *mat.Dense) {
	rows := make([][]float64, countRows(x))
	for i := range rows {
		rows[i] = x.RawRowView(i)
	}
	npz.WriteMatrix(writer, name, rows)
}

// readMatrix reads the array name, which must be rowCount×columnCount.
func readMatrix(reader *npz.Reader, name string, rowCount, columnCount int) (*mat.Dense, error) {
	rows, err := npz.ReadMatrix[float64](reader, name)
	if err != nil {
		return nil, err
	}
	if len(rows) != rowCount {
		return nil, fmt.Errorf("array %s has %d rows, expected %d", name, len(rows), rowCount)
	}
	if columnCount != anyColumnCount && len(rows[0]) != columnCount {
		return nil, fmt.Errorf("array %s has %d columns, expected %d", name, len(rows[0]), columnCount)
	}
	return mat.NewDense(rowCount, len(rows[0]), slices.Concat(rows...)), nil
}
