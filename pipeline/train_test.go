package pipeline_test

import (
	"bytes"
	"errors"
	"image"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"

	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline"
)

func TestResNetModelIsIndependentOfThreadsStorageAndCache(t *testing.T) {
	requireWeights(t, smallBackbone)
	useEmptyCache(t)
	options := pipeline.TrainOptions{Backbone: smallBackbone, Size: 96, Frames: 9}
	singleThreaded := newPipeline(t, pipeline.Options{Threads: 1, NoCache: true})
	modelPath := saveModel(t, trainModel(t, singleThreaded, trainDirectory, options))
	fileInfo, err := os.Stat(modelPath)
	testenv.RequireNoError(t, err)
	assertEqual(t, "mode of the model file", fileInfo.Mode(), 0o600)

	p := newPipeline(t, pipeline.Options{Threads: 6})
	model := trainModel(t, p, trainDirectory, options)
	if !bytes.Equal(encodeModel(t, model), testenv.ReadFile(t, modelPath)) {
		t.Error("the model files for 1 and 6 threads differ")
	}
	assertEqual(t, "Extraction.Detect", model.Info().Extraction.Detect, pipeline.DetectFace)
	expected := predictInputs(t, p, model, testDirectory)
	loaded := loadModel(t, modelPath)
	assertSamePredictions(t, "of the loaded model", predictInputs(t, p, loaded, testDirectory), expected)
	assertTestClipsAreCorrect(t, p, model)

	// If every set is cached, the weights are not read, so a corrupt file causes no error.
	corruptStore := models.Store{Directory: t.TempDir()}
	testenv.WriteFile(t, filepath.Join(corruptStore.Directory, "resnet18.a1_in1k.safetensors"), nil)
	cacheOnly := newPipeline(t, pipeline.Options{Weights: corruptStore})
	assertSamePredictions(t, "from the cache", predictInputs(t, cacheOnly, model, testDirectory), expected)
	options.Size++
	_, err = cacheOnly.Train(t.Context(), trainDirectory, options)
	testenv.AssertErrorContains(t, err, "wrong checksum")
}

func assertSamePredictions(t *testing.T, description string, actual, expected []pipeline.Prediction) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("predictions %s = %+v, expected %+v", description, actual, expected)
	}
}

func TestModelContainsUserONNXBackbone(t *testing.T) {
	t.Parallel()
	dataDirectory := writeSolidColorImages(t)
	options := pipeline.TrainOptions{Backbone: writeMeanColorNetwork(t), Epochs: 5}
	modelPath := saveModel(t, trainModel(t, newPipeline(t, pipeline.Options{NoCache: true}), dataDirectory, options))
	testenv.RequireNoError(t, os.Remove(options.Backbone))

	model := loadModel(t, modelPath)
	evaluation := evaluateModel(t, newPipeline(t, pipeline.Options{NoCache: true}), model, dataDirectory)
	assertEqual(t, "Evaluation.Accuracy", evaluation.Accuracy, 1)
	assertEqual(t, "Info.Width", model.Info().Width, 3)
	assertEqual(t, "Info.Extraction", model.Info().Extraction.String(), "color.onnx at 6×8 on whole images")
}

// unusableVideoData is a copy of trainDirectory whose class "red" has two more videos.
type unusableVideoData struct {
	directory string
	// emptyPath is a file of 0 bytes, and noFacePath a video of a background.
	emptyPath  string
	noFacePath string
}

func writeClipsWithUnusableVideos(t *testing.T) unusableVideoData {
	t.Helper()
	directory := copyTrainingClips(t)
	data := unusableVideoData{
		directory:  directory,
		emptyPath:  filepath.Join(directory, "red", "empty.mp4"),
		noFacePath: filepath.Join(directory, "red", "background.mp4"),
	}
	testenv.WriteFile(t, data.emptyPath, nil)
	background := portrait.DrawScene(portrait.ClipSize, 0)
	testenv.RequireNoError(t, portrait.WriteVideo(data.noFacePath, 10, func(int) *image.RGBA { return background }))
	return data
}

// warningRecorder collects the arguments of [pipeline.Observer.Warning].
type warningRecorder struct {
	mutex    sync.Mutex
	warnings []error
}

func (r *warningRecorder) recordWarning(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.warnings = append(r.warnings, err)
}

func TestTrainSkipsUnusableSetsWithWarnings(t *testing.T) {
	t.Parallel()
	data := writeClipsWithUnusableVideos(t)
	var recorder warningRecorder
	p := newPipeline(t, pipeline.Options{Observer: pipeline.Observer{Warning: recorder.recordWarning}})
	model := trainModel(t, p, data.directory, newPixelsOptions())
	assertEqual(t, "Info.Skipped", model.Info().Skipped, 2)
	warnings := errors.Join(recorder.warnings...)
	testenv.AssertErrorContains(t, warnings, data.emptyPath+": the file is empty", data.noFacePath+": no face")

	expected := predictInputs(t, p, getPixelsModel(t), testDirectory)
	assertSamePredictions(t, "after skipping sets", predictInputs(t, p, model, testDirectory), expected)
}

func TestTrainListsClassesWithoutUsableSets(t *testing.T) {
	t.Parallel()
	data := writeClipsWithUnusableVideos(t)
	testenv.WriteFile(t, filepath.Join(data.directory, "empty", "a.jpg"), nil)
	testenv.WriteFile(t, filepath.Join(data.directory, "faceless", "a.mp4"), testenv.ReadFile(t, data.noFacePath))
	options := newPixelsOptions()
	options.Detect = pipeline.DetectFace
	_, err := newPipeline(t, pipeline.Options{}).Train(t.Context(), data.directory, options)
	testenv.AssertErrorContains(t, err, `"empty", "faceless"`)
}
