package pipeline_test

import (
	"math"
	"path/filepath"
	"sync"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

const smallBackbone = "resnet18"

// newPipeline returns a pipeline that is closed at the end of the test. It shares its feature cache with the other
// tests, unless the test has called [useEmptyCache].
func newPipeline(t testing.TB, options pipeline.Options) *pipeline.Pipeline {
	p := pipeline.New(options)
	t.Cleanup(func() { testenv.RequireNoError(t, p.Close()) })
	return p
}

// useEmptyCache gives the pipelines that the test creates from now on a new feature cache. It rules out t.Parallel.
func useEmptyCache(t testing.TB) {
	t.Setenv("SETSPAN_CACHE", t.TempDir())
}

// weightsMutex prevents parallel tests from each downloading the same weights.
var weightsMutex sync.Mutex

// requireWeights puts the weights of backbone in the default store, or ends the test as [testenv.LoadWeights] does.
func requireWeights(t testing.TB, backbone string) {
	t.Helper()
	weightsMutex.Lock()
	defer weightsMutex.Unlock()
	testenv.LoadWeights(t, backbone)
}

func newPixelsOptions() pipeline.TrainOptions {
	return pipeline.TrainOptions{Backbone: pipeline.PixelsBackbone, Epochs: 5}
}

func newSmallResNetOptions() pipeline.TrainOptions {
	return pipeline.TrainOptions{Backbone: smallBackbone, Size: 96, Frames: 8, Epochs: 5}
}

// sharedModel is a model that is trained by the first test that needs it. A [pipeline.Model] is immutable.
type sharedModel struct {
	mutex sync.Mutex
	model *pipeline.Model
}

var (
	pixelsModel      sharedModel
	smallResNetModel sharedModel
)

func (s *sharedModel) trainOnce(t *testing.T, dataPath string, options pipeline.TrainOptions) *pipeline.Model {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.model == nil {
		s.model = trainModel(t, newPipeline(t, pipeline.Options{}), dataPath, options)
	}
	return s.model
}

// getPixelsModel returns the model of trainDirectory under [newPixelsOptions].
func getPixelsModel(t *testing.T) *pipeline.Model {
	t.Helper()
	return pixelsModel.trainOnce(t, trainDirectory, newPixelsOptions())
}

// getSmallResNetModel returns the model of trainDirectory under [newSmallResNetOptions].
func getSmallResNetModel(t *testing.T) *pipeline.Model {
	t.Helper()
	requireWeights(t, smallBackbone)
	return smallResNetModel.trainOnce(t, trainDirectory, newSmallResNetOptions())
}

func trainModel(t *testing.T, p *pipeline.Pipeline, dataPath string, options pipeline.TrainOptions) *pipeline.Model {
	t.Helper()
	model, err := p.Train(t.Context(), dataPath, options)
	testenv.RequireNoError(t, err)
	return model
}

func predictInputs(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, inputs ...string) []pipeline.Prediction {
	t.Helper()
	var predictions []pipeline.Prediction
	for prediction, err := range p.Predict(t.Context(), model, inputs, pipeline.PredictOptions{}) {
		testenv.RequireNoError(t, err)
		predictions = append(predictions, prediction)
	}
	return predictions
}

func evaluateModel(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, dataPath string) *pipeline.Evaluation {
	t.Helper()
	evaluation, err := p.Evaluate(t.Context(), model, dataPath, pipeline.PredictOptions{})
	testenv.RequireNoError(t, err)
	return evaluation
}

// measureImageAccuracy returns the rank-1 accuracy in percent, with each image or row as a set.
func measureImageAccuracy(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, dataPath string) float64 {
	t.Helper()
	evaluation, err := p.Evaluate(t.Context(), model, dataPath, pipeline.PredictOptions{Each: true})
	testenv.RequireNoError(t, err)
	return 100 * evaluation.Accuracy
}

// assertTestClipsAreCorrect checks that the top class of each clip in testDirectory is its label.
func assertTestClipsAreCorrect(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model) {
	t.Helper()
	evaluation := evaluateModel(t, p, model, testDirectory)
	if evaluation.Sets != len(clipLabels) || evaluation.Correct != len(clipLabels) || evaluation.Accuracy != 1 {
		t.Errorf("%d of %d test clips are correct (accuracy %v), expected all %d; mistakes: %+v",
			evaluation.Correct, evaluation.Sets, evaluation.Accuracy, len(clipLabels), evaluation.Mistakes)
	}
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %v, expected %v", name, actual, expected)
	}
}

func assertAtLeast[T int | float64](t *testing.T, name string, actual, minimum T) {
	t.Helper()
	if actual < minimum || math.IsNaN(float64(actual)) {
		t.Errorf("%s = %v, expected at least %v", name, actual, minimum)
	}
}

// extractFeatureFile returns the path of a new feature file of dataPath.
func extractFeatureFile(t *testing.T, p *pipeline.Pipeline, dataPath string, options pipeline.ExtractOptions) string {
	t.Helper()
	outputPath := filepath.Join(t.TempDir(), "features.npz")
	_, err := p.Extract(t.Context(), dataPath, outputPath, options)
	testenv.RequireNoError(t, err)
	return outputPath
}

// saveModel returns the path of a new model file.
func saveModel(t *testing.T, model *pipeline.Model) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.setspan")
	testenv.RequireNoError(t, model.Save(path))
	return path
}

func loadModel(t *testing.T, path string) *pipeline.Model {
	t.Helper()
	model, err := pipeline.Load(path)
	testenv.RequireNoError(t, err)
	return model
}

func saveAndReload(t *testing.T, model *pipeline.Model) *pipeline.Model {
	t.Helper()
	return loadModel(t, saveModel(t, model))
}

// encodeModel returns the content of the model's file.
func encodeModel(t *testing.T, model *pipeline.Model) []byte {
	t.Helper()
	return testenv.ReadFile(t, saveModel(t, model))
}

// globPaths returns the matches of the pattern that joins elements. It ends the test if there are none.
func globPaths(t testing.TB, elements ...string) []string {
	t.Helper()
	pattern := filepath.Join(elements...)
	paths, err := filepath.Glob(pattern)
	testenv.RequireNoError(t, err)
	if len(paths) == 0 {
		t.Fatalf("no path matches %s", pattern)
	}
	return paths
}
