package nn

import (
	"math"
	"slices"

	"github.com/setspan/setspan/internal/parallel"
)

// MaxPool is 2D max pooling of each channel. It ignores the padding.
type MaxPool[T Float] struct {
	Window
	// Threads limits the goroutines. The default is the number of cores.
	Threads int

	output        Matrix[T]
	inputGradient Matrix[T]
	// argmaxIndexes has, for each output value, its index in the input's Data.
	argmaxIndexes []int32
}

// Forward implements [Layer].
func (p *MaxPool[T]) Forward(x Matrix[T]) Matrix[T] {
	imageCount := x.Rows / p.countInputPixels()
	p.output.Resize(imageCount*p.countOutputPixels(), x.Cols)
	valueCount := len(p.output.Data)
	p.argmaxIndexes = slices.Grow(p.argmaxIndexes[:0], valueCount)[:valueCount]
	parallel.ForEach(imageCount, p.Threads, func(imageIndex int) {
		p.poolImage(x, imageIndex)
	})
	return p.output
}

// poolImage sets the output and the argmax indexes of one image of the batch x.
func (p *MaxPool[T]) poolImage(x Matrix[T], imageIndex int) {
	channels := x.Cols
	start := imageIndex * p.countOutputPixels()
	end := start + p.countOutputPixels()
	p.output.sliceRows(start, end).fillRows([]T{T(math.Inf(-1))})
	p.forEachKernelRow(start, end, func(outputPixel, _, inputPixel, pixelCount int) {
		maxima := p.output.GetRow(outputPixel)
		argmaxIndexes := p.argmaxIndexes[outputPixel*channels:][:channels]
		for offset := inputPixel * channels; offset < (inputPixel+pixelCount)*channels; offset += channels {
			for channel, value := range x.Data[offset:][:channels] {
				if value > maxima[channel] {
					maxima[channel] = value
					argmaxIndexes[channel] = int32(offset + channel)
				}
			}
		}
	})
}

// Backward implements [Layer].
func (p *MaxPool[T]) Backward(gradient Matrix[T]) Matrix[T] {
	outputPixelCount := p.countOutputPixels()
	imageCount := gradient.Rows / outputPixelCount
	p.inputGradient.Resize(imageCount*p.countInputPixels(), gradient.Cols)
	parallel.ForEach(imageCount, p.Threads, func(imageIndex int) {
		clear(p.inputGradient.GetBlock(imageIndex, p.countInputPixels()).Data)
		argmaxIndexes := p.argmaxIndexes[imageIndex*outputPixelCount*gradient.Cols:]
		for i, value := range gradient.GetBlock(imageIndex, outputPixelCount).Data {
			p.inputGradient.Data[argmaxIndexes[i]] += value
		}
	})
	return p.inputGradient
}

// Params implements [Layer].
func (*MaxPool[T]) Params() []*Param[T] { return nil }

// MeanPool is global average pooling. Its output has one row per image.
type MeanPool[T Float] struct {
	// PixelCount is the number of input rows per image. It is required.
	PixelCount int

	inputGradient Matrix[T]
}

// Forward implements [Layer].
func (p *MeanPool[T]) Forward(x Matrix[T]) Matrix[T] {
	ops := GetVectorOperations[T]()
	output := NewMatrix[T](x.Rows/p.PixelCount, x.Cols)
	for i := range output.Rows {
		sums := x.GetBlock(i, p.PixelCount).sumColumns()
		ops.ScaleInto(output.GetRow(i), sums, 1/T(p.PixelCount))
	}
	return output
}

// Backward implements [Layer].
func (p *MeanPool[T]) Backward(gradient Matrix[T]) Matrix[T] {
	GetVectorOperations[T]().Scale(gradient.Data, 1/T(p.PixelCount))
	p.inputGradient.Resize(gradient.Rows*p.PixelCount, gradient.Cols)
	for i := range gradient.Rows {
		p.inputGradient.GetBlock(i, p.PixelCount).fillRows(gradient.GetRow(i))
	}
	return p.inputGradient
}

// Params implements [Layer].
func (*MeanPool[T]) Params() []*Param[T] { return nil }
