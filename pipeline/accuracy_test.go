package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// The tests whose names start with TestAccuracy use the default options on public data. `make accuracy` prints their
// figures. Those that log a duration are not parallel.

// newDefaultPipeline returns a pipeline with the default options, and the default backbone's weights.
func newDefaultPipeline(t *testing.T) *pipeline.Pipeline {
	t.Helper()
	requireWeights(t, pipeline.DefaultBackbone)
	return newPipeline(t, pipeline.Options{})
}

func skipInShortMode(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short; `make accuracy` runs it")
	}
}

type dataSplit struct {
	trainPath string
	testPath  string
}

// measureINT8Accuracy returns the rank-1 accuracy of each split in percent, with INT8 in training and prediction.
// Without -short it also checks that INT8, in either or both, costs at most half a point of the FP32 mean.
func measureINT8Accuracy(t *testing.T, name string, splits ...dataSplit) []float64 {
	t.Helper()
	requireWeights(t, pipeline.DefaultBackbone)
	fp32Pipeline := newPipeline(t, pipeline.Options{Precision: features.FP32})
	int8Pipeline := newPipeline(t, pipeline.Options{Precision: features.INT8})

	var int8InBoth, int8InTraining, int8InPrediction, fp32InBoth []float64
	for _, split := range splits {
		measureAccuracy := func(p *pipeline.Pipeline, model *pipeline.Model) float64 {
			return 100 * evaluateModel(t, p, model, split.testPath).Accuracy
		}
		int8Model := trainModel(t, int8Pipeline, split.trainPath, pipeline.TrainOptions{})
		int8InBoth = append(int8InBoth, measureAccuracy(int8Pipeline, int8Model))
		if testing.Short() { // FP32 takes three times as long.
			continue
		}
		fp32Model := trainModel(t, fp32Pipeline, split.trainPath, pipeline.TrainOptions{})
		fp32InBoth = append(fp32InBoth, measureAccuracy(fp32Pipeline, fp32Model))
		int8InPrediction = append(int8InPrediction, measureAccuracy(int8Pipeline, fp32Model))
		int8InTraining = append(int8InTraining, measureAccuracy(fp32Pipeline, int8Model))
	}
	if testing.Short() {
		return int8InBoth
	}

	fp32Mean := stat.Mean(fp32InBoth, nil)
	t.Logf("%s, FP32: %.2f%%", name, fp32Mean)
	accuraciesByStage := map[string][]float64{
		"both":       int8InBoth,
		"prediction": int8InPrediction,
		"training":   int8InTraining,
	}
	for stage, accuracies := range accuraciesByStage {
		mean := stat.Mean(accuracies, nil)
		t.Logf("%s, INT8 in %s: %.2f%%", name, stage, mean)
		assertAtLeast(t, "accuracy in percent with INT8 in "+stage, mean, fp32Mean-0.5)
	}
	return int8InBoth
}

var gridModel sharedModel

// getGRIDModel returns the model of GRID's training clips under the default options.
func getGRIDModel(t *testing.T) *pipeline.Model {
	t.Helper()
	dataPath := testenv.GetDataPath(t, "grid/train")
	requireWeights(t, pipeline.DefaultBackbone)
	return gridModel.trainOnce(t, dataPath, pipeline.TrainOptions{})
}

// gridImpostorDirectory holds the clips of the GRID speakers who are not in the training set.
const gridImpostorDirectory = "strangers"

func TestAccuracyGRID(t *testing.T) {
	t.Parallel()
	dataDirectory := testenv.GetDataPath(t, "grid")
	p := newDefaultPipeline(t)
	model := getGRIDModel(t)
	assertEqual(t, "Extraction.Detect", model.Info().Extraction.Detect, pipeline.DetectFace)

	evaluation := evaluateModel(t, p, model, filepath.Join(dataDirectory, "test"))
	t.Logf("GRID: %d of %d clips correct at rank 1, %d true positives",
		evaluation.Correct, evaluation.Sets, evaluation.TruePositives)
	assertEqual(t, "Evaluation.Sets", evaluation.Sets, 20)
	assertAtLeast(t, "Evaluation.Correct", evaluation.Correct, 19)
	assertAtLeast(t, "Evaluation.TruePositives", evaluation.TruePositives, 14)

	rejectedCount := 0
	for _, prediction := range predictInputs(t, p, model, filepath.Join(dataDirectory, gridImpostorDirectory)) {
		t.Logf("GRID, impostor: %s at %.2f", prediction.Status, prediction.Score)
		if prediction.Status == pipeline.StatusUnknown {
			rejectedCount++
		}
	}
	// The score of s5 is near the threshold: it is rejected in INT8 and accepted in FP32.
	assertAtLeast(t, "rejected impostors of 3", rejectedCount, 2)
}

func TestAccuracyPointing04(t *testing.T) {
	t.Parallel()
	dataDirectory := testenv.GetDataPath(t, "pointing04")
	trainPath := filepath.Join(dataDirectory, "series1")
	p := newDefaultPipeline(t)
	model := trainModel(t, p, trainPath, pipeline.TrainOptions{})
	assertEqual(t, "Extraction.Detect", model.Info().Extraction.Detect, pipeline.DetectFace)

	evaluation := evaluateModel(t, p, model, filepath.Join(dataDirectory, "series2"))
	t.Logf("Pointing'04, whole sets: %d of %d", evaluation.Correct, evaluation.Sets)
	assertEqual(t, "Evaluation.Correct", evaluation.Correct, 8)

	split := dataSplit{trainPath: trainPath, testPath: writeNearFrontalManifest(t, dataDirectory)}
	accuracies := measureINT8Accuracy(t, "Pointing'04, 80 sets of 10 near-frontal photos", split)
	assertAtLeast(t, "accuracy in percent on near-frontal sets", accuracies[0], 95)
}

// writeNearFrontalManifest lists, for each person of Pointing'04's second series, 10 random sets of 10 photos whose
// tilt and pan are at most 30°.
func writeNearFrontalManifest(t *testing.T, dataDirectory string) string {
	t.Helper()
	const setsPerPerson, photosPerSet = 10, 10
	nearFrontalPattern := regexp.MustCompile(`[+-](0|15|30)[+-](0|15|30)\.jpg$`)
	rng := rand.New(rand.NewPCG(0, 0))
	var rows []string
	for _, personDirectory := range globPaths(t, dataDirectory, "series2", "*") {
		var photoPaths []string
		for _, path := range globPaths(t, personDirectory, "*.jpg") {
			if nearFrontalPattern.MatchString(path) {
				photoPaths = append(photoPaths, path)
			}
		}
		for setIndex := range setsPerPerson {
			for _, i := range rng.Perm(len(photoPaths))[:photosPerSet] {
				rows = append(rows, fmt.Sprintf("%s,%s,%d", photoPaths[i], filepath.Base(personDirectory), setIndex))
			}
		}
	}
	return writeManifest(t, rows)
}

// The standard protocol has 10 splits. Their mean varies by a point between draws, so the full test runs it five times.
func TestAccuracyETH80(t *testing.T) {
	t.Parallel()
	const splitsPerProtocol = 10
	dataDirectory := testenv.GetDataPath(t, "eth80")
	splitCount := 5 * splitsPerProtocol
	minAccuracy := 98.0
	if testing.Short() {
		splitCount = splitsPerProtocol
		minAccuracy = 97
	}
	var splits []dataSplit
	for seed := range uint64(splitCount) {
		splits = append(splits, drawETH80Split(t, dataDirectory, seed))
	}

	accuracies := measureINT8Accuracy(t, "ETH-80", splits...)
	mean, deviation := stat.MeanStdDev(accuracies, nil)
	t.Logf("ETH-80, %d splits: %.2f%% ± %.2f", len(accuracies), mean, deviation)
	for protocolAccuracies := range slices.Chunk(accuracies, splitsPerProtocol) {
		t.Logf("ETH-80, %d of those splits: %.2f%%", splitsPerProtocol, stat.Mean(protocolAccuracies, nil))
	}
	assertAtLeast(t, "mean accuracy in percent", mean, minAccuracy)
}

// drawETH80Split assigns five random objects of each category to training, and the other five to testing.
func drawETH80Split(t *testing.T, dataDirectory string, seed uint64) dataSplit {
	t.Helper()
	const trainObjectCount = 5
	rng := rand.New(rand.NewPCG(seed, 0))
	var trainRows, testRows []string
	for _, categoryDirectory := range globPaths(t, dataDirectory, "*") {
		objectDirectories := globPaths(t, categoryDirectory, "*")
		for rank, i := range rng.Perm(len(objectDirectories)) {
			row := objectDirectories[i] + "," + filepath.Base(categoryDirectory)
			if rank < trainObjectCount {
				trainRows = append(trainRows, row)
			} else {
				testRows = append(testRows, row)
			}
		}
	}
	return dataSplit{trainPath: writeManifest(t, trainRows), testPath: writeManifest(t, testRows)}
}

func TestAccuracyETH80OnPixels(t *testing.T) {
	t.Parallel()
	skipInShortMode(t)
	dataDirectory := testenv.GetDataPath(t, "eth80")
	options := pipeline.CompareOptions{Heads: []string{"log", "vote"}, Backbone: pipeline.PixelsBackbone}
	comparison, err := newPipeline(t, pipeline.Options{}).Compare(t.Context(), dataDirectory, options)
	testenv.RequireNoError(t, err)

	logAccuracy := 100 * comparison.Heads[0].Mean
	voteAccuracy := 100 * comparison.Heads[1].Mean
	t.Logf("ETH-80 on gray pixels, 10 splits: log %.1f%%, vote %.1f%%", logAccuracy, voteAccuracy)
	assertAtLeast(t, "accuracy in percent of the log head", logAccuracy, 90)
	assertAtLeast(t, "accuracy gain in points of log over vote", logAccuracy-voteAccuracy, 2)
}
