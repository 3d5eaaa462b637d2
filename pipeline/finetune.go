package pipeline

import (
	"context"
	"fmt"
	"image"

	"github.com/setspan/setspan/internal/augment"
	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline/internal/finetune"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/inference"
)

const (
	// maxFinetunePixels bounds the crops that fine-tuning holds, at 4 bytes a pixel.
	maxFinetunePixels = 1 << 28
	// maxFinetuneSize keeps the feature maps of a batch within a few gigabytes.
	maxFinetuneSize = 448
)

func checkTunable(data *dataset.Data, settings *Extraction) error {
	if data.Features != nil {
		err := fmt.Errorf("%s: a feature file holds no images to fine-tune convolutions on", data.Path)
		return hint.Add(err, "train on the videos or images")
	}
	if size := max(settings.Width, settings.Height); size > maxFinetuneSize {
		return newOptionError("FeatureOptions.Size is %d: fine-tuning takes at most %d", size, maxFinetuneSize)
	}
	return nil
}

// finetuneBackbone trains the backbone on the frames of data, and replaces its settings and features.
func (p *Pipeline) finetuneBackbone(ctx context.Context, data *trainingData, options TrainOptions) error {
	weights, err := p.trainBackbone(ctx, data, options)
	if err != nil {
		return err
	}
	settings := *data.settings
	settings.Network = weights
	settings.SHA256 = inference.ComputeChecksum(weights)
	settings.Tuned = options.Finetune
	settings.Precision = ""
	settings.Calibration = nil
	settings, err = p.addCalibration(ctx, settings, data.listed)
	if err != nil {
		return err
	}
	settings, err = p.resolvePrecision(ctx, settings, data.listed)
	if err != nil {
		return err
	}

	framesBySet := make([][]Frame, len(data.sources))
	for i, source := range data.sources {
		framesBySet[i] = source.Frames
	}
	featuresBySet, err := p.extractFrames(ctx, settings, "reading sets again", framesBySet)
	if err != nil {
		return err
	}
	for i, rows := range featuresBySet {
		data.sets[i].Frames = rows
	}
	data.settings = &settings
	return nil
}

func (p *Pipeline) trainBackbone(ctx context.Context, data *trainingData, options TrainOptions) ([]byte, error) {
	cropsByClass, err := p.readCropsByClass(ctx, data)
	if err != nil {
		return nil, err
	}
	network, err := p.local.LoadWeights(ctx, *data.settings)
	if err != nil {
		return nil, err
	}
	settings := finetune.Settings{
		LastStage: options.Finetune == FinetuneLastStage,
		Epochs:    options.FinetuneEpochs,
		Rate:      options.FinetuneRate,
		Seed:      options.Seed,
		Threads:   p.options.Threads,
		Progress:  p.newProgressReporter("fine-tuning"),
	}
	if options.countAugmentedPerClass(data.settings) > 0 {
		settings.Augment = augment.TransformImage
	}
	defer p.stages.StartStage("fine-tune")()
	return finetune.Train(ctx, network, cropsByClass, settings)
}

func (p *Pipeline) readCropsByClass(ctx context.Context, data *trainingData) ([][]*image.NRGBA, error) {
	defer p.stages.StartStage("crop")()
	framesByClass := gallery.ListFramesByClass(data.sets)
	maxCrops := max(1, maxFinetunePixels/(data.settings.Width*data.settings.Height*len(framesByClass)))
	cropsByClass := make([][]*image.NRGBA, len(framesByClass))
	err := parallel.For(len(framesByClass), p.options.Threads, func(class int) error {
		var frames []Frame
		for _, index := range sampling.SampleUniformly(framesByClass[class], maxCrops) {
			frames = append(frames, data.sources[index.Set].Frames[index.Frame])
		}
		for crop, err := range data.settings.Crops(ctx, frames) {
			if err != nil {
				return err
			}
			cropsByClass[class] = append(cropsByClass[class], crop)
		}
		return ctx.Err()
	})
	return cropsByClass, err
}
