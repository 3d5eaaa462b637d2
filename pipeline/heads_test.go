package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// TestEveryHeadConforms is the conformance suite of the head registry.
func TestEveryHeadConforms(t *testing.T) {
	t.Parallel()
	const classCount = 3
	dataPath := writeStripes(t, stripeData{classCount: classCount, setsPerClass: 4, framesPerSet: 6})
	singleThreaded := newPipeline(t, pipeline.Options{Threads: 1})
	multiThreaded := newPipeline(t, pipeline.Options{Threads: 3})

	for _, name := range pipeline.ListHeads() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := pipeline.TrainOptions{Head: name, Seed: 7}
			model := trainModel(t, multiThreaded, dataPath, options)
			if !bytes.Equal(encodeModel(t, model), encodeModel(t, trainModel(t, singleThreaded, dataPath, options))) {
				t.Error("the model files for 1 and 3 threads differ")
			}
			assertEqual(t, "HeldOut.Sets", model.Info().HeldOut.Sets, classCount)
			assertEqual(t, "HeldOut.Correct", model.Info().HeldOut.Correct, classCount)

			assertScoresSetsOfAnyLength(t, model.Head(), saveAndReload(t, model).Head())
			assertRefusesInvalidSets(t, model.Head())
			assertRefusesTruncatedEncoding(t, saveAndReload(t, model).Head())
			assertLearnsFromOneImagePerClass(t, singleThreaded, options)

			oneClassPath := writeStripes(t, stripeData{classCount: 1, setsPerClass: 3, framesPerSet: 3})
			_, err := singleThreaded.Train(t.Context(), oneClassPath, options)
			testenv.AssertErrorContains(t, err, "only one class")

			canceledContext, cancel := context.WithCancel(t.Context())
			cancel()
			if _, err := singleThreaded.Train(canceledContext, dataPath, options); !errors.Is(err, context.Canceled) {
				t.Errorf("error with a canceled context = %v, expected %v", err, context.Canceled)
			}
		})
	}
}

// assertScoresSetsOfAnyLength checks that the scores are a probability distribution whose mode is the true class,
// and that loadedHead gives the same.
func assertScoresSetsOfAnyLength(t *testing.T, head, loadedHead pipeline.Head) {
	t.Helper()
	rng := rand.New(rand.NewPCG(2, 2))
	for _, frameCount := range []int{1, 2, 7, 200} {
		for class := range head.Classes() {
			frames := generateStripes(class, frameCount, rng)
			scores, err := head.Scores(frames)
			testenv.RequireNoError(t, err)
			isDistribution := floats.Min(scores) >= 0 && math.Abs(floats.Sum(scores)-1) <= 1e-9
			if !isDistribution || floats.MaxIdx(scores) != class {
				t.Errorf("scores of %d frames = %v, expected a distribution with its maximum at index %d",
					frameCount, scores, class)
			}

			loadedScores, err := loadedHead.Scores(frames)
			testenv.RequireNoError(t, err)
			if !slices.Equal(loadedScores, scores) {
				t.Errorf("scores of the loaded head = %v, expected %v", loadedScores, scores)
			}
		}
	}
}

func assertRefusesInvalidSets(t *testing.T, head pipeline.Head) {
	t.Helper()
	framesWithNaN := generateStripes(0, 2, rand.New(rand.NewPCG(3, 3)))
	framesWithNaN[1][5] = float32(math.NaN())
	for description, frames := range map[string]mat.Matrix{
		"a nil matrix":        nil,
		"no rows":             nn.Rows{},
		"a NaN":               framesWithNaN,
		"all-zero rows":       mat.NewDense(2, head.Width(), nil),
		"a row of two values": nn.Rows{{1, 2}},
	} {
		if scores, err := head.Scores(frames); err == nil {
			t.Errorf("scores of %s = %v, expected an error", description, scores)
		}
	}
}

// assertRefusesTruncatedEncoding may leave head unusable.
func assertRefusesTruncatedEncoding(t *testing.T, head pipeline.Head) {
	t.Helper()
	content, err := head.MarshalBinary()
	testenv.RequireNoError(t, err)
	if err := head.UnmarshalBinary(content[:len(content)/2]); err == nil {
		t.Error("UnmarshalBinary accepted the first half of an encoding, expected an error")
	}
}

func assertLearnsFromOneImagePerClass(t *testing.T, p *pipeline.Pipeline, options pipeline.TrainOptions) {
	t.Helper()
	dataPath := writeStripes(t, stripeData{classCount: 3, setsPerClass: 1, framesPerSet: 1})
	model := trainModel(t, p, dataPath, options)
	for class, prediction := range predictInputs(t, p, model, dataPath) {
		if prediction.Label != fmt.Sprint(class) {
			t.Errorf("label of the only training image of class %d = %q with error %v",
				class, prediction.Label, prediction.Err)
		}
	}
}

func TestTrainRefusesInvalidOptions(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	dataPath := writeStripes(t, stripeData{classCount: 2, setsPerClass: 2, framesPerSet: 2})
	for expectedMessage, options := range map[string]pipeline.TrainOptions{
		"does not use TrainOptions.BatchSize": {Head: "msm", BatchSize: 4},
		"does not use TrainOptions.Anchors":   {Head: "karcher", Anchors: 3},
		"does not use TrainOptions.Filters":   {Filters: []int{4}},
		"one value for each":                  {Head: "conv-log", Filters: []int{4}, Pooling: []int{2, 2}},
		"empty feature map":                   {Head: "conv-log", Pooling: []int{4, 2, 2}},
		"holds no images":                     {Finetune: pipeline.FinetuneAll},
		"pixels cannot be fine-tuned":         {Head: "conv-log", Finetune: pipeline.FinetuneAll},
	} {
		_, err := p.Train(t.Context(), dataPath, options)
		testenv.AssertErrorContains(t, err, expectedMessage)
	}
}
