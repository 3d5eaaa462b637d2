package logmodel

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// trainingCase is the arguments of one Train call.
type trainingCase struct {
	sets     []Set
	settings Settings
}

func TestModelIsAccurateAndScoresIdenticallyAfterReload(t *testing.T) {
	hiddenLayerSettings := reduceTrainingCost(Settings{Hidden: []int{32, 16}, Anchors: 7})
	imbalancedSets := append(generateSets(4, 1, 3), generateSet(0, 1000, newRNG(4, 0)))
	for name, testCase := range map[string]trainingCase{
		"one set per class":   {generateSets(5, 1, 20), Settings{}},
		"one frame per class": {generateSets(5, 1, 1), reduceTrainingCost(Settings{})},
		"imbalanced classes":  {imbalancedSets, reduceTrainingCost(Settings{})},
		"hidden layers":       {generateSets(5, 4, 10), hiddenLayerSettings},
		"no frame layer":      {generateSets(5, 4, 10), Settings{NoFrameLayer: true}},
		"plain PCA":           {generateSets(5, 4, 10), Settings{NoFrameLayer: true, PlainPCA: true, Dim: 2}},
		"sampled softmax":     {generateSets(150, 1, 8), Settings{FrameWidth: 64, Epochs: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			model := must(Train(t.Context(), testCase.sets, testCase.settings))
			checkPredictions(t, model, reloadModel(t, model))
		})
	}
}

// checkPredictions checks the accuracy of model on new sets of several lengths, and that loaded has the same scores.
func checkPredictions(t *testing.T, model, loaded *Model) {
	t.Helper()
	const probeCount, minCorrectCount = 300, 276 // 92%
	frameCounts := []int{1, 4, 50}
	rng := newRNG(5, 0)
	correctCount := 0
	for i := range probeCount {
		class := i / len(frameCounts) % model.Classes()
		probe := generateSet(class, frameCounts[i%len(frameCounts)], rng)
		scores := must(model.Scores(probe.Frames))
		if loadedScores := must(loaded.Scores(probe.Frames)); !slices.Equal(loadedScores, scores) {
			t.Fatalf("scores after reloading = %v, expected %v", loadedScores, scores)
		}
		if sum := floats.Sum(scores); math.Abs(sum-1) > 1e-9 {
			t.Fatalf("sum of scores = %v, expected 1", sum)
		}
		if floats.MaxIdx(scores) == class {
			correctCount++
		}
	}
	if correctCount < minCorrectCount {
		t.Errorf("%d of %d probes are correct, expected at least %d", correctCount, probeCount, minCorrectCount)
	}
}

func TestModelDependsOnSeedButNotOnThreadCount(t *testing.T) {
	trainAndEncode := func(seed uint64, threads int) []byte {
		settings := reduceTrainingCost(Settings{Seed: seed, Threads: threads, Hidden: []int{8}})
		model := must(Train(t.Context(), generateSets(3, 3, 8), settings))
		model.settings.Seed = 0 // The stored seed alone must not make the encodings differ.
		return must(model.MarshalBinary())
	}
	reference := trainAndEncode(1, 1)
	if !bytes.Equal(trainAndEncode(1, 3), reference) {
		t.Error("the models for 1 and 3 threads differ, expected identical bytes")
	}
	if bytes.Equal(trainAndEncode(2, 1), reference) {
		t.Error("the models for seeds 1 and 2 are identical, expected different bytes")
	}
}

func TestRandomLabelsGiveChanceAccuracyAndStopEarly(t *testing.T) {
	// Every set has a different distribution, unrelated to its label, so only data leakage could exceed chance.
	sets := generateSets(120, 1, 6)
	for i := range sets {
		sets[i].Class = i % 3
	}
	model := must(Train(t.Context(), sets, Settings{FrameWidth: 64}))
	report := model.Report()
	if heldOut := report.HeldOut; heldOut.Sets != 30 || heldOut.TailSets != 0 || heldOut.Correct > 18 {
		t.Errorf("HeldOut = %+v, expected 30 sets, no tail sets and at most 18 correct", heldOut)
	}
	if epochCount := len(report.Validation); epochCount >= model.Settings().Epochs {
		t.Errorf("the validation run has %d epochs, expected fewer than %d", epochCount, model.Settings().Epochs)
	}
	if expected := len(report.Validation) - maxEpochsWithoutImprovement; len(report.History) != expected {
		t.Errorf("the final run has %d epochs, expected %d", len(report.History), expected)
	}
	firstLoss := report.History[0].Loss
	lastLoss := report.History[len(report.History)-1].Loss
	if lastLoss >= firstLoss {
		t.Errorf("last training loss = %v, expected less than the first, %v", lastLoss, firstLoss)
	}
}

func TestEncodedSizeIsLinearInClassCount(t *testing.T) {
	measureSize := func(classCount int) float64 {
		model := must(Train(t.Context(), generateSets(classCount, 1, 1), Settings{FrameWidth: 16, Epochs: 1}))
		return float64(len(must(model.MarshalBinary())))
	}
	if ratio := measureSize(300) / measureSize(30); ratio > 10 {
		t.Errorf("size ratio of 300 to 30 classes = %.1f, expected at most 10", ratio)
	}
}

func TestIdenticalClassesGiveNearlyUniformScores(t *testing.T) {
	frame := mat.NewDense(1, 3, []float64{1, 2, 3})
	sets := []Set{{Frames: frame, Class: 0}, {Frames: frame, Class: 1}}
	for _, settings := range []Settings{reduceTrainingCost(Settings{}), {NoFrameLayer: true}} {
		model := must(Train(t.Context(), sets, settings))
		scores := must(model.Scores(frame))
		if !(math.Abs(scores[0]-0.5) < 0.2) {
			t.Errorf("NoFrameLayer %t: scores = %v, expected 0.5 ± 0.2 each", settings.NoFrameLayer, scores)
		}
	}
}

func newFrameWithNaN() *mat.Dense {
	frame := mat.NewDense(1, testFeatureDim, nil)
	frame.Set(0, 3, math.NaN())
	return frame
}

func TestTrainRejectsInvalidInput(t *testing.T) {
	validSets := generateSets(2, 1, 4)
	appendSet := func(frames mat.Matrix) []Set {
		return append(slices.Clone(validSets), Set{Frames: frames})
	}
	for expectedMessage, testCase := range map[string]trainingCase{
		"two classes, not 0":                 {},
		"two classes, not 1":                 {sets: validSets[:1]},
		"class 0 has no set":                 {sets: []Set{validSets[1], validSets[1]}},
		"set 2: frame 0 contains NaN":        {sets: appendSet(newFrameWithNaN())},
		"all zero":                           {sets: appendSet(mat.NewDense(2, testFeatureDim, nil))},
		"no frames":                          {sets: appendSet(nil)},
		"set 2 has 5 features":               {sets: appendSet(newGaussianMatrix(1, 5, newRNG(0, 0)))},
		"less than the feature dimension 24": {validSets, Settings{NoFrameLayer: true, Dim: testFeatureDim}},
		"too large":                          {validSets, Settings{Anchors: 1 << 40}},
		"widths of at least 1":               {validSets, Settings{Hidden: []int{0}}},
	} {
		_, err := Train(t.Context(), testCase.sets, testCase.settings)
		assertErrorContains(t, err, expectedMessage)
	}
}

func TestValidateNamesInvalidFieldAndValue(t *testing.T) {
	for expectedMessage, settings := range map[string]Settings{
		"Settings.Dim -1":                 {Dim: -1},
		"Settings.Anchors -1":             {Anchors: -1},
		"Settings.Anchors 2":              {Anchors: 2, Start: Karcher},
		"Settings.FrameWidth 65537":       {FrameWidth: maxFrameWidth + 1},
		"Settings.Epochs -1":              {Epochs: -1},
		"Settings.BatchSize 65537":        {BatchSize: maxBatchSize + 1},
		"Settings.BatchSize 1":            {BatchSize: 1, Hidden: []int{4}},
		"Settings.Hidden [4 0]":           {Hidden: []int{4, 0}},
		"Settings.Cutoff 1":               {Cutoff: 1},
		"Settings.EigenvalueExponent 1.5": {EigenvalueExponent: 1.5},
		"Settings.LearningRate NaN":       {LearningRate: math.NaN()},
		"Settings.AnchorRate 101":         {AnchorRate: 101},
		`Settings.Start "pca"`:            {Start: "pca"},
		`Settings.Normalize "max"`:        {Normalize: "max"},
		"Convolutions.Filters []":         {Convolutions: &Convolutions{Filters: []int{}}},
		"Convolutions.Filters [257]":      {Convolutions: &Convolutions{Filters: []int{257}}},
		"Convolutions.Pooling [2]":        {Convolutions: &Convolutions{Pooling: []int{2}}},
		"Convolutions.Pooling [2 1 0]":    {Convolutions: &Convolutions{Pooling: []int{2, 1, 0}}},
	} {
		assertErrorContains(t, settings.Validate(), "invalid "+expectedMessage+":")
	}
}

func TestScoresRejectsInvalidFrames(t *testing.T) {
	model := must(Train(t.Context(), generateSets(2, 1, 4), reduceTrainingCost(Settings{})))
	for name, frames := range map[string]mat.Matrix{
		"nil matrix":   nil,
		"empty matrix": &mat.Dense{},
		"NaN":          newFrameWithNaN(),
		"wrong width":  newGaussianMatrix(1, 5, newRNG(0, 0)),
	} {
		if scores, err := model.Scores(frames); err == nil {
			t.Errorf("%s: scores = %v, expected an error", name, scores)
		}
	}
}

func TestTrainStopsWhenContextIsCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelAfterFirstEpoch := func(done, _ int) {
		if done > 0 {
			cancel()
		}
	}
	_, err := Train(ctx, generateSets(2, 1, 8), reduceTrainingCost(Settings{Progress: cancelAfterFirstEpoch}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, expected %v", err, context.Canceled)
	}
}
