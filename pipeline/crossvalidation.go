package pipeline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/setspan/setspan/pipeline/internal/evaluation"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/head"
	"github.com/setspan/setspan/pipeline/internal/modelfile"
	"github.com/setspan/setspan/pipeline/internal/openset"
)

// crossValidation builds a [Comparison]. specs, builders and result.Heads have an element for each head.
type crossValidation struct {
	pipeline *Pipeline
	options  CompareOptions
	data     *trainingData
	specs    []head.Spec
	builders []*evaluationBuilder
	result   Comparison
}

func newCrossValidation(
	p *Pipeline, info Info, data *trainingData, specs []head.Spec, options CompareOptions,
) *crossValidation {
	c := &crossValidation{pipeline: p, options: options, data: data, specs: specs}
	c.result = Comparison{Data: info, Sets: len(data.sets), Repeats: options.Repeats}
	for _, spec := range specs {
		result := HeadResult{Head: spec.Name}
		for _, frameCount := range options.Lengths {
			result.Lengths = append(result.Lengths, LengthResult{Frames: frameCount})
		}
		c.result.Heads = append(c.result.Heads, result)
		c.builders = append(c.builders, newEvaluationBuilder(info))
	}
	return c
}

func (c *crossValidation) runSplits(ctx context.Context) (*Comparison, error) {
	splitter, err := evaluation.NewSplitter(c.data.sets, c.result.Data.Classes, c.options.TrainSets)
	if err != nil {
		return nil, err
	}
	if err := c.augmentEachSet(ctx); err != nil {
		return nil, err
	}
	for repeat := range c.options.Repeats {
		isTraining, err := splitter.DrawSplit(rand.New(rand.NewPCG(c.options.Seed, uint64(repeat))))
		if err != nil {
			return nil, err
		}
		if err := c.evaluateSplit(ctx, repeat, isTraining); err != nil {
			return nil, err
		}
	}
	for i, builder := range c.builders {
		c.result.Heads[i].Pooled = builder.buildEvaluation()
	}
	return &c.result, nil
}

// augmentEachSet gives every set the augmented frames that it would get as the only set of its class.
func (c *crossValidation) augmentEachSet(ctx context.Context) error {
	pools := make([][]gallery.FrameIndex, len(c.data.sets))
	for _, index := range slices.Concat(gallery.ListFramesByClass(c.data.sets)...) {
		pools[index.Set] = append(pools[index.Set], index)
	}
	return c.pipeline.augmentFrames(ctx, c.data, pools, c.options.countAugmentedPerClass(c.data.settings))
}

// evaluateSplit trains and tests every head on one split.
func (c *crossValidation) evaluateSplit(ctx context.Context, repeat int, isTraining []bool) error {
	var training []gallery.Set
	var trainingNames []string
	var test trainingData
	for i, source := range c.data.sources {
		if isTraining[i] {
			training = append(training, c.data.sets[i])
			trainingNames = append(trainingNames, source.name)
		} else {
			test.addSet(c.data.sets[i], source)
		}
	}
	evaluation.DistributeAugmented(training)
	c.result.Splits = append(c.result.Splits, trainingNames)

	request := c.pipeline.newTrainingRequest(c.result.Data, training)
	request.Seed = c.options.Seed + uint64(repeat)
	for i, spec := range c.specs {
		request.Options, _ = spec.FilterOptions(c.options.getHeadOptions())
		start := time.Now()
		trained, err := spec.Trainer.Train(ctx, request)
		if err != nil {
			return fmt.Errorf("the head %s: %w", spec.Name, err)
		}
		c.result.Heads[i].Seconds += time.Since(start).Seconds() / float64(c.options.Repeats)
		if repeat == 0 {
			c.result.Heads[i].Model = trained.Head
			c.builders[i].sampledSetCount = len(test.sets)
		}
		c.testHead(i, trained.Head, test, request.Seed)
		c.pipeline.options.Observer.Progress("comparing", repeat*len(c.specs)+i+1, c.options.Repeats*len(c.specs))
	}
	return ctx.Err()
}

func (c *crossValidation) testHead(headIndex int, classifier Head, test trainingData, seed uint64) {
	result := &c.result.Heads[headIndex]
	builder := c.builders[headIndex]
	contents := modelfile.Contents{Head: classifier, OpenSetRule: openset.AcceptAll{}}
	model := &Model{info: c.result.Data, contents: contents}

	previousCorrect := builder.metrics.Rank1Correct
	for _, set := range test.sources {
		builder.addPrediction(set, model.classifySet(set, PredictOptions{}))
	}
	result.addSplit(evaluation.ComputeFraction(builder.metrics.Rank1Correct-previousCorrect, len(test.sets)))

	findTopClass := func(frames [][]float32) int {
		scores, err := model.scoreSet(frames)
		if err != nil {
			return evaluation.NoClass
		}
		return floats.MaxIdx(scores)
	}
	for i, length := range result.Lengths {
		rng := rand.New(rand.NewPCG(seed, uint64(length.Frames)))
		result.Lengths[i].addSplit(evaluation.ComputeSubsetAccuracy(test.sets, length.Frames, rng, findTopClass))
	}
}
