package pipeline

import (
	"context"
	"fmt"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// Evaluate predicts the sets of a directory with one subdirectory per label, a manifest or a feature file, and
// compares the predictions with the labels.
func (p *Pipeline) Evaluate(
	ctx context.Context, model *Model, path string, options PredictOptions,
) (*Evaluation, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	data, err := dataset.ReadLabeled(path)
	if err != nil {
		return nil, err
	}
	if err := model.prepareData(data); err != nil {
		return nil, err
	}
	p.reportWarnings(data.Warnings...)
	p.resolveLabels(data, model.info.Classes)
	if options.Each {
		data.SplitByItem()
	}

	builder := newEvaluationBuilder(model.info)
	builder.sampledSetCount = len(data.Sets)
	seenCount := 0
	err = p.predictSets(ctx, model, data.Sets, options, func(set embeddedSet, prediction Prediction) bool {
		p.reportWarnings(prediction.Skipped...)
		p.reportWarnings(prediction.Err)
		builder.addPrediction(set, prediction)
		if model.contents.TrainingHashes.OverlapsSet(set.asHashedSet()) {
			seenCount++
		}
		return true
	})
	if err != nil {
		return nil, err
	}

	result := builder.buildEvaluation()
	result.Threshold = model.resolveThreshold(options)
	result.SeenInTraining = seenCount
	if seenCount > 0 {
		p.reportWarnings(fmt.Errorf("%s: %d of its %d sets were in the training data, so new data will do worse",
			path, seenCount, result.Sets))
	}
	return result, nil
}

// resolveLabels spells the labels of data as classes do, and warns of those that are impostors.
func (p *Pipeline) resolveLabels(data *dataset.Data, classes []Class) {
	resolveLabel := gallery.NewLabelResolver(classes)
	classIndexes := gallery.MapClassIndexes(classes)
	var impostorLabels []string
	for i, set := range data.Sets {
		data.Sets[i].Label = resolveLabel(set.Label)
		if _, isGenuine := classIndexes[data.Sets[i].Label]; !isGenuine {
			impostorLabels = append(impostorLabels, set.Label)
		}
	}

	switch {
	case len(impostorLabels) == len(data.Sets):
		err := fmt.Errorf("%s: none of its labels, such as %q, is one of the model's, such as %q, so all are impostors",
			data.Path, impostorLabels[0], classes[0].Label)
		p.reportWarnings(hint.Add(err, dataset.LayoutHint))
	case len(impostorLabels) > 0:
		p.reportWarnings(fmt.Errorf("%s: labels that the model lacks, such as %q, count as impostors",
			data.Path, impostorLabels[0]))
	}
}
