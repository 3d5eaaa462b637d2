package pipeline_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline"
)

// newOfflineStore returns an empty store whose downloads fail without opening a connection.
func newOfflineStore(t *testing.T) models.Store {
	return models.Store{Directory: t.TempDir(), Endpoint: "none://"}
}

func TestEmbeddedBackboneNeedsNoWeightsStore(t *testing.T) {
	t.Parallel()
	model := getSmallResNetModel(t)
	onlinePipeline := newPipeline(t, pipeline.Options{})
	embeddedModel, err := onlinePipeline.EmbedBackbone(t.Context(), model)
	testenv.RequireNoError(t, err)

	store := newOfflineStore(t)
	offlinePipeline := newPipeline(t, pipeline.Options{Weights: store, NoCache: true})
	err = offlinePipeline.Warm(t.Context(), model)
	testenv.AssertErrorContains(t, err, "resnet18.a1_in1k.safetensors", model.Info().Extraction.SHA256, store.Directory)

	input := filepath.Join(testDirectory, "red")
	expected := predictInputs(t, onlinePipeline, model, input)[0].Top
	actual := predictInputs(t, offlinePipeline, saveAndReload(t, embeddedModel), input)[0].Top
	if !slices.Equal(actual, expected) {
		t.Errorf("Prediction.Top with the embedded backbone = %v, expected %v", actual, expected)
	}
}

func TestGPUPredictsSameLabelsAsCPU(t *testing.T) {
	device := features.Device(testenv.GetGPUDevice(t))
	requireWeights(t, pipeline.DefaultBackbone)
	pipelines := map[string]*pipeline.Pipeline{
		"CPU": newPipeline(t, pipeline.Options{NoCache: true, Device: features.CPU, Precision: features.INT8}),
		"GPU": newPipeline(t, pipeline.Options{NoCache: true, Device: device}),
	}
	for trainingDevice, trainingPipeline := range pipelines {
		model := saveAndReload(t, trainModel(t, trainingPipeline, trainDirectory, pipeline.TrainOptions{}))
		for predictionDevice, p := range pipelines {
			t.Run(fmt.Sprintf("trained on %s, run on %s", trainingDevice, predictionDevice), func(t *testing.T) {
				assertTestClipsAreCorrect(t, p, model)
			})
		}
	}
}
