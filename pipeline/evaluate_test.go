package pipeline_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

func TestEvaluateCountsFalseRejectionsAndFalsePositives(t *testing.T) {
	t.Parallel()
	const genuineCount, impostorCount = 15, 20
	p := newPipeline(t, pipeline.Options{})
	trainPath := writeClusters(t, clusterData{setsPerClass: 3, classes: []int{0, 1, 2, 3, 4, 5}})
	testPath := writeClusters(t, clusterData{seed: 1, setsPerClass: 5, classes: []int{0, 1, 2, 10, 11, 12, 13}})
	model := trainModel(t, p, trainPath, pipeline.TrainOptions{})

	for _, testCase := range []struct {
		name            string
		threshold       float64
		falseRejections int
		falsePositives  int
	}{
		{name: "default threshold"},
		{name: "no threshold", threshold: pipeline.NoThreshold, falsePositives: impostorCount},
		{name: "threshold 1", threshold: 1, falseRejections: genuineCount},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			options := pipeline.PredictOptions{Threshold: testCase.threshold}
			evaluation, err := p.Evaluate(t.Context(), model, testPath, options)
			testenv.RequireNoError(t, err)
			assertEqual(t, "Accuracy", evaluation.Accuracy, 1)
			assertEqual(t, "Impostors", evaluation.Impostors, impostorCount)
			assertEqual(t, "FalseRejections", evaluation.FalseRejections, testCase.falseRejections)
			assertEqual(t, "FalsePositives", evaluation.FalsePositives, testCase.falsePositives)
			rejectedCount := testCase.falseRejections + impostorCount - testCase.falsePositives
			assertEqual(t, "Rejected", evaluation.Rejected, float64(rejectedCount)/(genuineCount+impostorCount))
		})
	}
}

func TestEvaluateCountsUnusableAndMislabeledSets(t *testing.T) {
	t.Parallel()
	data := writeClipsWithUnusableVideos(t)
	blondClip := testenv.ReadFile(t, filepath.Join(data.directory, "blond", "0.mp4"))
	testenv.WriteFile(t, filepath.Join(data.directory, "Black", "mislabeled.mp4"), blondClip)
	testenv.WriteFile(t, filepath.Join(data.directory, "impostor", "a.mp4"), blondClip)

	evaluation := evaluateModel(t, newPipeline(t, pipeline.Options{}), getPixelsModel(t), data.directory)
	assertEqual(t, "Sets", evaluation.Sets, 7)
	assertEqual(t, "Impostors", evaluation.Impostors, 1)
	assertEqual(t, "Accuracy", evaluation.Accuracy, 0.5)
	assertEqual(t, "NoFace", evaluation.NoFace, 1)
	assertEqual(t, "Errors", evaluation.Errors, 1)
	assertEqual(t, "FalsePositives", evaluation.FalsePositives, 1)
	assertEqual(t, "len(Mistakes)", len(evaluation.Mistakes), 4)

	expectedClasses := []pipeline.ClassResult{
		{Label: "black", Sets: 2, Predicted: 1, Correct: 1, Recall: 0.5, Precision: 1},
		{Label: "blond", Sets: 1, Predicted: 2, Correct: 1, Recall: 1, Precision: 0.5},
		{Label: "red", Sets: 3, Predicted: 1, Correct: 1, Recall: 1.0 / 3, Precision: 1},
	}
	if !slices.Equal(evaluation.Classes, expectedClasses) {
		t.Errorf("Classes = %+v, expected %+v", evaluation.Classes, expectedClasses)
	}
	expectedConfusions := []pipeline.Confusion{{Label: "black", Predicted: "blond", Sets: 1}}
	if !slices.Equal(evaluation.Confusions, expectedConfusions) {
		t.Errorf("Confusions = %+v, expected %+v", evaluation.Confusions, expectedConfusions)
	}
}
