package pipeline_test

import (
	"bytes"
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// predictClusterLabels predicts a new set of each of classes. It joins the labels by spaces, with "?" for unknown.
func predictClusterLabels(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, classes ...int) string {
	t.Helper()
	probePath := writeClusters(t, clusterData{seed: 9, setsPerClass: 1, classes: classes})
	var labels []string
	for _, prediction := range predictInputs(t, p, model, probePath) {
		label := prediction.Label
		if prediction.Status == pipeline.StatusUnknown {
			label = "?"
		}
		labels = append(labels, label)
	}
	return strings.Join(labels, " ")
}

func enrollInput(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, label, input string) *pipeline.Model {
	t.Helper()
	enrolled, err := p.Enroll(t.Context(), model, label, []string{input}, pipeline.Sampling{})
	testenv.RequireNoError(t, err)
	return enrolled
}

func forgetClass(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, label string) *pipeline.Model {
	t.Helper()
	reduced, err := p.Forget(t.Context(), model, label)
	testenv.RequireNoError(t, err)
	return reduced
}

// enrollIntoFile updates the model file at modelPath.
func enrollIntoFile(t *testing.T, p *pipeline.Pipeline, modelPath, label, input string) (*pipeline.Model, error) {
	return pipeline.Update(t.Context(), modelPath, func(previous *pipeline.Model) (*pipeline.Model, error) {
		return p.Enroll(t.Context(), previous, label, []string{input}, pipeline.Sampling{})
	})
}

func TestEveryHeadRejectsEnrollsAndForgets(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	classes := []int{0, 1, 2, 3}
	sourcePath := writeClusters(t, clusterData{setsPerClass: 2, classes: classes})
	targetPath := writeClusters(t, clusterData{seed: 1, setsPerClass: 2, classes: classes})
	newClassPath := writeClusters(t, clusterData{setsPerClass: 2, classes: []int{4}})

	modelsByHead := map[string]*pipeline.Model{
		"adapted": adaptModel(t, p, sourcePath, targetPath, pipeline.AdaptOptions{}),
	}
	for _, head := range pipeline.ListHeads() {
		options := pipeline.TrainOptions{Head: head}
		switch head {
		case "conv-log": // It needs images. TestStoredModelsAcceptEnrollment covers it.
			continue
		case "msm", "gda":
			options.Dim = 1 // Every other principal direction is noise.
		}
		modelsByHead[head] = trainModel(t, p, sourcePath, options)
	}

	for head, model := range modelsByHead {
		t.Run(head, func(t *testing.T) {
			model = saveAndReload(t, model)
			assertEqual(t, "labels after training", predictClusterLabels(t, p, model, 0, 1, 2, 3, 4), "c0 c1 c2 c3 ?")
			model = saveAndReload(t, enrollInput(t, p, model, "c4", newClassPath))
			assertEqual(t, "labels after Enroll", predictClusterLabels(t, p, model, 0, 1, 2, 3, 4), "c0 c1 c2 c3 c4")
			model = saveAndReload(t, forgetClass(t, p, model, "C1")) // Labels are case-insensitive.
			assertEqual(t, "labels after Forget", predictClusterLabels(t, p, model, 0, 1, 2, 3, 4), "c0 ? c2 c3 c4")
		})
	}
}

func TestForgetEqualsTrainingWithoutTheClass(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	threeClassPath := writeClusters(t, clusterData{setsPerClass: 2, classes: []int{0, 1, 2}})
	twoClassPath := writeClusters(t, clusterData{setsPerClass: 2, classes: []int{0, 2}})
	reduced := forgetClass(t, p, trainModel(t, p, threeClassPath, pipeline.TrainOptions{}), "c1")

	expectedEntries := unpackArchive(t, encodeModel(t, trainModel(t, p, twoClassPath, pipeline.TrainOptions{})))
	for name, content := range unpackArchive(t, encodeModel(t, reduced)) {
		if !bytes.Equal(content, expectedEntries[name]) {
			t.Errorf("entry %s differs from that of a model trained without the class", name)
		}
	}

	_, err := p.Forget(t.Context(), reduced, "c1")
	testenv.AssertErrorContains(t, err, `no class "c1"`)
	_, err = p.Forget(t.Context(), reduced, "c0")
	testenv.AssertErrorContains(t, err, "at least two")
}

func TestConcurrentUpdatesAreAllApplied(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	trainPath := writeClusters(t, clusterData{setsPerClass: 1, classes: []int{0, 1}})
	modelPath := saveModel(t, trainModel(t, p, trainPath, pipeline.TrainOptions{Epochs: 5}))

	var writers sync.WaitGroup
	// The first update of class 1 adds a set to an existing class. The second is a duplicate, and adds nothing.
	for _, class := range []int{1, 1, 2, 3, 4} {
		input := writeClusters(t, clusterData{seed: 5, setsPerClass: 1, classes: []int{class}})
		writers.Go(func() {
			if _, err := enrollIntoFile(t, p, modelPath, fmt.Sprint("c", class), input); err != nil {
				t.Errorf("Update for class %d: %v", class, err)
			}
		})
	}
	writers.Wait()

	var setCounts []int
	for _, class := range loadModel(t, modelPath).Info().Classes {
		setCounts = append(setCounts, class.Sets)
	}
	if expected := []int{1, 2, 1, 1, 1}; !slices.Equal(setCounts, expected) {
		t.Errorf("sets per class = %v, expected %v", setCounts, expected)
	}
}

// The model has 360 frames. One more set is under 5% of all frames, and two are over.
func TestEnrollRevalidatesAfterFivePercentNewFrames(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	trainPath := writeClusters(t, clusterData{setsPerClass: 10, classes: []int{0, 1, 2}})
	model := trainModel(t, p, trainPath, pipeline.TrainOptions{})
	for i, expectedFrameCount := range []int{clusterRowsPerSet, 0, clusterRowsPerSet} {
		class := 3 + i
		label := fmt.Sprint("c", class)
		input := writeClusters(t, clusterData{setsPerClass: 1, classes: []int{class}})
		enrolled := enrollInput(t, p, model, label, input)

		info := enrolled.Info()
		assertEqual(t, "Info.FramesSinceValidation after "+label, info.FramesSinceValidation, expectedFrameCount)
		isRevalidated := info.HeldOut != model.Info().HeldOut
		assertEqual(t, "Info.HeldOut has changed after "+label, isRevalidated, expectedFrameCount == 0)
		model = saveAndReload(t, enrolled)
	}
	assertEqual(t, "labels", predictClusterLabels(t, p, model, 0, 3, 4, 5, 6), "c0 c3 c4 c5 ?")
}

func TestStoredModelsAcceptEnrollment(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	inputs := []string{filepath.Join(testDirectory, "red")}
	for _, path := range globPaths(t, "testdata", "*.setspan") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			stored := loadModel(t, path)
			enrolled, err := p.Enroll(t.Context(), stored, "new", inputs, pipeline.Sampling{})
			if path == format1AdaptedPath {
				testenv.AssertErrorContains(t, err, "no sample of its target")
				return
			}
			testenv.RequireNoError(t, err)
			assertEqual(t, "class count", len(enrolled.Info().Classes), len(stored.Info().Classes)+1)
			if stored.Info().Rejection == nil {
				t.Error("Info.Rejection = nil, expected a stored or migrated open-set rule")
			}
		})
	}
}

// writeShortClip writes a clip of 16 frames as directory/<personID>/clip.mp4, and returns its path.
func writeShortClip(t *testing.T, directory string, personID, clipIndex int) string {
	t.Helper()
	path := filepath.Join(directory, fmt.Sprint(personID), "clip.mp4")
	err := portrait.WriteVideo(path, 16, func(frameIndex int) *image.RGBA {
		return portrait.DrawClipFrame(personID, clipIndex, 3*frameIndex)
	})
	testenv.RequireNoError(t, err)
	return path
}

func TestAccuracyEnrollInto100Classes(t *testing.T) {
	skipInShortMode(t)
	const classCount = 100
	p := newDefaultPipeline(t)
	galleryDirectory := t.TempDir()
	probeDirectory := t.TempDir()
	for personID := range classCount {
		writeShortClip(t, galleryDirectory, personID, 0)
		writeShortClip(t, probeDirectory, personID, 1)
	}
	modelPath := saveModel(t, trainModel(t, p, galleryDirectory, pipeline.TrainOptions{}))

	const newPersonID = classCount
	newClipPath := writeShortClip(t, galleryDirectory, newPersonID, 0)
	writeShortClip(t, probeDirectory, newPersonID, 1)
	start := time.Now()
	enrolled, err := enrollIntoFile(t, p, modelPath, fmt.Sprint(newPersonID), newClipPath)
	testenv.RequireNoError(t, err)
	elapsed := time.Since(start)

	retrained := trainModel(t, p, galleryDirectory, pipeline.TrainOptions{})
	enrolledAccuracy := 100 * evaluateModel(t, p, enrolled, probeDirectory).Accuracy
	retrainedAccuracy := 100 * evaluateModel(t, p, retrained, probeDirectory).Accuracy
	t.Logf("enrolled in %.1f s: %.1f%%, against %.1f%% when trained from scratch",
		elapsed.Seconds(), enrolledAccuracy, retrainedAccuracy)
	assertAtLeast(t, "accuracy in percent after Enroll", enrolledAccuracy, retrainedAccuracy-1)
}
