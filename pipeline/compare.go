package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/setspan/setspan/pipeline/internal/head"
)

const (
	// DefaultRepeats is the default of [CompareOptions.Repeats].
	DefaultRepeats = 10
	maxRepeats     = 10_000
)

// CompareOptions control [Pipeline.Compare]. The zero value works.
type CompareOptions struct {
	// TrainOptions go to each head that uses them. Their Head is not read.
	TrainOptions
	// Heads defaults to all that suit the features. If one needs pixels, all use them.
	Heads []string
	// TrainSets is the number of training sets per class. The default is half of the class's sets.
	TrainSets int
	// Repeats is the number of random splits. The default is [DefaultRepeats].
	Repeats int
	// Lengths also scores random subsets of each test set, with each of these numbers of frames.
	Lengths []int
}

// Comparison is the performance of several heads on the same splits.
type Comparison struct {
	// Data describes the classes and the features. It has no head.
	Data    Info         `json:"-"`
	Sets    int          `json:"sets"`
	Repeats int          `json:"repeats"`
	Heads   []HeadResult `json:"heads"`
	// Splits names each split's training sets. The others were tested.
	Splits [][]string `json:"splits"`
}

// HeadResult holds one head's figures.
type HeadResult struct {
	Head string `json:"head"`
	Accuracies
	// Seconds is the mean time to train on a split.
	Seconds float64 `json:"seconds"`
	// Lengths has an entry for each of [CompareOptions.Lengths].
	Lengths []LengthResult `json:"lengths,omitempty"`
	// Pooled adds up all the splits. Its Sample is that of the first.
	Pooled *Evaluation `json:"-"`
	// Model is the head of the first split.
	Model Head `json:"-"`
}

// LengthResult is the accuracy on subsets of that many frames.
type LengthResult struct {
	Frames int `json:"frames"`
	Accuracies
}

// Accuracies holds the rank-1 accuracy, from 0 to 1, of each split.
type Accuracies struct {
	Mean float64 `json:"mean"`
	// Deviation is the sample standard deviation over the splits, or 0 for one split.
	Deviation float64   `json:"deviation"`
	BySplit   []float64 `json:"accuracies"`
}

func (a *Accuracies) addSplit(accuracy float64) {
	a.BySplit = append(a.BySplit, accuracy)
	a.Mean = accuracy
	if len(a.BySplit) > 1 {
		a.Mean, a.Deviation = stat.MeanStdDev(a.BySplit, nil)
	}
}

// Compare trains and tests heads on repeated random splits of labeled data. Splits go by set, and by group where
// there are groups. Every head gets the same splits and the same features, which are extracted once. It warns of
// sets that it cannot use, and leaves them out.
func (p *Pipeline) Compare(ctx context.Context, path string, options CompareOptions) (*Comparison, error) {
	if err := options.validateSplits(); err != nil {
		return nil, err
	}
	options.Repeats = cmp.Or(options.Repeats, DefaultRepeats)
	specs, err := lookupDistinctHeads(options.Heads)
	if err != nil {
		return nil, err
	}
	// The head with the strictest requirements decides what is extracted.
	strictest, _ := head.LookupSpec(DefaultHead)
	if i := slices.IndexFunc(specs, func(spec head.Spec) bool { return spec.NeedsPixels }); i >= 0 {
		strictest = specs[i]
		options.Backbone = cmp.Or(options.Backbone, PixelsBackbone)
	}
	for _, spec := range append(slices.Clip(specs), strictest) {
		if err := options.validateForHead(spec); err != nil {
			return nil, err
		}
	}

	info, data, err := p.readTrainingData(ctx, path, strictest, options.TrainOptions)
	if err != nil {
		return nil, err
	}
	info.Width = len(data.sets[0].Frames[0])
	if len(specs) == 0 {
		specs = listSuitableHeads(info.Extraction)
	}
	comparison, err := newCrossValidation(p, info, data, specs, options).runSplits(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.reportStageTimes()
	return comparison, nil
}

func (o CompareOptions) validateSplits() error {
	switch {
	case o.Finetune.ChangesBackbone():
		return newOptionError("a comparison extracts its features once, so it cannot fine-tune convolutions: " +
			"use Pipeline.Train and Pipeline.Evaluate")
	case o.TrainSets < 0:
		return newOptionError("CompareOptions.TrainSets is %d: expected a positive count", o.TrainSets)
	case o.Repeats < 0 || o.Repeats > maxRepeats:
		return newOptionError("CompareOptions.Repeats is %d: expected 1 to %d", o.Repeats, maxRepeats)
	case slices.ContainsFunc(o.Lengths, func(length int) bool { return length < 1 }):
		return newOptionError("CompareOptions.Lengths is %v: expected positive counts", o.Lengths)
	}
	return nil
}

func lookupDistinctHeads(names []string) ([]head.Spec, error) {
	var specs []head.Spec
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, newOptionError("the head %s is listed twice", name)
		}
		spec, err := lookupTrainableHead(name)
		if err != nil {
			return nil, err
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

func listSuitableHeads(settings *Extraction) []head.Spec {
	isPixels := settings != nil && settings.Backbone == PixelsBackbone
	return slices.DeleteFunc(head.ListTrainableSpecs(), func(spec head.Spec) bool {
		return spec.NeedsPixels && !isPixels
	})
}
