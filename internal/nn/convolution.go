package nn

// Convolution is a 2D convolution layer on feature maps in the layout of [Window].
type Convolution[T Float] struct {
	Window
	// Weights has one row per output channel, of Kernel×Kernel×input channels values.
	Weights *Param[T]
	// Bias has one row per output channel.
	Bias *Param[T]
	// FusedReLU fuses a ReLU into the layer, which saves a separate output buffer.
	FusedReLU bool
	// SkipInputGradient marks the first trainable layer, for which Backward skips the input gradient.
	SkipInputGradient bool
	// Threads limits the goroutines. The default is the number of cores.
	Threads int

	input         Matrix[T]
	output        Matrix[T]
	inputGradient Matrix[T]
	// partialGradients has the flattened weight gradient of each image group after the first.
	partialGradients Matrix[T]
}

// NewConvolution returns a layer whose parameters are initialized with a copy of filters.
func NewConvolution[T Float](window Window, filters Affine[T]) *Convolution[T] {
	layer := &Convolution[T]{
		Window:  window,
		Weights: newParam[T](filters.Weights.Rows, filters.Weights.Cols),
		Bias:    newParam[T](len(filters.Bias), 1),
	}
	copy(layer.Weights.Value.Data, filters.Weights.Data)
	copy(layer.Bias.Value.Data, filters.Bias)
	return layer
}

// AsAffine returns the filters. The result shares memory with the layer.
func (c *Convolution[T]) AsAffine() Affine[T] {
	return Affine[T]{Weights: c.Weights.Value, Bias: c.Bias.Value.Data}
}

// Forward implements [Layer].
func (c *Convolution[T]) Forward(x Matrix[T]) Matrix[T] {
	c.input = x
	ApplyConvolution(&c.output, x, c.Window, c.AsAffine(), c.FusedReLU, c.Threads)
	return c.output
}

// ApplyConvolution resizes output and sets it to the convolution of input with filters, followed by a ReLU
// if withReLU is set. Concurrent calls may share all arguments except output.
func ApplyConvolution[T Float](
	output *Matrix[T], input Matrix[T], window Window, filters Affine[T], withReLU bool, threads int,
) {
	imageCount := input.Rows / window.countInputPixels()
	output.Resize(imageCount*window.countOutputPixels(), len(filters.Bias))
	forEachChunk(window, input, threads, func(chunk convolutionChunk[T]) {
		patches := chunk.extractPatches()
		chunkOutput := output.sliceRows(chunk.outputStart, chunk.outputEnd)
		chunkOutput.fillRows(filters.Bias)
		chunkOutput.accumulateProduct(chunk.threads, 1, patches.AsFactor(), filters.Weights.AsTransposedFactor())
		if withReLU {
			ApplyReLU(chunkOutput)
		}
	})
}

// Backward implements [Layer].
func (c *Convolution[T]) Backward(gradient Matrix[T]) Matrix[T] {
	weights := c.Weights.Value
	groupCount := countImageGroups(c.Window, c.input)
	c.partialGradients.Resize(groupCount-1, len(weights.Data))
	groupBiasGradients := NewMatrix[T](groupCount, weights.Rows)
	if !c.SkipInputGradient {
		c.inputGradient.Resize(c.input.Rows, c.input.Cols)
	}

	forEachChunk(c.Window, c.input, c.Threads, func(chunk convolutionChunk[T]) {
		chunkGradient := gradient.sliceRows(chunk.outputStart, chunk.outputEnd)
		c.backpropagateChunk(chunk, chunkGradient, groupBiasGradients.GetRow(chunk.groupIndex))
	})

	copy(c.Bias.Gradient.Data, groupBiasGradients.sumColumns())
	ops := GetVectorOperations[T]()
	forEachCacheBlock(len(weights.Data), c.Threads, func(start, end int) {
		for row := range c.partialGradients.Rows {
			ops.Add(c.Weights.Gradient.Data[start:end], c.partialGradients.GetRow(row)[start:end])
		}
	})
	return c.inputGradient
}

// backpropagateChunk accumulates the bias, weight and input gradients of chunk's group.
// gradient has the chunk's rows of the output gradient.
func (c *Convolution[T]) backpropagateChunk(chunk convolutionChunk[T], gradient Matrix[T], biasGradient []T) {
	if c.FusedReLU {
		applyReLUGradient(gradient.Data, c.output.sliceRows(chunk.outputStart, chunk.outputEnd).Data, 1)
	}
	GetVectorOperations[T]().Add(biasGradient, gradient.sumColumns())

	weightGradient := c.Weights.Gradient
	if chunk.groupIndex > 0 {
		weightGradient.Data = c.partialGradients.GetRow(chunk.groupIndex - 1)
	}
	beta := T(1)
	if chunk.isFirstInGroup {
		beta = 0 // Discard the previous batch's gradient.
	}
	patches := chunk.extractPatches()
	weightGradient.accumulateProduct(chunk.threads, beta, gradient.AsTransposedFactor(), patches.AsFactor())

	if !c.SkipInputGradient {
		chunk.accumulateInputGradient(c.inputGradient, gradient, c.Weights.Value)
	}
}

// Params implements [Layer].
func (c *Convolution[T]) Params() []*Param[T] { return []*Param[T]{c.Weights, c.Bias} }
