package logmodel

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
)

// HeldOut is the rank-1 result on the held-out sets. All counts are 0 if no set could be held out.
type HeldOut struct {
	// Sets is the number of held-out sets that were scored.
	Sets int `json:"sets"`
	// Correct is the number of those whose true class had the highest score.
	Correct int `json:"correct"`
	// TailSets is the number of those that are the last quarter of a training set's frames.
	// They are correlated with the training frames, so they make the estimate optimistic.
	TailSets int `json:"cut"`
}

// Scorer is a classifier of sets.
type Scorer interface {
	// Scores returns one score per class for a set with one frame per row. The highest score is the prediction.
	Scores(frames mat.Matrix) ([]float64, error)
}

// EstimateHeldOut evaluates any classifier on the validation split that [Train] would use. It calls fit with the
// normalized training partition, and scores the held-out sets. If no set can be held out, it does not call fit.
// It uses only the fields Normalize, Seed and OnValidationScores of settings.
func EstimateHeldOut(sets []Set, settings Settings, fit func([]Set) (Scorer, error)) (HeldOut, error) {
	data, err := newDataset(sets, settings.Normalize)
	if err != nil {
		return HeldOut{}, err
	}
	split := splitDataset(data, newRNG(settings.Seed, splitStream))
	if len(split.heldOut) == 0 {
		return HeldOut{}, nil
	}

	var trainingSets []Set
	for _, set := range split.training.mergeAugmentedFrames().listExamples() {
		trainingSets = append(trainingSets, Set{Frames: nn.Rows(set.frames), Class: set.class})
	}
	scorer, err := fit(trainingSets)
	if err != nil {
		return HeldOut{}, err
	}

	heldOutSets, result := split.sampleHeldOutSets()
	for _, set := range heldOutSets {
		scores, err := scorer.Scores(nn.Rows(set.frames))
		if err != nil {
			return HeldOut{}, err
		}
		if floats.MaxIdx(scores) == set.class {
			result.Correct++
		}
		if settings.OnValidationScores != nil {
			settings.OnValidationScores(scores, set.class)
		}
	}
	return result, nil
}
