// Package report writes evaluations, comparisons and scans as self-contained HTML files without scripts.
package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/cmd/internal/chart"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline"
)

// The maximum numbers of misclassified sets that a page shows.
const (
	maxMistakesPerEvaluation   = 60
	maxMistakesPerComparedHead = 12
)

// section is the results of one head.
type section struct {
	*pipeline.Evaluation
	// Title and Note are set in a comparison.
	Title string
	Note  string
	// GenuineSetCount is the number of sets whose label is a class of the model.
	GenuineSetCount int
	ConfusionMatrix confusionMatrix
	ClassesByRecall []pipeline.ClassResult
	ShownMistakes   []mistake
	Diagnostics     diagnostics
}

// WriteEvaluation writes the report of an evaluation of model to path. modelName and dataName are only displayed.
// sampling must be that of the evaluation, since the thumbnails are read again from the media.
func WriteEvaluation(
	ctx context.Context, path, modelName, dataName string,
	model *pipeline.Model, sampling pipeline.Sampling, evaluation *pipeline.Evaluation,
) error {
	results, err := newSection(ctx, model.Extraction(sampling), evaluation, maxMistakesPerEvaluation)
	if err != nil {
		return err
	}
	switch head := model.Head().(type) {
	case *logmodel.Model:
		results.Diagnostics, err = buildLogHeadDiagnostics(head, evaluation.Sample)
	case *adapt.Model:
		results.Diagnostics, err = buildAdaptationDiagnostics(model, head, evaluation.Sample)
	}
	if err != nil {
		return err
	}
	info := model.Info()
	return writePage(path, page{
		Title: "Evaluation",
		Properties: []property{
			{"Model", modelName},
			{"Data", dataName},
			{"Features", describeFeatures(info)},
			{"Head", info.Head + ": " + info.HeadSummary},
		},
		Sections: []section{results},
	})
}

// WriteComparison writes the report of a comparison of heads to path. dataName is only displayed.
func WriteComparison(ctx context.Context, path, dataName string, comparison *pipeline.Comparison) error {
	var sections []section
	for _, head := range comparison.Heads {
		results, err := newSection(ctx, comparison.Data.Extraction, head.Pooled, maxMistakesPerComparedHead)
		if err != nil {
			return err
		}
		if logHead, ok := head.Model.(*logmodel.Model); ok {
			results.Diagnostics, err = buildLogHeadDiagnostics(logHead, head.Pooled.Sample)
			if err != nil {
				return err
			}
		}
		results.Title = head.Head
		results.Note = fmt.Sprintf(
			"Counts are summed over all splits. Plots are of the first split, whose head was: %s.", head.Model)
		sections = append(sections, results)
	}
	accuracyPlot, err := plotAccuracyBySplit(comparison.Heads)
	if err != nil {
		return err
	}
	return writePage(path, page{
		Title: "Comparison of heads",
		Properties: []property{
			{"Data", dataName},
			{"Classes", strconv.Itoa(len(comparison.Data.Classes))},
			{"Sets", strconv.Itoa(comparison.Sets)},
			{"Splits", strconv.Itoa(comparison.Repeats)},
			{"Features", describeFeatures(comparison.Data)},
		},
		Comparison:   comparison,
		AccuracyPlot: accuracyPlot,
		Sections:     sections,
	})
}

// newSection returns a section without diagnostics. If settings is nil, its mistakes have no thumbnails.
func newSection(
	ctx context.Context, settings *pipeline.Extraction, evaluation *pipeline.Evaluation, maxMistakes int,
) (section, error) {
	matrix, err := newConfusionMatrix(evaluation)
	if err != nil {
		return section{}, err
	}
	mistakes := selectMistakes(evaluation.Mistakes, maxMistakes)
	if settings != nil {
		addThumbnails(ctx, *settings, mistakes)
	}
	if err := ctx.Err(); err != nil {
		return section{}, err
	}
	return section{
		Evaluation:      evaluation,
		GenuineSetCount: evaluation.Sets - evaluation.Impostors,
		ConfusionMatrix: matrix,
		ClassesByRecall: sortClassesByRecall(evaluation.Classes),
		ShownMistakes:   mistakes,
	}, nil
}

// sortClassesByRecall returns the classes that have test sets, in ascending order of recall.
func sortClassesByRecall(classes []pipeline.ClassResult) []pipeline.ClassResult {
	testedClasses := filterSlice(classes, func(class pipeline.ClassResult) bool { return class.Sets > 0 })
	slices.SortStableFunc(testedClasses, func(a, b pipeline.ClassResult) int { return cmp.Compare(a.Recall, b.Recall) })
	return testedClasses
}

func plotAccuracyBySplit(heads []pipeline.HeadResult) (figure, error) {
	allSeries := make([]chart.Series, len(heads))
	for i, head := range heads {
		allSeries[i].Name = head.Head
		for _, accuracy := range head.BySplit {
			allSeries[i].Values = append(allSeries[i].Values, 100*accuracy)
		}
	}
	svg, err := chart.RenderBoxPlot("rank-1 accuracy, %", allSeries...)
	if err != nil {
		return figure{}, err
	}
	return newSVGFigure("Accuracy by split", "Each box is the interquartile range over the splits.", svg), nil
}

func describeFeatures(info pipeline.Info) string {
	if info.Extraction == nil {
		return fmt.Sprintf("%d per frame, from a feature file", info.Width)
	}
	return info.Extraction.String()
}

// filterSlice returns a new slice of the items for which isIncluded is true.
func filterSlice[T any](items []T, isIncluded func(T) bool) []T {
	var included []T
	for _, item := range items {
		if isIncluded(item) {
			included = append(included, item)
		}
	}
	return included
}
