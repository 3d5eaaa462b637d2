package adapt

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	// The kernel matrix is quadratic in the row count. maxKernelLabeledRows bounds the labeled rows of each domain, and
	// maxKernelUnlabeledRows the pseudo-labeled ones.
	maxKernelLabeledRows   = 3072
	maxKernelUnlabeledRows = 1536
	// maxFallbackRows bounds the examples of the nearest-neighbor fallback, which stores them at full width.
	maxFallbackRows = 8192

	pseudoLabelRounds = 4
)

// fitAuto fits the [Auto] classifier. It returns an unadapted model unless the target appears to contain most classes.
func (p *problem) fitAuto(ctx context.Context) (*Model, error) {
	// Square roots compress the large values that otherwise dominate histograms and ReLU outputs.
	useSignedSqrt := p.isNonNegative
	aligned, err := p.alignDomains(useSignedSqrt)
	// A rank that is too low is an error only if the caller set the dimension.
	isRankDeficient := errors.Is(err, ErrTooSmall) && p.settings.Dim == 0
	if err != nil && !isRankDeficient {
		return nil, err
	}
	aligned.source.normalizeOutput = true
	aligned.target.normalizeOutput = true

	sourceScaling := transform{scaler: aligned.source.scaler, normalizeOutput: true}
	unadapted, err := p.fitRegression(ctx, p.transformLabeledRows(sourceScaling, sourceScaling, maxKernelLabeledRows))
	if err != nil {
		return nil, err
	}
	if isRankDeficient {
		const reason = "a domain has too few distinct rows"
		return p.buildUnadaptedModel(aligned, sourceScaling, unadapted.classifier, reason), nil
	}

	adapted, err := p.fitRegression(ctx, p.transformLabeledRows(aligned.source, aligned.target, maxKernelLabeledRows))
	if err != nil {
		return nil, err
	}
	sampleIndexes := sampleRowIndexes(p.target, maxKernelUnlabeledRows)
	unlabeled := aligned.target.transformRows(p.target, sampleIndexes)
	adaptedOutputs := adapted.computeOutputs(unlabeled)
	unadaptedOutputs := unadapted.computeOutputs(sourceScaling.transformRows(p.target, sampleIndexes))
	if !hasMostClasses(unadaptedOutputs, adaptedOutputs) {
		const reason = "the target seems to show only some of the classes, or too little of them"
		return p.buildUnadaptedModel(aligned, sourceScaling, unadapted.classifier, reason), nil
	}
	return p.buildAdaptedModel(ctx, aligned, adapted, unlabeled, adaptedOutputs)
}

// fitRegression calls fitKernelRidge, and then checks ctx for cancellation.
func (p *problem) fitRegression(ctx context.Context, labeled examples) (ridgeFit, error) {
	regression, err := fitKernelRidge(labeled, p.classCount)
	if err != nil {
		return ridgeFit{}, err
	}
	return regression, ctx.Err()
}

// buildAdaptedModel returns a model of regression. If the labeled rows cluster by class, it first refits regression
// with pseudo-labels on the transformed target rows unlabeled, starting from its outputs for them.
func (p *problem) buildAdaptedModel(
	ctx context.Context, aligned alignment, regression ridgeFit, unlabeled, outputs *mat.Dense,
) (*Model, error) {
	classifierChoice := "kernel ridge regression"
	if p.isNonNegative {
		classifierChoice += " on square roots of the features"
	}
	usePseudoLabels, err := isClusteredByClass(regression)
	if err != nil {
		return nil, err
	}
	if !usePseudoLabels {
		const pseudoLabelChoice = "no pseudo-labels: the source's rows do not cluster by class"
		return p.buildModel(aligned, aligned.target, regression.classifier, classifierChoice, pseudoLabelChoice), nil
	}

	labeled := regression.examples
	for round := 1; round <= pseudoLabelRounds; round++ {
		if round > 1 {
			outputs = regression.computeOutputs(unlabeled)
		}
		pseudoLabeled := selectPseudoLabeledRows(unlabeled, outputs, round)
		regression, err = p.fitRegression(ctx, appendTargetExamples(labeled, pseudoLabeled))
		if err != nil {
			return nil, err
		}
	}
	pseudoLabelChoice := fmt.Sprintf("%d rounds of pseudo-labels on %d target rows",
		pseudoLabelRounds, countRows(unlabeled))
	return p.buildModel(aligned, aligned.target, regression.classifier, classifierChoice, pseudoLabelChoice), nil
}

// buildUnadaptedModel returns a model that scales target rows with the source's statistics. It uses regression only if
// the classes are well separated, because otherwise regression can misclassify a whole class that a nearest-neighbor
// classifier does not.
func (p *problem) buildUnadaptedModel(
	aligned alignment, sourceScaling transform, regression *classifier, reason string,
) *Model {
	reason = "not adapted: " + reason
	if computeNeighborPurity(regression.examples) >= minFallbackRegressionPurity {
		const choice = "kernel ridge regression with the source's scaling"
		return p.buildModel(aligned, sourceScaling, regression, reason, choice)
	}
	const useSignedSqrt = false
	linearScaling := transform{scaler: fitScaler(p.source.Rows, p.settings.Normalize, useSignedSqrt)}
	labeled := p.transformLabeledRows(linearScaling, linearScaling, maxFallbackRows)
	const choice = "nearest neighbour with the source's scaling"
	return p.buildModel(aligned, linearScaling, newNearestNeighbor(labeled, p.classCount), reason, choice)
}

// selectPseudoLabeledRows labels each row with its best class in outputs, and keeps the fraction
// round/pseudoLabelRounds of each class that has the largest margins. The fraction is of a class's predicted rows, so
// the target need not be balanced.
func selectPseudoLabeledRows(rows, outputs *mat.Dense, round int) examples {
	indexesByClass := make([][]int, countColumns(outputs))
	for _, rowIndex := range sortByMargin(outputs) {
		class := floats.MaxIdx(outputs.RawRowView(rowIndex))
		indexesByClass[class] = append(indexesByClass[class], rowIndex)
	}
	var labels []int
	var values []float64
	for class, rowIndexes := range indexesByClass {
		selectedCount := (len(rowIndexes)*round + pseudoLabelRounds - 1) / pseudoLabelRounds // Rounded up.
		for _, rowIndex := range rowIndexes[:selectedCount] {
			labels = append(labels, class)
			values = append(values, rows.RawRowView(rowIndex)...)
		}
	}
	return examples{rows: mat.NewDense(len(labels), countColumns(rows), values), labels: labels}
}
