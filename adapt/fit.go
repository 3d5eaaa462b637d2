package adapt

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

// LabeledRows holds feature vectors and their classes.
type LabeledRows struct {
	// Rows is n×d, with one row per sample.
	Rows mat.Matrix
	// Classes holds the class of each row, counted from 0.
	Classes []int
}

// Report describes a fit. It is stored with the model.
type Report struct {
	// Settings has its defaults filled in.
	Settings Settings `json:"settings"`
	// Dims holds the dimensions of the subspaces in ascending order.
	Dims []int `json:"dims"`
	// Angles holds the principal angles, in radians, between the domains' subspaces of dimension Dims[0].
	Angles []float64 `json:"angles"`
	// Choices describes the selected classifier, and the reason for any skipped step.
	Choices []string `json:"choices"`
}

// problem is the validated input of [Fit].
type problem struct {
	source        LabeledRows
	target        mat.Matrix
	labeledTarget LabeledRows
	settings      Settings
	classCount    int
	// isNonNegative is true if no row of either domain has a negative value.
	isNonNegative bool
}

// Fit returns a classifier for rows of the target domain. labeledTarget holds any labeled rows of that domain, and may
// be the zero value. Time and memory grow at most linearly with the row count.
//
// All matrices must be finite and have the same column count. Together, source and labeledTarget need at least two
// classes, without gaps. The error wraps [ErrTooSmall] if a domain's rank is less than settings.Dim.
func Fit(
	ctx context.Context, source LabeledRows, target mat.Matrix, labeledTarget LabeledRows, settings Settings,
) (*Model, error) {
	p, err := newProblem(source, target, labeledTarget, settings)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if p.settings.Classifier == Auto {
		return p.fitAuto(ctx)
	}
	model, err := p.fitNearestNeighbor()
	if err != nil {
		return nil, err
	}
	return model, ctx.Err()
}

// fitNearestNeighbor fits the [NN] or the [PLS] classifier.
func (p *problem) fitNearestNeighbor() (*Model, error) {
	const useSignedSqrt = false
	aligned, err := p.alignDomains(useSignedSqrt)
	if err != nil {
		return nil, err
	}
	labeled := p.transformLabeledRows(aligned.source, aligned.target, noRowLimit)
	if p.settings.Classifier == NN {
		fitted := newNearestNeighbor(labeled, p.classCount)
		return p.buildModel(aligned, aligned.target, fitted, "nearest neighbour"), nil
	}

	projection, err := computePLSProjection(labeled, p.classCount)
	if err != nil {
		return nil, err
	}
	if projection == nil {
		return nil, errors.New("partial least squares found no component: the features do not covary with the classes")
	}
	labeled.rows = linalg.Multiply(labeled.rows, projection)
	choice := fmt.Sprintf("nearest neighbour on %d components of partial least squares", countColumns(projection))

	// The method has at most one projection here, so the two are composed into one matrix.
	targetTransform := aligned.target
	if targetTransform.projections != nil {
		projection = linalg.Multiply(targetTransform.projections[0], projection)
	}
	targetTransform.projections = []*mat.Dense{projection}
	return p.buildModel(aligned, targetTransform, newNearestNeighbor(labeled, p.classCount), choice), nil
}

// buildModel returns a model that applies rowTransform and then fitted. The text of choices is stored in model files
// and printed as JSON, so it is part of the format.
func (p *problem) buildModel(aligned alignment, rowTransform transform, fitted *classifier, choices ...string) *Model {
	return &Model{
		report:     Report{Settings: p.settings, Dims: aligned.dims, Angles: aligned.angles, Choices: choices},
		transform:  rowTransform,
		classifier: fitted,
	}
}
