package pipeline_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline"
)

func TestModelContainsFinetunedBackbone(t *testing.T) {
	t.Parallel()
	requireWeights(t, smallBackbone)
	p := newPipeline(t, pipeline.Options{})
	featureOptions := pipeline.FeatureOptions{Backbone: smallBackbone, Size: 48, Frames: 8}
	pretrainedPath := extractFeatureFile(t, p, testDirectory, pipeline.ExtractOptions{FeatureOptions: featureOptions})
	model := trainModel(t, p, trainDirectory, pipeline.TrainOptions{
		FeatureOptions: featureOptions,
		Head:           "vote",
		Finetune:       pipeline.FinetuneLastStage,
		FinetuneEpochs: 2,
	})

	loaded := saveAndReload(t, model)
	offlinePipeline := newPipeline(t, pipeline.Options{Weights: newOfflineStore(t), NoCache: true})
	expected := predictInputs(t, p, model, testDirectory)
	assertSamePredictions(t, "of the loaded model", predictInputs(t, offlinePipeline, loaded, testDirectory), expected)
	assertTestClipsAreCorrect(t, offlinePipeline, loaded)
	// The convolutions were trained on every frame, so none is held out.
	assertEqual(t, "Info.HeldOut", loaded.Info().HeldOut, logmodel.HeldOut{})
	testenv.AssertErrorContains(t, predictInputs(t, p, loaded, pretrainedPath)[0].Err, "other settings", "fine-tuned")

	// Only a class that was enrolled after fine-tuning can be forgotten.
	_, err := offlinePipeline.Forget(t.Context(), loaded, "red")
	testenv.AssertErrorContains(t, err, "convolutions were trained on that class")
	enrolled := enrollInput(t, offlinePipeline, loaded, "new", filepath.Join(testDirectory, "red"))
	forgetClass(t, offlinePipeline, enrolled, "new")
}

func TestAccuracyFinetuningOnPIE(t *testing.T) {
	t.Parallel()
	skipInShortMode(t)
	lightsOffDirectory := t.TempDir()
	lightsOnDirectory := t.TempDir()
	writePIEImages(t, func(personIndex, imageIndex int) string {
		label := fmt.Sprint(personIndex + 1)
		switch {
		case personIndex < pieFirstTestPerson:
			return ""
		case imageIndex < pieImagesPerPerson/2:
			return filepath.Join(lightsOffDirectory, label)
		}
		return filepath.Join(lightsOnDirectory, label)
	})

	requireWeights(t, smallBackbone)
	p := newPipeline(t, pipeline.Options{})
	options := pipeline.TrainOptions{Backbone: smallBackbone, Size: 64, Detect: pipeline.DetectNone}
	frozenAccuracy := measureImageAccuracy(t, p, trainModel(t, p, lightsOffDirectory, options), lightsOnDirectory)
	options.Finetune = pipeline.FinetuneAll
	tunedAccuracy := measureImageAccuracy(t, p, trainModel(t, p, lightsOffDirectory, options), lightsOnDirectory)
	t.Logf("PIE, lights off to lights on: frozen %.1f%%, fine-tuned %.1f%%", frozenAccuracy, tunedAccuracy)
	assertAtLeast(t, "accuracy in percent after fine-tuning", tunedAccuracy, frozenAccuracy+1)
}
