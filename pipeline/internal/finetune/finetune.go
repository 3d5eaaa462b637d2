// Package finetune trains the convolutions of a ResNet to classify single frames.
package finetune

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"

	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/models/resnet"
)

// The defaults of [Settings].
const (
	DefaultEpochs = 4
	DefaultRate   = 2e-3
)

const (
	// minDefaultStepCount is the minimum number of steps if [Settings.Epochs] is not set.
	minDefaultStepCount = 40
	// warmupFraction is the fraction of the steps over which the learning rate rises.
	warmupFraction = 0.25
	// rateOptionName is the public option from which package pipeline sets [Settings.Rate].
	rateOptionName = "TrainOptions.FinetuneRate"
)

// Settings control [Train]. The zero value is ready to use.
type Settings struct {
	// LastStage freezes the stem and all stages but the last. The default trains every convolution.
	LastStage bool
	// Epochs is the number of passes over the images. The default is [DefaultEpochs], and at least 40 steps.
	Epochs int
	// Rate is Adam's peak learning rate, relative to the root mean square of each filter. The default is [DefaultRate].
	Rate float64
	// Augment returns the augmentation of source with a positive index. It is applied to half of the samples, and must
	// be safe for concurrent use. The default is no augmentation other than random translation.
	Augment func(source *image.NRGBA, augmentationIndex int) *image.NRGBA
	// Seed determines the classifier's initial weights and the sampling. The default is 0.
	Seed uint64
	// Threads is the number of goroutines. The default is the number of cores.
	Threads int
	// Progress is called after each step with the finished and total step counts. The default is no callback.
	Progress func(done, total int)
}

// Train fine-tunes network and returns the weights for [models.Backbone.LoadTunedNetwork]. network is not modified.
// classes holds at least one image per class, all of the same size.
// It fails if the network's architecture is not supported, if the loss is not finite, or if ctx is canceled.
func Train(ctx context.Context, network models.Network, classes [][]*image.NRGBA, settings Settings) ([]byte, error) {
	pretrained, ok := network.(*resnet.Network)
	if !ok {
		return nil, fmt.Errorf("cannot fine-tune a network of type %T: expected a ResNet", network)
	}
	trainer := newTrainer(pretrained, classes, settings)
	peakRate := cmp.Or(settings.Rate, DefaultRate)
	stepCount := computeStepCount(classes, settings.Epochs)
	for step := range stepCount {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		loss := trainer.runStep(computeLearningRate(peakRate, step, stepCount))
		if math.IsNaN(loss) || math.IsInf(loss, 0) {
			return nil, fmt.Errorf("fine-tuning diverged with loss %v at step %d: set %s below %g",
				loss, step+1, rateOptionName, peakRate)
		}
		if settings.Progress != nil {
			settings.Progress(step+1, stepCount)
		}
	}
	tuned := pretrained.Clone()
	trainer.network.exportWeights(tuned)
	return tuned.EncodeWeights(), nil
}

func computeStepCount(classes [][]*image.NRGBA, epochs int) int {
	imageCount := 0
	for _, images := range classes {
		imageCount += len(images)
	}
	stepsPerEpoch := (imageCount + batchSize - 1) / batchSize
	if epochs == 0 {
		return max(DefaultEpochs*stepsPerEpoch, minDefaultStepCount)
	}
	return epochs * stepsPerEpoch
}

// computeLearningRate returns a triangular schedule: a linear warmup to peakRate, which limits the effect of the
// untrained classifier's gradients, and then a linear decay to 0.
func computeLearningRate(peakRate float64, step, stepCount int) float64 {
	progress := (float64(step) + 0.5) / float64(stepCount)
	return peakRate * min(progress/warmupFraction, (1-progress)/(1-warmupFraction))
}
