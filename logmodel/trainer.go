package logmodel

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/setspan/setspan/internal/parallel"
)

// The number of subsets in an epoch is the maximum that these three give.
const (
	epochSubsetsPerClass = 16
	epochSubsetsPerSet   = 2
	minEpochSubsetCount  = 256
)

const (
	// maxSubsetFramesPerDim times [Settings.Dim] is the maximum number of frames in a subset.
	maxSubsetFramesPerDim = 6
	// maxWholeSetFrameCount is the maximum number of frames that is used of a whole set.
	maxWholeSetFrameCount = 128
	// batchNormWarmupFrameCount is the number of frames that initialize the convolutions' running statistics.
	batchNormWarmupFrameCount = 128
)

// trainer holds the state of one training run. It trains the anchors, the dense layers and any convolutions.
type trainer struct {
	settings Settings
	rng      *rand.Rand
	// data has the output of frameLayer for all frames, including the augmented ones.
	data dataset
	// frameLayer is frozen. It is nil if settings.NoFrameLayer is set.
	frameLayer *frameLayer
	// convolutions is nil unless settings.Convolutions is set.
	convolutions *convolutionNetwork
	network      *logNetwork
}

// newTrainer trains the frame layer on data, and initializes all other layers.
func newTrainer(ctx context.Context, data dataset, settings Settings) (*trainer, error) {
	endStage := settings.StartStage("frame layer")
	defer endStage()

	t := &trainer{settings: settings, rng: newRNG(settings.Seed, trainingStream), data: data.mergeAugmentedFrames()}
	if !settings.NoFrameLayer {
		if err := t.trainFrameLayer(ctx); err != nil {
			return nil, err
		}
	}
	if settings.Convolutions != nil {
		t.initializeConvolutions()
	}

	logLayer, err := initializeAnchors(t.data, t.convolutions.foldBatchNorms(), settings, t.rng)
	if err != nil {
		return nil, err
	}
	_, t.settings.Dim = logLayer.getAnchorShape() // A Karcher anchor can have fewer columns than requested.
	t.network = newLogNetwork(logLayer, len(t.data), t.settings, t.rng)
	return t, nil
}

// trainFrameLayer sets t.frameLayer, and replaces t.data with its output.
func (t *trainer) trainFrameLayer(ctx context.Context) error {
	layer, classifier, err := trainFrameClassifier(ctx, t.data, t.settings, t.rng)
	if err != nil {
		return err
	}
	if !t.settings.PlainPCA {
		layer.classifier = &classifier
	}
	t.frameLayer = layer
	t.data = t.data.mapFrames(func(set example) featureRows {
		return layer.extractFeatures(set.frames)
	})
	return nil
}

// initializeConvolutions sets t.convolutions, and runs one forward pass to give batch norm its running statistics.
func (t *trainer) initializeConvolutions() {
	t.convolutions = newConvolutionNetwork(t.settings, t.rng)
	batch := make([]example, batchNormWarmupFrameCount)
	for i := range batch {
		batch[i] = t.data.sampleExample(t.rng).sampleFrames(1, t.rng)
	}
	t.convolutions.forwardBatch(batch)
}

// sampleSubset returns a random subset of set. Its size is log-uniform, so that training covers both single
// frames and long sets. With [Settings.WholeSets], it only limits the size to maxWholeSetFrameCount.
func (t *trainer) sampleSubset(set example, rng *rand.Rand) example {
	if t.settings.WholeSets {
		return set.sampleFrames(maxWholeSetFrameCount, rng)
	}
	maxFrameCount := maxSubsetFramesPerDim * t.settings.Dim
	frameCount := int(math.Pow(float64(maxFrameCount+1), rng.Float64()))
	return set.sampleFrames(frameCount, rng)
}

// computeFlags returns the flag of each example, after applying convolutions, which may be nil.
func (t *trainer) computeFlags(examples []example, convolutions *convolutionStack) ([]subspaceFlag, error) {
	flags := make([]subspaceFlag, len(examples))
	err := parallel.For(len(examples), t.settings.Threads, func(i int) (err error) {
		flags[i], err = computeFlag(convolutions.extractFeatures(examples[i].frames), t.settings)
		return err
	})
	if err != nil {
		return nil, err
	}
	return flags, nil
}

// sampleBases samples one basis from each flag that computeFlags returns.
func (t *trainer) sampleBases(examples []example, convolutions *convolutionStack, rng *rand.Rand) ([]basis, error) {
	flags, err := t.computeFlags(examples, convolutions)
	if err != nil {
		return nil, err
	}
	bases := make([]basis, len(flags))
	for i, flag := range flags {
		bases[i] = flag.sampleBasis(rng)
	}
	return bases, nil
}

// trainEpoch trains on newly sampled subsets, and returns the mean loss. It returns an error if that is not finite.
func (t *trainer) trainEpoch(ctx context.Context) (float64, error) {
	subsetCount := max(minEpochSubsetCount, epochSubsetsPerClass*len(t.data), epochSubsetsPerSet*t.data.countSets())
	stepCount := (subsetCount + t.settings.BatchSize - 1) / t.settings.BatchSize
	var totalLoss float64
	for range stepCount {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		loss, err := t.trainStep()
		if err != nil {
			return 0, err
		}
		totalLoss += loss
	}
	if !isFinite(totalLoss) {
		return 0, fmt.Errorf("training diverged to a loss of %g: reduce Settings.LearningRate from %g",
			totalLoss, t.settings.LearningRate)
	}
	return totalLoss / float64(stepCount), nil
}

// trainStep samples one batch, updates the weights, and returns the batch's loss.
func (t *trainer) trainStep() (float64, error) {
	batch := make([]example, t.settings.BatchSize)
	labels := make([]int, t.settings.BatchSize)
	for i := range batch {
		set := t.data.sampleExample(t.rng)
		batch[i] = t.sampleSubset(set, t.rng)
		labels[i] = set.class
	}
	if t.convolutions != nil {
		t.convolutions.forwardBatch(batch)
	}

	endStage := t.settings.StartStage("PCA")
	bases, err := t.sampleBases(batch, nil, t.rng)
	endStage()
	if err != nil {
		return 0, err
	}

	loss, basisGradients, err := t.network.trainBatch(bases, labels)
	if err != nil {
		return 0, err
	}
	if t.convolutions != nil {
		if err := t.convolutions.updateWeights(batch, bases, basisGradients); err != nil {
			return 0, err
		}
	}
	return loss, nil
}

// buildModel returns the inference form of the current weights. It shares memory with t,
// so it is valid only until the next step.
func (t *trainer) buildModel() *Model {
	return &Model{
		settings:     t.settings,
		frameLayer:   t.frameLayer,
		convolutions: t.convolutions.foldBatchNorms(),
		logLayer:     t.network.logLayer,
		denseLayers:  t.network.foldDenseLayers(),
	}
}
