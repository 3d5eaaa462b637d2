package logmodel

import (
	"math/rand/v2"
	"slices"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/subspace"
)

// convolutionRateMultiplier scales [Settings.LearningRate] for the filters, which are few and have large
// initial weights.
const convolutionRateMultiplier = 10

// convolutionNetwork is the trainable form of [Convolutions].
type convolutionNetwork struct {
	settings Settings
	layers   nn.Sequence[float32]
	// convolutions and batchNorms have one element of layers per block.
	convolutions []*nn.Convolution[float32]
	batchNorms   []*nn.BatchNorm[float32]
}

func newConvolutionNetwork(settings Settings, rng *rand.Rand) *convolutionNetwork {
	network := &convolutionNetwork{settings: settings}
	convolutionWindows, poolingWindows := settings.Convolutions.listWindows()
	inputChannels := 1
	for i, filterCount := range settings.Convolutions.Filters {
		fanIn := kernelSize * kernelSize * inputChannels
		initialFilters := nn.NewDense[float32](fanIn, filterCount, nn.ComputeHeStdDev(fanIn), rng).AsAffine()
		convolution := nn.NewConvolution(convolutionWindows[i], initialFilters)
		convolution.SkipInputGradient = i == 0
		convolution.Threads = settings.Threads
		batchNorm := nn.NewBatchNorm[float32](filterCount)

		network.layers = append(network.layers, convolution, batchNorm)
		// Max pooling commutes with the ReLU, and pooling first reduces the ReLU's input.
		if poolingWindows[i].Kernel > 1 {
			pooling := &nn.MaxPool[float32]{Window: poolingWindows[i], Threads: settings.Threads}
			network.layers = append(network.layers, pooling)
		}
		network.layers = append(network.layers, &nn.ReLU[float32]{})

		network.convolutions = append(network.convolutions, convolution)
		network.batchNorms = append(network.batchNorms, batchNorm)
		inputChannels = filterCount
	}
	return network
}

// foldBatchNorms returns the inference form of the current weights, or nil if n is nil.
func (n *convolutionNetwork) foldBatchNorms() *convolutionStack {
	if n == nil {
		return nil
	}
	stack := &convolutionStack{architecture: n.settings.Convolutions}
	for i, batchNorm := range n.batchNorms {
		stack.filters = append(stack.filters, batchNorm.FoldInto(n.convolutions[i].AsAffine()))
	}
	return stack
}

// forwardBatch replaces the frames of each example in batch with their features.
func (n *convolutionNetwork) forwardBatch(batch []example) {
	endStage := n.settings.StartStage("convolutions")
	defer endStage()

	var frames featureRows
	for _, set := range batch {
		frames = append(frames, set.frames...)
	}
	featureMaps := n.layers.Forward(convertToFeatureMaps(frames))
	features := flattenFeatureMaps(featureMaps, len(frames))
	for i := range batch {
		frameCount := len(batch[i].frames)
		batch[i].frames = features[:frameCount]
		features = features[frameCount:]
	}
}

// updateWeights backpropagates basisGradients through the PCA and the layers, and applies one Adam step.
// batch must be the argument of the last forwardBatch call. bases has one PCA basis per example.
func (n *convolutionNetwork) updateWeights(batch []example, bases, basisGradients []basis) error {
	endStage := n.settings.StartStage("convolutions")
	defer endStage()

	featureGradients := make([][]float32, len(batch))
	err := parallel.For(len(batch), n.settings.Threads, func(i int) error {
		features := convertToDense(batch[i].frames)
		gradient, err := subspace.PCAGradient(features, bases[i].AsColumns(), basisGradients[i].AsColumns())
		if err != nil {
			return err
		}
		values := gradient.RawMatrix().Data
		featureGradients[i] = make([]float32, len(values))
		nn.ConvertValues(featureGradients[i], values)
		return nil
	})
	if err != nil {
		return err
	}

	values := slices.Concat(featureGradients...)
	outputChannels := n.convolutions[len(n.convolutions)-1].Weights.Value.Rows
	n.layers.Backward(nn.Matrix[float32]{Rows: len(values) / outputChannels, Cols: outputChannels, Data: values})
	nn.ApplyAdamStep(n.layers.Params(), convolutionRateMultiplier*n.settings.LearningRate, 1)
	return nil
}
