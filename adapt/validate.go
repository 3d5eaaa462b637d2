package adapt

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// newProblem validates the arguments of [Fit] and fills in the default settings.
func newProblem(source LabeledRows, target mat.Matrix, labeledTarget LabeledRows, settings Settings) (*problem, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	if err := validateShapes(source, target, labeledTarget); err != nil {
		return nil, err
	}

	_, featureCount := source.Rows.Dims()
	isNonNegative := true
	for _, input := range []struct {
		name string
		rows mat.Matrix
	}{{"source", source.Rows}, {"target", target}, {"labeled target", labeledTarget.Rows}} {
		if input.rows == nil {
			continue
		}
		hasNegative, err := validateRows(input.rows, featureCount)
		if err != nil {
			return nil, fmt.Errorf("the %s: %w", input.name, err)
		}
		if hasNegative {
			isNonNegative = false
		}
	}

	classCount, err := countClasses(slices.Concat(source.Classes, labeledTarget.Classes))
	if err != nil {
		return nil, err
	}
	return &problem{
		source:        source,
		target:        target,
		labeledTarget: labeledTarget,
		settings:      settings.applyDefaults(),
		classCount:    classCount,
		isNonNegative: isNonNegative,
	}, nil
}

// validateShapes checks that both domains are non-empty and of equal width, and that each labeled row has one class.
func validateShapes(source LabeledRows, target mat.Matrix, labeledTarget LabeledRows) error {
	if countRows(source.Rows) == 0 {
		return errors.New("the source has no rows")
	}
	if countRows(target) == 0 {
		return errors.New("the target has no rows")
	}
	_, sourceWidth := source.Rows.Dims()
	_, targetWidth := target.Dims()
	if sourceWidth == 0 {
		return errors.New("the source has no features")
	}
	if sourceWidth != targetWidth {
		return fmt.Errorf("the domains differ in width: the source has %d features and the target %d",
			sourceWidth, targetWidth)
	}
	if err := validateLabelCount("source", source); err != nil {
		return err
	}
	return validateLabelCount("labeled target", labeledTarget)
}

func validateLabelCount(name string, labeled LabeledRows) error {
	rowCount := countRows(labeled.Rows)
	if rowCount != len(labeled.Classes) {
		return fmt.Errorf("the %s has %d rows and %d class labels: expected one label per row",
			name, rowCount, len(labeled.Classes))
	}
	return nil
}

// validateRows checks that rows has featureCount columns and finite squared norms. It also reports whether any value is
// negative, which saves a second pass.
func validateRows(rows mat.Matrix, featureCount int) (hasNegative bool, err error) {
	rowCount, columnCount := rows.Dims()
	if columnCount != featureCount {
		return false, fmt.Errorf("the rows have %d features, expected %d", columnCount, featureCount)
	}
	row := make([]float64, featureCount)
	for i := range rowCount {
		mat.Row(row, i, rows)
		if !linalg.IsFinite(floats.Dot(row, row)) {
			return false, fmt.Errorf("row %d contains NaN or infinity, or its squared norm overflows", i)
		}
		hasNegative = hasNegative || floats.Min(row) < 0
	}
	return hasNegative, nil
}

// countClasses returns the number of distinct labels. It fails unless there are at least two, from 0 without gaps.
func countClasses(labels []int) (int, error) {
	classes := slices.Compact(slices.Sorted(slices.Values(labels)))
	classCount := len(classes)
	if classCount < 2 {
		return 0, fmt.Errorf("the class count is %d: expected at least two classes", classCount)
	}
	if classes[0] != 0 || classes[classCount-1] != classCount-1 {
		return 0, fmt.Errorf("the %d classes range from %d to %d: expected 0 to %d, without gaps",
			classCount, classes[0], classes[classCount-1], classCount-1)
	}
	return classCount, nil
}
