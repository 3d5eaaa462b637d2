package nn

import (
	"sync"

	"github.com/setspan/setspan/internal/parallel"
)

// chunkPixelCount is the maximum number of output pixels per matrix product. It keeps their patches in the CPU cache.
const chunkPixelCount = 800

// These pools hold a *Matrix of each element type, for patches and their gradients.
var (
	float32ScratchPool sync.Pool
	float64ScratchPool sync.Pool
)

// convolutionChunk is a range of output pixels that a convolution computes with one matrix product (im2col).
// A batch is partitioned into groups of whole images. Groups run in parallel, and the chunks of a group in sequence.
type convolutionChunk[T Float] struct {
	window Window
	// input is the whole batch.
	input Matrix[T]
	// The chunk has the output rows [outputStart, outputEnd).
	outputStart int
	outputEnd   int
	// Its group has the input rows [groupInputStart, groupInputEnd).
	groupInputStart int
	groupInputEnd   int
	groupIndex      int
	isFirstInGroup  bool
	// threads is the thread count of the chunk's matrix products, or noPartitioning.
	threads int
	scratch *Matrix[T]
}

// countImageGroups returns a power of two. It depends only on the shapes, so that the order of summation
// is the same for every thread count.
func countImageGroups[T Float](window Window, input Matrix[T]) int {
	imageCount := input.Rows / window.countInputPixels()
	outputPixelCount := imageCount * window.countOutputPixels()
	groupCount := 1
	for groupCount < maxPartCount && 2*groupCount <= imageCount && groupCount*chunkPixelCount <= outputPixelCount {
		groupCount *= 2
	}
	return groupCount
}

func getScratchPool[T Float]() *sync.Pool {
	if _, ok := any(T(0)).(float64); ok {
		return &float64ScratchPool
	}
	return &float32ScratchPool
}

// forEachChunk visits every chunk of a convolution of input. visit runs concurrently for different groups.
func forEachChunk[T Float](window Window, input Matrix[T], threads int, visit func(convolutionChunk[T])) {
	imageCount := input.Rows / window.countInputPixels()
	groupCount := countImageGroups(window, input)
	pool := getScratchPool[T]()
	parallel.ForEach(groupCount, threads, func(groupIndex int) {
		scratch, ok := pool.Get().(*Matrix[T])
		if !ok {
			scratch = &Matrix[T]{}
		}
		defer pool.Put(scratch)

		startImage := groupIndex * imageCount / groupCount
		endImage := (groupIndex + 1) * imageCount / groupCount
		chunk := convolutionChunk[T]{
			window:          window,
			input:           input,
			groupInputStart: startImage * window.countInputPixels(),
			groupInputEnd:   endImage * window.countInputPixels(),
			groupIndex:      groupIndex,
			threads:         threads,
			scratch:         scratch,
		}
		if groupCount > 1 {
			chunk.threads = noPartitioning
		}

		groupStart := startImage * window.countOutputPixels()
		groupEnd := endImage * window.countOutputPixels()
		for start := groupStart; start < groupEnd; start += chunkPixelCount {
			chunk.outputStart = start
			chunk.outputEnd = min(start+chunkPixelCount, groupEnd)
			chunk.isFirstInGroup = start == groupStart
			visit(chunk)
		}
	})
}

// isPointwise reports whether the patches equal the input rows.
func (c convolutionChunk[T]) isPointwise() bool { return c.window.Kernel == 1 && c.window.Stride == 1 }

// extractPatches is im2col. It returns one row per output pixel, with the Kernel×Kernel×channels input values
// under its window, and zeros for the padding. The result is valid until the next use of c.scratch.
func (c convolutionChunk[T]) extractPatches() Matrix[T] {
	if c.isPointwise() {
		return c.input.sliceRows(c.outputStart, c.outputEnd)
	}
	channels := c.input.Cols
	c.scratch.Resize(c.outputEnd-c.outputStart, c.window.Kernel*c.window.Kernel*channels)
	patches := c.scratch.Data
	writtenCount := 0
	c.window.forEachKernelRow(c.outputStart, c.outputEnd, func(outputPixel, kernelPixel, inputPixel, pixelCount int) {
		offset := (outputPixel-c.outputStart)*c.scratch.Cols + kernelPixel*channels
		clear(patches[writtenCount:offset])
		copiedCount := copy(patches[offset:], c.input.Data[inputPixel*channels:][:pixelCount*channels])
		writtenCount = offset + copiedCount
	})
	clear(patches[writtenCount:])
	return *c.scratch
}

// accumulateInputGradient is col2im. It computes the patch gradients gradient·weights, and adds them to
// inputGradient, which covers the whole batch. The first chunk of a group resets the group's rows.
func (c convolutionChunk[T]) accumulateInputGradient(inputGradient, gradient, weights Matrix[T]) {
	if c.isPointwise() {
		chunkRows := inputGradient.sliceRows(c.outputStart, c.outputEnd)
		chunkRows.SetProductInParallel(c.threads, gradient.AsFactor(), weights.AsFactor())
		return
	}
	if c.isFirstInGroup {
		clear(inputGradient.sliceRows(c.groupInputStart, c.groupInputEnd).Data)
	}
	// extractPatches has given c.scratch the shape of the patches.
	c.scratch.SetProductInParallel(c.threads, gradient.AsFactor(), weights.AsFactor())
	channels := c.input.Cols
	add := GetVectorOperations[T]().Add
	c.window.forEachKernelRow(c.outputStart, c.outputEnd, func(outputPixel, kernelPixel, inputPixel, pixelCount int) {
		length := pixelCount * channels
		patchGradient := c.scratch.GetRow(outputPixel - c.outputStart)
		add(inputGradient.Data[inputPixel*channels:][:length], patchGradient[kernelPixel*channels:][:length])
	})
}
