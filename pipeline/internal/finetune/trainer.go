package finetune

import (
	"image"
	"math"
	"math/rand/v2"

	"github.com/setspan/setspan/internal/imagenet"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/models/resnet"
)

const (
	batchSize              = 8
	labelSmoothing         = 0.1
	classifierLearningRate = 2e-3
	// maxTranslation is the maximum random translation along an axis, as a fraction of the image's size on that axis.
	maxTranslation = 0.06
	// augmentationCount is the number of distinct indexes passed to [Settings.Augment].
	augmentationCount = 1 << 30
)

// trainer trains a network through a temporary linear classifier, on class-balanced batches.
type trainer struct {
	settings   Settings
	classes    [][]*image.NRGBA
	rng        *rand.Rand
	network    *trainableNetwork
	normalizer featureNormalizer
	classifier *nn.Classifier[float32]
	// input holds the current batch, with one row per pixel and one column per color channel.
	input nn.Matrix[float32]
	// pendingLabels is the unused remainder of a random permutation of the classes.
	pendingLabels []int
}

func newTrainer(network *resnet.Network, classes [][]*image.NRGBA, settings Settings) *trainer {
	size := classes[0][0].Rect.Size()
	rng := rand.New(rand.NewPCG(settings.Seed, 0))
	classifier := nn.NewClassifier[float32](network.GetDimension(), len(classes), rng)
	classifier.Smoothing = labelSmoothing
	classifier.Threads = settings.Threads
	return &trainer{
		settings:   settings,
		classes:    classes,
		rng:        rng,
		network:    newTrainableNetwork(network, size, settings),
		classifier: classifier,
		input:      nn.NewMatrix[float32](batchSize*size.X*size.Y, 3),
	}
}

// runStep samples a batch, applies one Adam update, and returns the loss before the update.
func (t *trainer) runStep(learningRate float64) float64 {
	labels := t.sampleBatch()
	features := t.network.computeFeatures(t.input)
	t.normalizer.normalizeFeatures(features)
	loss, gradient := t.classifier.ComputeLoss(features, labels)
	t.normalizer.scaleGradient(gradient)
	t.network.trainableLayers.Backward(gradient)
	nn.ApplyAdamStep(t.classifier.Params(), classifierLearningRate, t.settings.Threads)
	nn.ApplyAdamStep(t.network.trainableLayers.Params(), learningRate, t.settings.Threads)
	return loss
}

// sampleBatch fills t.input and returns the label of each sample.
// Each sample has a generator of its own, so that the result does not depend on the number of threads.
func (t *trainer) sampleBatch() []int {
	labels := make([]int, batchSize)
	seeds := make([]uint64, batchSize)
	for i := range batchSize {
		if len(t.pendingLabels) == 0 {
			t.pendingLabels = t.rng.Perm(len(t.classes))
		}
		labels[i] = t.pendingLabels[0]
		t.pendingLabels = t.pendingLabels[1:]
		seeds[i] = t.rng.Uint64()
	}
	parallel.ForEach(batchSize, t.settings.Threads, func(i int) {
		rng := rand.New(rand.NewPCG(seeds[i], 0))
		images := t.classes[labels[i]]
		sample := images[rng.IntN(len(images))]
		if t.settings.Augment != nil && rng.IntN(2) == 0 {
			sample = t.settings.Augment(sample, 1+rng.IntN(augmentationCount))
		}
		size := sample.Rect.Size()
		offset := image.Pt(sampleTranslation(rng, size.X), sampleTranslation(rng, size.Y))
		writeCenteredPixels(t.input.GetBlock(i, size.X*size.Y).Data, sample, offset)
	})
	return labels
}

// sampleTranslation returns a uniform offset in ±maxTranslation·length, rounded to whole pixels.
func sampleTranslation(rng *rand.Rand, length int) int {
	return int(math.Round(maxTranslation * float64(length) * (2*rng.Float64() - 1)))
}

// writeCenteredPixels writes source(p + offset) minus the ImageNet mean for each pixel p, as height×width×RGB.
// Coordinates outside source are clamped to its border.
func writeCenteredPixels(destination []float32, source *image.NRGBA, offset image.Point) {
	mean := imagenet.GetMean()
	size := source.Rect.Size()
	for y := range size.Y {
		sourceY := min(max(y+offset.Y, 0), size.Y-1)
		row := source.Pix[sourceY*source.Stride:]
		for x := range size.X {
			sourceX := min(max(x+offset.X, 0), size.X-1)
			for channel, value := range row[4*sourceX:][:3] {
				destination[channel] = float32(value) - mean[channel]
			}
			destination = destination[3:]
		}
	}
}
