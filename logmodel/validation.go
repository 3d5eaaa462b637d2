package logmodel

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// validationSubsetCount is the number of random subsets of the held-out sets that are also scored.
// They reduce the variance of the loss when few sets are held out.
const validationSubsetCount = 128

// validator evaluates the model of a trainer on held-out data.
type validator struct {
	trainer *trainer
	// examples has counts.Sets held-out sets, followed by random subsets of them. All have passed the frame layer.
	examples []example
	counts   HeldOut
	// flags has one flag per example. It is nil before the first evaluation.
	flags []subspaceFlag
}

// validationResult is the evaluation of a model after one epoch.
type validationResult struct {
	// loss is the mean cross-entropy over all examples, without the frame classifier.
	loss    float64
	heldOut HeldOut
	// scores has the class probabilities of each example, and classes has its true class.
	scores  [][]float64
	classes []int
}

func newValidator(trainer *trainer, split datasetSplit) *validator {
	examples, counts := split.sampleHeldOutSets()
	for i := range examples {
		examples[i].frames = trainer.frameLayer.extractFeatures(examples[i].frames)
	}
	if !trainer.settings.WholeSets {
		rng := newRNG(trainer.settings.Seed, validationStream)
		for i := range validationSubsetCount {
			examples = append(examples, trainer.sampleSubset(examples[i%counts.Sets], rng))
		}
	}
	return &validator{trainer: trainer, examples: examples, counts: counts}
}

// evaluateModel scores all examples with the trainer's current weights.
// The result lacks the frame classifier's scores and heldOut.Correct, which finalizeResult adds.
func (v *validator) evaluateModel() (validationResult, error) {
	endStage := v.trainer.settings.StartStage("validation")
	defer endStage()

	model := v.trainer.buildModel()
	// The flags change between epochs only if convolutions are trained.
	if v.flags == nil || model.convolutions != nil {
		flags, err := v.trainer.computeFlags(v.examples, model.convolutions)
		if err != nil {
			return validationResult{}, err
		}
		v.flags = flags
	}

	result := validationResult{heldOut: v.counts}
	for batch := range slices.Chunk(v.flags, model.settings.BatchSize) {
		batchScores, err := model.scoreFlags(batch)
		if err != nil {
			return validationResult{}, err
		}
		result.scores = append(result.scores, batchScores...)
	}
	for i, set := range v.examples {
		result.classes = append(result.classes, set.class)
		result.loss -= math.Log(result.scores[i][set.class])
	}
	result.loss /= float64(len(v.examples))
	return result, nil
}

// finalizeResult blends the frame classifier's scores into result.scores, in place, and counts the held-out sets
// that are classified correctly. The frame classifier is frozen, so result can be from any epoch.
func (v *validator) finalizeResult(result validationResult) validationResult {
	model := v.trainer.buildModel()
	for i, scores := range result.scores {
		model.blendFrameScores(scores, v.flags[i].features)
		isWholeSet := i < v.counts.Sets
		if isWholeSet && floats.MaxIdx(scores) == result.classes[i] {
			result.heldOut.Correct++
		}
	}
	return result
}
