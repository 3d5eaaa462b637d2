package pipeline

import (
	"cmp"
	"context"
	"iter"
	"strconv"

	"github.com/setspan/setspan/internal/dataset"
)

const (
	// DefaultTop is the default length of [Prediction.Top].
	DefaultTop = 3
	// NoThreshold is the [PredictOptions.Threshold] that names every set.
	NoThreshold = -1
)

// ParseThreshold reads a [PredictOptions.Threshold] as users write it, with 0 for none.
func ParseThreshold(text string) (float64, error) {
	threshold, err := strconv.ParseFloat(text, 64)
	if err != nil || !(threshold >= 0 && threshold <= 1) {
		return 0, newOptionError("a threshold is a number from 0 to 1")
	}
	return cmp.Or(threshold, NoThreshold), nil
}

// PredictOptions control [Pipeline.Predict] and [Pipeline.Evaluate]. The zero value works.
type PredictOptions struct {
	Sampling
	// Top is the length of [Prediction.Top]. The default is [DefaultTop].
	Top int
	// Threshold is the score below which a set is [StatusUnknown], or [NoThreshold]. The default is the model's.
	Threshold float64
	// Each makes every image and every row a set of its own. A video stays one set.
	Each bool
}

func (o PredictOptions) validate() error {
	if o.Top < 0 {
		return newOptionError("PredictOptions.Top is %d: expected a positive count", o.Top)
	}
	if !(o.Threshold >= 0 && o.Threshold <= 1) && o.Threshold != NoThreshold {
		return newOptionError("PredictOptions.Threshold is %v: expected a value in [0, 1]", o.Threshold)
	}
	return o.Sampling.validate()
}

// Predict yields a prediction for each set of the inputs, in order, as they become ready. An input is a video, an
// image, a manifest, a feature file or a directory. A directory's loose images are one set, and its videos and
// subdirectories are others.
//
// A faulty input gets a prediction of [StatusError]. An error ends the sequence, and means that no set could have
// been answered.
func (p *Pipeline) Predict(
	ctx context.Context, model *Model, inputs []string, options PredictOptions,
) iter.Seq2[Prediction, error] {
	return func(yield func(Prediction, error) bool) {
		if err := options.validate(); err != nil {
			yield(Prediction{}, err)
			return
		}
		var sets []dataset.Set
		for _, input := range inputs {
			data, err := model.readInput(input)
			if err != nil {
				data = &dataset.Data{Sets: []dataset.Set{{Name: input, Err: err}}}
			}
			if options.Each {
				data.SplitByItem()
			}
			sets = append(sets, data.Sets...)
		}
		err := p.predictSets(ctx, model, sets, options, func(_ embeddedSet, prediction Prediction) bool {
			return yield(prediction, nil)
		})
		if err != nil {
			yield(Prediction{}, err)
		}
	}
}

// readInput lists the sets of one input, and checks that the model can be applied to them.
func (m *Model) readInput(input string) (*dataset.Data, error) {
	data, err := dataset.ReadInput(input)
	if err != nil {
		return nil, err
	}
	return data, m.prepareData(data)
}

// PredictSet classifies files that together show one person or object. They are all taken as media.
func (p *Pipeline) PredictSet(ctx context.Context, model *Model, set Set, options PredictOptions) (Prediction, error) {
	if err := options.validate(); err != nil {
		return Prediction{}, err
	}
	data := &dataset.Data{Path: set.Name, Sets: []dataset.Set{{Name: set.Name, Files: set.Files}}}
	if err := model.prepareData(data); err != nil {
		return Prediction{}, err
	}
	var result Prediction
	err := p.predictSets(ctx, model, data.Sets, options, func(_ embeddedSet, prediction Prediction) bool {
		result = prediction
		return true
	})
	return result, err
}

// predictSets calls visit with each set and its prediction, until visit returns false.
func (p *Pipeline) predictSets(
	ctx context.Context, model *Model, sets []dataset.Set, options PredictOptions,
	visit func(embeddedSet, Prediction) bool,
) error {
	settings, err := p.prepareExtraction(ctx, model.Extraction(options.Sampling), sets)
	if err != nil {
		return err
	}
	remaining := sets
	var batchedScores [][]float64
	for set, err := range p.embedSets(ctx, settings, sets, options.Crops) {
		if err != nil {
			return err
		}
		endHead := p.stages.StartStage("head")
		if len(batchedScores) == 0 {
			batchedScores = model.scoreLeadingRows(remaining, p.options.Threads)
		}
		var prediction Prediction
		if len(batchedScores) > 0 && batchedScores[0] != nil && set.Err == nil {
			prediction = model.buildPrediction(set, batchedScores[0], options)
		} else {
			prediction = model.classifySet(set, options)
		}
		prediction.Mixed = model.findMixedLabels(set.Extracted)
		endHead()

		remaining = remaining[1:]
		batchedScores = batchedScores[min(1, len(batchedScores)):]
		if !visit(set, prediction) {
			return nil
		}
	}
	return nil
}
