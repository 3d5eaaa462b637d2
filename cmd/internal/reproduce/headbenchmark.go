package main

import (
	"context"
	"encoding/csv"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/disintegration/imaging"
	"gonum.org/v1/gonum/stat"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/pipeline"
)

// imageDataset is labeled sets of images, with one directory per set.
type imageDataset struct {
	name           string
	setDirectories []string
	// getLabel returns the label of one of setDirectories.
	getLabel          func(setDirectory string) string
	trainSetsPerClass int
	detection         pipeline.Detection
}

// headBenchmark trains and evaluates heads on three datasets.
type headBenchmark struct {
	pipeline      *pipeline.Pipeline
	tempDirectory string
	eth80         imageDataset
	hands         imageDataset
	pointing04    imageDataset
}

func newHeadBenchmark(dataDirectory, tempDirectory string) *headBenchmark {
	handsDirectory := filepath.Join(tempDirectory, "hands")
	exportImages(filepath.Join(dataDirectory, "hands", "train.npz"), handsDirectory)
	return &headBenchmark{
		pipeline:      pipeline.New(pipeline.Options{}),
		tempDirectory: tempDirectory,
		eth80: imageDataset{
			name:              "ETH-80",
			setDirectories:    globPaths(dataDirectory, "eth80/*/*"),
			getLabel:          getParentName,
			trainSetsPerClass: 5,
			detection:         pipeline.DetectNone,
		},
		hands: imageDataset{
			name:              "Hands",
			setDirectories:    globPaths(handsDirectory, "*/*"),
			getLabel:          getParentName,
			trainSetsPerClass: 5,
			detection:         pipeline.DetectNone,
		},
		pointing04: imageDataset{
			name:              "Pointing'04",
			setDirectories:    globPaths(dataDirectory, "pointing04/series?/*"),
			getLabel:          filepath.Base,
			trainSetsPerClass: 1,
			detection:         pipeline.DetectFace,
		},
	}
}

func globPaths(directory, pattern string) []string {
	return mustGet(filepath.Glob(filepath.Join(directory, pattern)))
}

func getParentName(path string) string {
	return filepath.Base(filepath.Dir(path))
}

// exportImages writes each row of a feature file, which must be pixels in [0, 1], to
// outputDirectory/LABEL/SET/ROW.png, because a ResNet backbone reads only media files.
func exportImages(featureFilePath, outputDirectory string) {
	data := mustGet(dataset.ReadLabeled(featureFilePath))
	for setIndex, set := range data.Sets {
		setDirectory := filepath.Join(outputDirectory, set.Label, strconv.Itoa(setIndex))
		exitOnError(os.MkdirAll(setDirectory, 0o700))
		for rowIndex, row := range set.Rows {
			grayImage := image.NewGray(image.Rectangle{Max: data.Features.Shape})
			for i, value := range row {
				grayImage.Pix[i] = uint8(255*value + 0.5)
			}
			exitOnError(imaging.Save(grayImage, filepath.Join(setDirectory, fmt.Sprintf("%d.png", rowIndex))))
		}
	}
}

func (b *headBenchmark) listDatasets() []imageDataset {
	return []imageDataset{b.eth80, b.hands, b.pointing04}
}

// writeManifest writes a CSV manifest of setDirectories, which belong to data, and returns its path.
func (b *headBenchmark) writeManifest(data imageDataset, setDirectories []string) string {
	records := [][]string{{"path", "label"}}
	for _, directory := range setDirectories {
		records = append(records, []string{directory, data.getLabel(directory)})
	}
	file := mustGet(os.CreateTemp(b.tempDirectory, "*.csv"))
	exitOnError(csv.NewWriter(file).WriteAll(records))
	exitOnError(file.Close())
	return file.Name()
}

// compareHeads runs [pipeline.Pipeline.Compare] on all frames of data. It overrides options.Detect and
// options.TrainSets with those of data.
func (b *headBenchmark) compareHeads(data imageDataset, options pipeline.CompareOptions) *pipeline.Comparison {
	options.Detect = data.detection
	options.Frames = pipeline.AllFrames
	options.TrainSets = data.trainSetsPerClass
	return mustGet(b.pipeline.Compare(context.Background(), b.writeManifest(data, data.setDirectories), options))
}

// evaluateOnSplits trains and evaluates one model per split of a [pipeline.Comparison]. Compare extracts the
// features once for all splits, so it cannot fine-tune the backbone.
func (b *headBenchmark) evaluateOnSplits(
	data imageDataset, options pipeline.TrainOptions, splits [][]string,
) pipeline.Accuracies {
	ctx := context.Background()
	options.Detect = data.detection
	var accuracies pipeline.Accuracies
	for splitIndex, split := range splits {
		var trainDirectories, testDirectories []string
		for _, directory := range data.setDirectories {
			if slices.Contains(split, directory) {
				trainDirectories = append(trainDirectories, directory)
			} else {
				testDirectories = append(testDirectories, directory)
			}
		}
		options.Seed = uint64(splitIndex)
		model := mustGet(b.pipeline.Train(ctx, b.writeManifest(data, trainDirectories), options))
		testManifest := b.writeManifest(data, testDirectories)
		evaluation := mustGet(b.pipeline.Evaluate(ctx, model, testManifest, pipeline.PredictOptions{}))
		accuracies.BySplit = append(accuracies.BySplit, evaluation.Accuracy)
	}
	accuracies.Mean, accuracies.Deviation = stat.MeanStdDev(accuracies.BySplit, nil)
	return accuracies
}
