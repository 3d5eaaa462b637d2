package finetune

import (
	"image"
	"math"
	"slices"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/models/resnet"
)

// trainableNetwork is a ResNet as layers of package nn.
//
// Batch normalization stays folded in with the ImageNet statistics. Batches are small, so their own statistics would
// make the features of an image depend on the other images in its batch.
type trainableNetwork struct {
	// frozenLayers precede trainableLayers, and have no backward pass.
	frozenLayers    nn.Sequence[float32]
	trainableLayers nn.Sequence[float32]
	// convolutions holds the convolutions in trainableLayers, by [resnet.Convolution.Name].
	convolutions map[string]*nn.Convolution[float32]
	threads      int
}

// newTrainableNetwork copies the weights of network into layers for images of inputSize.
func newTrainableNetwork(network *resnet.Network, inputSize image.Point, settings Settings) *trainableNetwork {
	n := &trainableNetwork{convolutions: map[string]*nn.Convolution[float32]{}, threads: settings.Threads}
	stem := n.newConvolutionLayer(network.Stem, inputSize, true)
	stem.SkipInputGradient = true
	pooling := &nn.MaxPool[float32]{Size: stem.GetOutputSize(), Kernel: 3, Stride: 2, Pad: 1, Threads: n.threads}
	n.trainableLayers = nn.Sequence[float32]{stem, pooling}

	size := pooling.GetOutputSize()
	previousStage := network.Stem.Stage
	for _, block := range network.Blocks {
		startsLastStage := block.Stage == resnet.StageCount && previousStage != resnet.StageCount
		isFirstTrainable := settings.LastStage && startsLastStage
		if isFirstTrainable {
			n.freezeLayers()
		}
		size = n.addBlock(block, size, isFirstTrainable)
		previousStage = block.Stage
	}
	n.trainableLayers = append(n.trainableLayers, &nn.MeanPool[float32]{PixelCount: size.X * size.Y})
	return n
}

// freezeLayers excludes the layers added so far from training.
func (n *trainableNetwork) freezeLayers() {
	n.frozenLayers = n.trainableLayers
	n.trainableLayers = nil
	clear(n.convolutions)
}

// addBlock appends block to the trainable layers and returns the size of its output.
// With isFirstTrainable, the block does not compute the gradient of its input.
func (n *trainableNetwork) addBlock(block resnet.Block, inputSize image.Point, isFirstTrainable bool) image.Point {
	residual := &nn.Residual[float32]{Threads: n.threads}
	if block.Shortcut != nil {
		shortcut := n.newConvolutionLayer(*block.Shortcut, inputSize, false)
		shortcut.SkipInputGradient = isFirstTrainable
		residual.Shortcut = nn.Sequence[float32]{shortcut}
	}
	size := inputSize
	for i, convolution := range block.Path {
		hasReLU := i < len(block.Path)-1
		layer := n.newConvolutionLayer(convolution, size, hasReLU)
		layer.SkipInputGradient = isFirstTrainable && i == 0
		residual.Path = append(residual.Path, layer)
		size = layer.GetOutputSize()
	}
	n.trainableLayers = append(n.trainableLayers, residual)
	return size
}

// newConvolutionLayer returns the layer for c and records it in n.convolutions. It folds c.Gain into the filters,
// and transposes each from channels×kernel to kernel×channels.
func (n *trainableNetwork) newConvolutionLayer(
	c resnet.Convolution, inputSize image.Point, hasReLU bool,
) *nn.Convolution[float32] {
	kernelArea := c.KernelSize * c.KernelSize
	weights := nn.NewMatrix[float32](c.OutputChannels, kernelArea*c.InputChannels)
	// Folded filters differ in scale by a factor of 1000, so the learning rate of each is relative to its scale.
	relativeRates := make([]float64, c.OutputChannels)
	for channel, filter := range weights.ListRows() {
		channelsFirst := nn.Matrix[float32]{Rows: c.InputChannels, Cols: kernelArea, Data: c.GetFilter(channel)}
		channelsLast := nn.TransposeMatrix[float32](channelsFirst)
		nn.GetVectorOperations[float32]().ScaleInto(filter, channelsLast.Data, c.Gain[channel])
		relativeRates[channel] = computeRootMeanSquare(filter)
	}
	window := nn.Window{Size: inputSize, Kernel: c.KernelSize, Stride: c.Stride, Pad: c.KernelSize / 2}
	layer := nn.NewConvolution(window, nn.Affine[float32]{Weights: weights, Bias: c.Bias})
	layer.FusedReLU = hasReLU
	layer.Threads = n.threads
	layer.Weights.Rates = relativeRates
	n.convolutions[c.Name] = layer
	return layer
}

func computeRootMeanSquare(values []float32) float64 {
	var sumOfSquares float64
	for _, value := range values {
		sumOfSquares += float64(value * value)
	}
	return math.Sqrt(sumOfSquares / float64(len(values)))
}

// computeFeatures returns one row per image, for an input with one row per pixel.
func (n *trainableNetwork) computeFeatures(input nn.Matrix[float32]) nn.Matrix[float32] {
	return n.trainableLayers.Forward(n.frozenLayers.Forward(input))
}

// exportWeights assigns new Filters, Gain and Bias slices to the convolutions of destination that were trained.
func (n *trainableNetwork) exportWeights(destination *resnet.Network) {
	for _, c := range destination.ListConvolutions() {
		layer, isTrained := n.convolutions[c.Name]
		if !isTrained {
			continue
		}
		c.Filters = make([]float32, 0, len(c.Filters))
		for _, filter := range layer.Weights.Value.ListRows() {
			channelsLast := nn.Matrix[float32]{Rows: c.KernelSize * c.KernelSize, Cols: c.InputChannels, Data: filter}
			c.Filters = append(c.Filters, nn.TransposeMatrix[float32](channelsLast).Data...)
		}
		c.Gain = slices.Repeat([]float32{1}, c.OutputChannels)
		c.Bias = layer.Bias.Value.Data
	}
}
