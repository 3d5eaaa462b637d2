package pipeline_test

import (
	"cmp"
	"fmt"
	"image"
	"image/color"
	"path/filepath"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// newCalibrationTestOptions is for tests that inspect only the model's extraction settings. It trains the fastest head.
func newCalibrationTestOptions(detection pipeline.Detection) pipeline.TrainOptions {
	options := pipeline.TrainOptions{
		FeatureOptions: newSmallResNetOptions().FeatureOptions,
		Head:           "msm",
		Variants:       pipeline.NoVariants,
	}
	options.Detect = detection
	return options
}

func TestModelRunsAtEveryPrecision(t *testing.T) {
	requireWeights(t, smallBackbone)
	useEmptyCache(t) // The three pipelines share it.
	pipelines := map[features.Precision]*pipeline.Pipeline{}
	for _, precision := range []features.Precision{features.FP32, features.FP16, features.INT8} {
		pipelines[precision] = newPipeline(t, pipeline.Options{Precision: precision})
	}

	for trainingPrecision, trainingPipeline := range pipelines {
		t.Run("trained in "+string(trainingPrecision), func(t *testing.T) {
			model := saveAndReload(t, trainModel(t, trainingPipeline, trainDirectory, newSmallResNetOptions()))
			storedPrecision := cmp.Or(model.Info().Extraction.Precision, features.FP32)
			assertEqual(t, "Extraction.Precision", storedPrecision, trainingPrecision)

			// Equal scores would mean that one precision's cache entry was used for another.
			precisionsByScore := map[float64]features.Precision{}
			for precision, p := range pipelines {
				t.Run("run in "+string(precision), func(t *testing.T) { assertTestClipsAreCorrect(t, p, model) })
				score := predictInputs(t, p, model, filepath.Join(testDirectory, "red"))[0].Score
				if otherPrecision, exists := precisionsByScore[score]; exists {
					t.Errorf("score = %v in both %s and %s, expected a difference", score, precision, otherPrecision)
				}
				precisionsByScore[score] = precision
			}
		})
	}

	// A pipeline that ran a model in the precision of its training would have loaded a second network.
	for precision, p := range pipelines {
		assertEqual(t, "NetworkLoads in "+string(precision), p.ReadCounters().NetworkLoads, 1)
	}
}

func TestAddingClipsKeepsCalibrationAndCachedFeatures(t *testing.T) {
	requireWeights(t, smallBackbone)
	useEmptyCache(t)
	p := newPipeline(t, pipeline.Options{Precision: features.INT8})
	dataDirectory := copyTrainingClips(t)
	options := newCalibrationTestOptions(pipeline.DetectFace)
	firstCalibration := trainModel(t, p, dataDirectory, options).Info().Extraction.Calibration
	assertEqual(t, "calibrations in the first training", p.ReadCounters().Calibrations, 1)

	// With the fourth new clip, the first three are a minority, so their ranges are evaluated again.
	for i, expectedCalibrationCount := range []int{0, 0, 0, 1} {
		clipPath := filepath.Join(dataDirectory, "red", fmt.Sprint("more", i, ".mp4"))
		testenv.RequireNoError(t, portrait.WriteClip(clipPath, 0, 2+i))
		before := p.ReadCounters()
		calibration := trainModel(t, p, dataDirectory, options).Info().Extraction.Calibration
		after := p.ReadCounters()

		prefix := fmt.Sprintf("with %d new clips: ", i+1)
		assertEqual(t, prefix+"Calibration.SHA256", calibration.SHA256, firstCalibration.SHA256)
		assertEqual(t, prefix+"cached sets", after.CachedSets-before.CachedSets, len(clipLabels)+i)
		assertEqual(t, prefix+"decoded sets", after.DecodedSets-before.DecodedSets, 1)
		assertEqual(t, prefix+"calibrations", after.Calibrations-before.Calibrations, expectedCalibrationCount)
	}
}

func TestAutoPrecisionKeepsFP32IfINT8ErrorExceedsClassDifferences(t *testing.T) {
	t.Parallel()
	requireWeights(t, smallBackbone)
	dataDirectory := t.TempDir()
	pose := portrait.Pose{Person: portrait.NewPerson(0), Face: newSquare(20, 20, 50)}
	scene := portrait.DrawScene(image.Pt(96, 96), 0, pose)
	patch := imaging.New(2, 2, color.Black)
	for i := range 6 { // The classes differ only in the position of a 2×2 patch of 10% opacity.
		class := i % 2
		patched := imaging.Overlay(scene, patch, image.Pt(4+80*class, 4+i), 0.1)
		writeImage(t, filepath.Join(dataDirectory, fmt.Sprint(class), fmt.Sprint(i, ".png")), patched)
	}

	p := newPipeline(t, pipeline.Options{})
	settings := trainModel(t, p, dataDirectory, newCalibrationTestOptions(pipeline.DetectNone)).Info().Extraction
	assertEqual(t, "Extraction.Precision", settings.Precision, "")
	if settings.Calibration.IsAccurate() {
		t.Errorf("the calibration is accurate with error %v and spread %v, expected inaccurate",
			settings.Calibration.Error, settings.Calibration.Spread)
	}
}

func TestAutoPrecisionSelectsINT8IfCPUHasInstructions(t *testing.T) {
	t.Parallel()
	settings := getSmallResNetModel(t).Info().Extraction
	if (settings.Precision == features.INT8) != features.HasINT8Instructions() {
		t.Errorf("Extraction.Precision = %q with calibration error %v, but HasINT8Instructions = %v",
			settings.Precision, settings.Calibration.Error, features.HasINT8Instructions())
	}
}
