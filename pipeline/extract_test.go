package pipeline_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

func TestFeatureFilesAreEquivalentToMedia(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	mediaModel := getPixelsModel(t)
	trainPath := extractFeatureFile(t, p, trainDirectory, pipeline.ExtractOptions{Backbone: pipeline.PixelsBackbone})
	featureFileModel := trainModel(t, p, trainPath, newPixelsOptions())

	hasSameTop := func(a, b pipeline.Prediction) bool { return slices.Equal(a.Top, b.Top) }
	expected := predictInputs(t, p, mediaModel, testDirectory)
	testPath := extractFeatureFile(t, p, testDirectory, pipeline.ExtractOptions{Like: mediaModel})
	for _, input := range []string{testDirectory, testPath} {
		actual := predictInputs(t, p, featureFileModel, input)
		if !slices.EqualFunc(actual, expected, hasSameTop) {
			t.Errorf("predictions for %s = %+v, expected the candidates of %+v", input, actual, expected)
		}
	}
}

func TestFeatureFileWithOtherSettingsIsRefused(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	faceModel := getPixelsModel(t)
	options := pipeline.ExtractOptions{Like: faceModel, Detect: pipeline.DetectNone}
	wholeImagePath := extractFeatureFile(t, p, testDirectory, options)

	prediction := predictInputs(t, p, faceModel, wholeImagePath)[0]
	testenv.AssertErrorContains(t, prediction.Err, wholeImagePath, "other settings")
	_, err := p.Train(t.Context(), wholeImagePath, pipeline.TrainOptions{Backbone: smallBackbone})
	testenv.AssertErrorContains(t, err, wholeImagePath, "features already")
}

func TestONNXOptionsScaleTheInput(t *testing.T) {
	t.Parallel()
	imagePath := filepath.Join(writeSolidColorImages(t), "red", "0.png")
	networkPath := writeMeanColorNetwork(t)
	p := newPipeline(t, pipeline.Options{})
	isClose := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }

	// The image's color under ImageNet's mean and standard deviation.
	const red, green, blue = (0.8 - 0.485) / 0.229, (0.2 - 0.456) / 0.224, -0.406 / 0.225
	for _, testCase := range []struct {
		options  pipeline.ONNXOptions
		expected []float32
	}{
		{pipeline.ONNXOptions{}, []float32{red, green, blue}},
		{pipeline.ONNXOptions{BGR: true}, []float32{blue, green, red}},
		{pipeline.ONNXOptions{Scale: "unit"}, []float32{0.8, 0.2, 0}},
		{pipeline.ONNXOptions{Scale: "signed"}, []float32{0.6, -0.6, -1}},
		{pipeline.ONNXOptions{Mean: []float32{0.5}, Deviation: []float32{0.1, 0.2, 0.5}}, []float32{3, -1.5, -1}},
		{pipeline.ONNXOptions{Scale: "raw", Mean: []float32{104, 117, 123}, BGR: true}, []float32{-104, -66, 81}},
	} {
		options := pipeline.ExtractOptions{Backbone: networkPath, ONNX: testCase.options}
		data, err := dataset.ReadInput(extractFeatureFile(t, p, imagePath, options))
		testenv.RequireNoError(t, err)
		actual := data.Sets[0].Rows[0]
		if !slices.EqualFunc(actual, testCase.expected, isClose) {
			t.Errorf("features with %+v = %v, expected %v", testCase.options, actual, testCase.expected)
		}
	}
}
