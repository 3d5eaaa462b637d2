package main

import (
	"fmt"

	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline"
)

// paperHiddenWidths are the dense layers of the paper's models for hands and for emotions.
var paperHiddenWidths = []int{512, 256, 128}

// newPaperOptions returns the hyperparameters that all of the paper's models have in common: random initial anchors,
// plain PCA of whole sets with no eigenvalue cutoff, no frame layer and no augmentation.
func newPaperOptions(subspaceDim, anchorCount int) pipeline.TrainOptions {
	return pipeline.TrainOptions{
		Dim:        subspaceDim,
		Anchors:    anchorCount,
		Start:      logmodel.Random,
		PlainPCA:   true,
		WholeSets:  true,
		Cutoff:     1e-300, // 0 would select the default.
		FrameWidth: pipeline.NoFrameLayer,
		Variants:   pipeline.NoVariants,
	}
}

// newPaperHandOptions returns the hyperparameters of the paper's Table 1.
func newPaperHandOptions(backbone string, imageSize, anchorCount int) pipeline.TrainOptions {
	options := newPaperOptions(6, anchorCount)
	options.Hidden = paperHiddenWidths
	options.Backbone = backbone
	options.Size = imageSize
	return options
}

// newPaperFaceOptions returns the hyperparameters of the paper's Table 2, with the default backbone.
func newPaperFaceOptions() pipeline.TrainOptions {
	options := newPaperOptions(10, 2)
	options.FrameWidth = 1024
	return options
}

// newPaperEmotionOptions returns the hyperparameters of the paper's emotion recognition experiment.
func newPaperEmotionOptions() pipeline.TrainOptions {
	options := newPaperOptions(10, 4)
	options.Hidden = paperHiddenWidths
	options.Backbone = pipeline.PixelsBackbone
	options.Size = 20
	options.WholeSets = false // The paper splits each video into short sequences.
	return options
}

// formatAccuracies returns the mean ± the standard deviation, in percent.
func formatAccuracies(accuracies pipeline.Accuracies) string {
	return fmt.Sprintf("%.1f ± %.1f", 100*accuracies.Mean, 100*accuracies.Deviation)
}

func (b *headBenchmark) printTable1() {
	const splitCount = 3
	logOptions := pipeline.CompareOptions{
		TrainOptions: newPaperHandOptions(pipeline.PixelsBackbone, 24, 6),
		Heads:        []string{"karcher", "log"},
		Repeats:      splitCount,
	}
	convOptions := pipeline.CompareOptions{
		TrainOptions: newPaperHandOptions(pipeline.PixelsBackbone, 24, 2),
		Heads:        []string{"conv-log"},
		Repeats:      splitCount,
	}
	convOptions.Pooling = []int{2, 2, 2}
	frozenOptions := newPaperHandOptions("resnet18", 64, 2)
	finetuneOptions := frozenOptions
	finetuneOptions.Finetune = pipeline.FinetuneAll

	printTableHeader("Table 1: the paper's hyperparameters for hands, 3 splits",
		"Data", "Karcher log", "Log", "Conv+log", "ResNet-18+log, frozen", "Fine-tuned")
	for _, data := range b.listDatasets() {
		logComparison := b.compareHeads(data, logOptions)
		convComparison := b.compareHeads(data, convOptions)
		printRow(data.name,
			formatAccuracies(logComparison.Heads[0].Accuracies),
			formatAccuracies(logComparison.Heads[1].Accuracies),
			formatAccuracies(convComparison.Heads[0].Accuracies),
			formatAccuracies(b.evaluateOnSplits(data, frozenOptions, logComparison.Splits)),
			formatAccuracies(b.evaluateOnSplits(data, finetuneOptions, logComparison.Splits)),
		)
	}
}

func (b *headBenchmark) printTable2() {
	defaultOptions := pipeline.CompareOptions{
		Heads:   []string{"log", "karcher", "vote", "msm", "gda"},
		Repeats: 10,
		Lengths: []int{1, 3, 10},
	}
	paperOptions := defaultOptions
	paperOptions.TrainOptions = newPaperFaceOptions()
	paperOptions.Heads = []string{"log"}

	printTableHeader("Table 2: ResNet-50 features, 10 splits",
		"Data", "Head", "1 frame", "3 frames", "10 frames", "All frames", "Training, s")
	for _, data := range b.listDatasets() {
		paperResult := b.compareHeads(data, paperOptions).Heads[0]
		paperResult.Head = "log, the paper's hyperparameters for faces"
		for _, result := range append(b.compareHeads(data, defaultOptions).Heads, paperResult) {
			cells := []string{data.name, result.Head}
			for _, lengthResult := range result.Lengths {
				cells = append(cells, formatPercentage(100*lengthResult.Mean))
			}
			cells = append(cells, formatAccuracies(result.Accuracies), fmt.Sprintf("%.2f", result.Seconds))
			printRow(cells...)
		}
	}
}

func (b *headBenchmark) printPixelsTable() {
	options := pipeline.CompareOptions{
		Backbone: pipeline.PixelsBackbone,
		Size:     24,
		Heads:    []string{"log", "karcher", "conv-log", "vote", "msm", "gda"},
		Repeats:  10,
	}
	columns := append([]string{"Data"}, options.Heads...)
	printTableHeader("Grayscale pixels at 24×24, default options, 10 splits", columns...)
	for _, data := range b.listDatasets() {
		cells := []string{data.name}
		for _, result := range b.compareHeads(data, options).Heads {
			cells = append(cells, formatAccuracies(result.Accuracies))
		}
		printRow(cells...)
	}
}

func (b *headBenchmark) printEmotionsTable() {
	options := pipeline.CompareOptions{
		TrainOptions: newPaperEmotionOptions(),
		Heads:        []string{"log", "gda", "msm"},
		Repeats:      5,
	}
	printTableHeader("The paper's hyperparameters for emotions, on ETH-80 at 20×20, G(400, 10), 5 splits",
		"Head", "Accuracy")
	for _, result := range b.compareHeads(b.eth80, options).Heads {
		printRow(result.Head, formatAccuracies(result.Accuracies))
	}
}
