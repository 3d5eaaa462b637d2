package pipeline_test

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/setspan/setspan/pipeline"
)

func TestConcurrentPredictCallsDoNotMixResults(t *testing.T) {
	t.Parallel()
	model := getPixelsModel(t)
	p := newPipeline(t, pipeline.Options{NoCache: true})
	options := pipeline.PredictOptions{Threshold: pipeline.NoThreshold}
	var callers sync.WaitGroup
	for _, label := range slices.Repeat(clipLabels, 3) {
		inputs := []string{filepath.Join(testDirectory, label)}
		callers.Go(func() {
			for prediction, err := range p.Predict(t.Context(), model, inputs, options) {
				if err != nil || prediction.Label != label {
					t.Errorf("label = %q with error %v, expected %q", prediction.Label, err, label)
				}
			}
		})
	}
	callers.Wait()
}

func TestPredictContinuesAfterUnusableInputs(t *testing.T) {
	t.Parallel()
	data := writeClipsWithUnusableVideos(t)
	emptyDirectory := t.TempDir()
	usableInput := filepath.Join(trainDirectory, "red")
	inputs := []string{data.emptyPath, "missing.mp4", data.noFacePath, emptyDirectory, usableInput}

	var statuses []pipeline.Status
	for _, prediction := range predictInputs(t, newPipeline(t, pipeline.Options{}), getPixelsModel(t), inputs...) {
		statuses = append(statuses, prediction.Status)
	}
	if expected := []pipeline.Status{"error", "error", "no-face", "error", "ok"}; !slices.Equal(statuses, expected) {
		t.Errorf("statuses = %v, expected %v", statuses, expected)
	}
}
