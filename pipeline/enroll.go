package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/pipeline/extract"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/head"
)

// maxUnvalidatedFraction is the fraction of a model's frames that may be enrolled before its head is validated
// again. Validation is half of the training time.
const maxUnvalidatedFraction = 0.05

// Enroll returns a model that also knows the inputs, which are as for [Pipeline.Predict], under a new or existing
// label. It fits the head again to them and to the model's samples, so it needs no earlier media. It warns of sets
// that it cannot use or already has, and returns the same model if it has them all.
func (p *Pipeline) Enroll(
	ctx context.Context, model *Model, label string, inputs []string, sampling Sampling,
) (*Model, error) {
	label, _ = model.ResolveLabel(label)
	listed, err := model.listEnrollment(label, inputs, sampling)
	if err != nil {
		return nil, err
	}
	enrolled, err := model.loadGallery()
	if err != nil {
		return nil, err
	}
	classes := []Class{{Label: label}}
	data, err := p.extractTrainingSets(ctx, listed.Sets, classes, model.Extraction(sampling), sampling.Crops)
	if err != nil {
		return nil, err
	}
	gallery.CountSets(classes, data.sets)
	if err := checkClassesHaveSets(listed, classes, data.settings); err != nil {
		return nil, err
	}

	added := p.selectNewSets(model, data)
	if len(added.sets) == 0 {
		return model, nil
	}
	if added.settings != nil {
		pools := gallery.ListFramesByClass(added.sets)
		if err := p.augmentFrames(ctx, added, pools, enrolled.CountAugmentedPerClass()); err != nil {
			return nil, err
		}
	}
	enrolled.EnrollSets(label, added.sets)

	revised := &Model{info: model.info}
	revised.info.Skipped += data.skippedCount
	revised.info.FramesSinceValidation += countFrames(enrolled.Classes) - countFrames(model.info.Classes)
	revised.contents.TrainingHashes = p.addTrainingHashes(model.contents.TrainingHashes, added.sources)
	maxUnvalidated := maxUnvalidatedFraction * float64(countFrames(enrolled.Classes))
	mayReuseValidation := float64(revised.info.FramesSinceValidation) <= maxUnvalidated
	return p.retrainModel(ctx, revised, model, enrolled, mayReuseValidation)
}

func countFrames(classes []Class) int {
	count := 0
	for _, class := range classes {
		count += class.Frames
	}
	return count
}

// listEnrollment validates the arguments of [Pipeline.Enroll], and lists the inputs as sets of label.
func (m *Model) listEnrollment(label string, inputs []string, sampling Sampling) (*dataset.Data, error) {
	if label == "" || len(inputs) == 0 {
		return nil, newOptionError("enrolling needs a label and an input")
	}
	if err := sampling.validate(); err != nil {
		return nil, err
	}
	if settings := m.info.Extraction; settings != nil && !settings.IsCompatible(sampling.applyTo(*settings)) {
		return nil, newOptionError("Sampling.Detect is %s, but the model's classes were learned with detection %s",
			sampling.Detect, settings.Detect)
	}

	merged := &dataset.Data{Path: inputs[0]}
	for _, input := range inputs {
		data, err := m.readInput(input)
		if err != nil {
			return nil, err
		}
		for _, set := range data.Sets {
			if firstLabel := data.Sets[0].Label; set.Label != firstLabel {
				err := fmt.Errorf("%s: it holds several labels, such as %q and %q", input, firstLabel, set.Label)
				return nil, hint.Add(err, "enroll one class at a time")
			}
			set.Label = label
			merged.Sets = append(merged.Sets, set)
		}
		merged.Features = cmp.Or(merged.Features, data.Features)
	}
	return merged, nil
}

// selectNewSets returns the sets that the model lacks, and warns of those that it takes for another class.
func (p *Pipeline) selectNewSets(model *Model, data *trainingData) *trainingData {
	selected := &trainingData{settings: data.settings}
	for i, set := range data.sources {
		if model.contents.TrainingHashes.ContainsSet(set.asHashedSet()) {
			p.reportWarnings(fmt.Errorf("%s is in the model already", set.name))
			continue
		}
		prediction := model.classifySet(set, PredictOptions{})
		if prediction.Status == StatusOK && prediction.Label != set.label {
			p.reportWarnings(fmt.Errorf("%s looks like %q, so the two may be confused", set.name, prediction.Label))
		}
		selected.addSet(data.sets[i], set)
	}
	return selected
}

// Forget returns a model without a class, fitted again to the samples of the others. [Model.ListResidualData] says
// what it cannot remove.
func (p *Pipeline) Forget(ctx context.Context, model *Model, label string) (*Model, error) {
	label, exists := model.ResolveLabel(label)
	class := model.info.Classes[gallery.MapClassIndexes(model.info.Classes)[label]]
	switch {
	case !exists:
		return nil, hint.Add(fmt.Errorf("the model has no class %q", label), "Model.Info lists its classes")
	case model.info.isFinetuned() && !class.Enrolled:
		err := fmt.Errorf("cannot forget %q: the backbone's convolutions were trained on that class, "+
			"and no refit removes it from them", label)
		return nil, hint.Add(err, "train a new model without it, and delete this one")
	case len(model.info.Classes) <= 2:
		err := errors.New("a model needs at least two classes")
		return nil, hint.Add(err, "enroll another first, or delete the model")
	}

	remaining, err := model.loadGallery()
	if err != nil {
		return nil, err
	}
	remaining.RemoveClass(label)
	revised := &Model{info: model.info}
	revised.contents.TrainingHashes = model.contents.TrainingHashes.RemoveLabel(label)
	return p.retrainModel(ctx, revised, model, remaining, false)
}

// ListResidualData lists the locations that may still hold data of a class that was forgotten.
func (m *Model) ListResidualData() []string {
	var locations []string
	if settings := m.info.Extraction; settings != nil {
		if directory, err := extract.GetCacheDirectory(); err == nil {
			locations = append(locations,
				"the feature cache, for files that were read on this machine; to clear it, delete "+directory)
		}
		locations = append(locations, "the store of any NATS server that was used, for a week")
		if settings.Calibration != nil {
			locations = append(locations, "the INT8 calibration, which is the range of each channel over a few "+
				"training frames; training again with Options.NoCache renews it")
		}
	}
	if m.info.Adaptation != nil {
		locations = append(locations, "any rows of the target that the model took for another class")
	}
	return append(locations, "the original media, and any copies of the model, feature files, crops and reports")
}

// loadGallery decodes the model's samples.
func (m *Model) loadGallery() (*gallery.Gallery, error) {
	sets, setIndexes, err := m.contents.Samples.DecodeGallerySets(m.info.Classes, m.info.Width)
	if err != nil {
		return nil, err
	}
	loaded := &gallery.Gallery{Classes: slices.Clone(m.info.Classes), IsAdapted: m.info.Adaptation != nil}
	if !loaded.IsAdapted {
		loaded.Sets = sets
		return loaded, nil
	}

	if m.contents.TargetSamples == nil {
		err := errors.New("this adapted model keeps no sample of its target, so it cannot be fitted again")
		return nil, hint.Add(err, "run Pipeline.Adapt again")
	}
	for i, set := range sets {
		if setIndexes[i] < m.info.Adaptation.SourceSets {
			loaded.Sets = append(loaded.Sets, set)
		} else {
			loaded.LabeledTarget = append(loaded.LabeledTarget, set)
		}
	}
	loaded.Target, _, err = m.contents.TargetSamples.DecodeSets(m.info.Classes, m.info.Width)
	if err != nil {
		return nil, fmt.Errorf("the model's sample of its target cannot be read: %w", err)
	}
	return loaded, nil
}

// retrainModel completes revised by fitting a head to samples, with the hyperparameters of previous.
func (p *Pipeline) retrainModel(
	ctx context.Context, revised, previous *Model, samples *gallery.Gallery, mayReuseValidation bool,
) (*Model, error) {
	revised.info.Classes = samples.Classes
	var err error
	if samples.IsAdapted {
		err = p.fitAdaptedHead(ctx, revised, head.AdaptRequest{Gallery: samples, Previous: previous.contents.Head})
	} else {
		request := p.newTrainingRequest(revised.info, samples.Sets)
		request.Previous = previous.contents.Head
		request.MayReuseValidation = mayReuseValidation
		err = p.trainHead(ctx, revised, request, previous.contents.OpenSetRule)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot fit the model again: %w", err)
	}
	return revised, nil
}
