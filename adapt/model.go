package adapt

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// scoreBatchSize bounds the rows whose inner products with all examples are held at a time.
const scoreBatchSize = 128

// Model classifies rows of the target domain, including rows that were not passed to [Fit]. It is safe for concurrent
// use.
//
// Methods that take rows need a non-empty n×[Model.Width] matrix of finite values, and otherwise return an error.
type Model struct {
	report     Report
	transform  transform
	classifier *classifier
}

// Report returns the description of the fit.
func (m *Model) Report() Report {
	return m.report
}

// Classes returns the number of classes.
func (m *Model) Classes() int {
	return m.classifier.classCount
}

// Width returns the number of features per row.
func (m *Model) Width() int {
	return m.transform.getInputWidth()
}

// String returns a one-line summary of the model.
func (m *Model) String() string {
	settings := m.report.Settings
	return fmt.Sprintf("method %s, classifier %s, normalisation %s",
		settings.Method, settings.Classifier, settings.Normalize)
}

// Scores returns one score per class for rows as a set: the mean of the rows' scores. The scores sum to 1.
func (m *Model) Scores(rows mat.Matrix) ([]float64, error) {
	meanScores := make([]float64, m.Classes())
	err := m.visitScores(rows, func(scores []float64) {
		floats.Add(meanScores, scores)
	})
	if err != nil {
		return nil, err
	}
	floats.Scale(1/float64(countRows(rows)), meanScores)
	return meanScores, nil
}

// ScoreRows returns the class scores of each row. It is much faster than one call of [Model.Scores] per row.
func (m *Model) ScoreRows(rows mat.Matrix) ([][]float64, error) {
	var scoresByRow [][]float64
	err := m.visitScores(rows, func(scores []float64) {
		scoresByRow = append(scoresByRow, scores)
	})
	return scoresByRow, err
}

// Embed returns rows of the target domain, transformed into the classifier's space.
func (m *Model) Embed(rows mat.Matrix) (*mat.Dense, error) {
	if err := m.validateInput(rows); err != nil {
		return nil, err
	}
	return m.transform.transformRows(rows, listRowIndexes(rows)), nil
}

// Source returns the stored source examples, in the classifier's space, and their classes. The caller must not modify
// them.
func (m *Model) Source() (mat.Matrix, []int) {
	stored := m.classifier.examples
	rows := stored.rows.Slice(0, stored.sourceCount, 0, m.transform.getOutputWidth())
	return rows, stored.labels[:stored.sourceCount]
}

func (m *Model) validateInput(rows mat.Matrix) error {
	if countRows(rows) == 0 {
		return errors.New("there are no rows to score")
	}
	_, err := validateRows(rows, m.Width())
	return err
}

// visitScores validates rows, and calls visit with the class scores of each, in order.
func (m *Model) visitScores(rows mat.Matrix, visit func(scores []float64)) error {
	if err := m.validateInput(rows); err != nil {
		return err
	}
	for batchIndexes := range slices.Chunk(listRowIndexes(rows), scoreBatchSize) {
		m.classifier.scoreRows(m.transform.transformRows(rows, batchIndexes), visit)
	}
	return nil
}
