package report_test

import (
	"fmt"
	"image"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/cmd/internal/report"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// markupLabel is part of every label. It must be displayed as text, not parsed as HTML or as a template.
const markupLabel = `<img src=x onerror=alert(1)>&"'{{.}}`

const imageSize = 6

// writeNoiseDataset writes two sets of two random images per class, so that every head misclassifies some sets.
// The labels have three different lengths. It returns the dataset's directory.
func writeNoiseDataset(t *testing.T, classCount int, seed uint64) string {
	const setsPerClass, imagesPerSet = 2, 2
	directory := t.TempDir()
	rng := rand.New(rand.NewPCG(seed, 0))
	for classIndex := range classCount {
		label := strconv.Itoa(classIndex) + strings.Repeat(markupLabel, 1+classIndex%3)
		for setIndex := range setsPerClass {
			setDirectory := filepath.Join(directory, label, strconv.Itoa(setIndex))
			testenv.RequireNoError(t, os.MkdirAll(setDirectory, 0o700))
			for imageIndex := range imagesPerSet {
				path := filepath.Join(setDirectory, fmt.Sprintf("%d.png", imageIndex))
				testenv.RequireNoError(t, imaging.Save(createNoiseImage(rng), path))
			}
		}
	}
	return directory
}

func createNoiseImage(rng *rand.Rand) image.Image {
	noise := image.NewGray(image.Rect(0, 0, imageSize, imageSize))
	for i := range noise.Pix {
		noise.Pix[i] = uint8(rng.UintN(256))
	}
	return noise
}

func newPipeline(t *testing.T) *pipeline.Pipeline {
	p := pipeline.New(pipeline.Options{NoCache: true})
	t.Cleanup(func() { p.Close() })
	return p
}

func newTrainOptions() pipeline.TrainOptions {
	return pipeline.TrainOptions{
		Backbone:   pipeline.PixelsBackbone,
		Size:       imageSize,
		Detect:     pipeline.DetectNone,
		Epochs:     2,
		FrameWidth: 16,
	}
}

// createAdaptedModel returns a model of 4 classes, and the directory of its target domain.
func createAdaptedModel(t *testing.T, p *pipeline.Pipeline) (*pipeline.Model, string) {
	sourceDirectory := writeNoiseDataset(t, 4, 3)
	targetDirectory := writeNoiseDataset(t, 4, 4)
	options := pipeline.AdaptOptions{FeatureOptions: newTrainOptions().FeatureOptions}
	model, err := p.Adapt(t.Context(), sourceDirectory, targetDirectory, options)
	testenv.RequireNoError(t, err)
	return model, targetDirectory
}

// writeEvaluationReport evaluates model on dataDirectory, and returns the path of the report.
func writeEvaluationReport(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, dataDirectory string) string {
	evaluation, err := p.Evaluate(t.Context(), model, dataDirectory, pipeline.PredictOptions{})
	testenv.RequireNoError(t, err)
	path := filepath.Join(t.TempDir(), "report.html")
	err = report.WriteEvaluation(t.Context(), path, markupLabel, dataDirectory, model, pipeline.Sampling{}, evaluation)
	testenv.RequireNoError(t, err)
	return path
}

func TestEvaluationReportWithManyClasses(t *testing.T) {
	const classCount = 200
	p := newPipeline(t)
	model, err := p.Train(t.Context(), writeNoiseDataset(t, classCount, 1), newTrainOptions())
	testenv.RequireNoError(t, err)
	path := writeEvaluationReport(t, p, model, writeNoiseDataset(t, classCount, 2))

	page := renderInChromium(t, path, desktopWidth)
	page.assertImages(t, "all classes", "A frame", "Loss", "Fisher", "Karcher", "Subspaces", "Tangent")
	page.assertMarkupIsEscaped(t)
	const minCells, maxCells, maxHeight = 100, 25 * 25, 10_000
	if page.MatrixCellCount < minCells || page.MatrixCellCount > maxCells {
		t.Errorf("the confusion matrix has %d cells, expected %d to %d", page.MatrixCellCount, minCells, maxCells)
	}
	if page.Height > maxHeight {
		t.Errorf("page height is %d pixels, expected at most %d", page.Height, maxHeight)
	}
}

func TestEvaluationReportOfAdaptedModel(t *testing.T) {
	p := newPipeline(t)
	model, targetDirectory := createAdaptedModel(t, p)
	page := renderInChromium(t, writeEvaluationReport(t, p, model, targetDirectory), phoneWidth)
	page.assertImages(t, "Principal angles", "Before adaptation", "After adaptation")
	page.assertMarkupIsEscaped(t)
}

func TestComparisonReport(t *testing.T) {
	dataDirectory := writeNoiseDataset(t, 4, 3)
	options := pipeline.CompareOptions{TrainOptions: newTrainOptions(), Repeats: 2, Lengths: []int{1}}
	comparison, err := newPipeline(t).Compare(t.Context(), dataDirectory, options)
	testenv.RequireNoError(t, err)
	path := filepath.Join(t.TempDir(), "report.html")
	testenv.RequireNoError(t, report.WriteComparison(t.Context(), path, dataDirectory, comparison))

	page := renderInChromium(t, path, phoneWidth)
	page.assertImages(t, "Accuracy by split", "A frame", "Tangent")
	page.assertMarkupIsEscaped(t)
}

func TestScanReport(t *testing.T) {
	p := newPipeline(t)
	model, _ := createAdaptedModel(t, p)
	videoPath := filepath.Join(t.TempDir(), "<im.mp4")
	testenv.RequireNoError(t, portrait.WriteClip(videoPath, 0, 0))
	var timeline report.Timeline
	inputs := []string{videoPath, "missing.mp4", videoPath}
	options := pipeline.ScanOptions{Threshold: pipeline.NoThreshold}
	for appearance, err := range p.Scan(t.Context(), model, inputs, options) {
		testenv.RequireNoError(t, err)
		timeline.Add(appearance)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	testenv.RequireNoError(t, timeline.Write(t.Context(), path, "model", model))

	page := renderInChromium(t, path, phoneWidth)
	page.assertImages(t, "A frame of the track")
	page.assertMarkupIsEscaped(t)
}

func TestFormatTimestamp(t *testing.T) {
	for timestamp, expected := range map[time.Duration]string{
		0:                               "0:00:00.0",
		1240 * time.Millisecond:         "0:00:01.2",
		time.Hour - 10*time.Millisecond: "1:00:00.0",
		25*time.Hour + 62*time.Second:   "25:01:02.0",
	} {
		if actual := report.FormatTimestamp(timestamp); actual != expected {
			t.Errorf("FormatTimestamp(%s) is %q, expected %q", timestamp, actual, expected)
		}
	}
}
