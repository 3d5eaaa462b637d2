package nn

import "image"

// Window is the geometry of a square sliding window over feature maps. A batch of feature maps is a [Matrix]
// in NHWC layout: one column per channel, and one row per pixel, ordered by image, then y, then x.
type Window struct {
	// Size is the width and height of the input.
	Size image.Point
	// Kernel is the side of the window, in pixels.
	Kernel int
	// Stride is the distance between consecutive window positions.
	Stride int
	// Pad is the padding on each side of the input.
	Pad int
}

// GetOutputSize returns the width and height of the output: ⌊(Size + 2·Pad − Kernel)/Stride⌋ + 1.
func (w Window) GetOutputSize() image.Point {
	offset := 2*w.Pad - w.Kernel + w.Stride
	return w.Size.Add(image.Pt(offset, offset)).Div(w.Stride)
}

// countInputPixels returns the number of input pixels per image.
func (w Window) countInputPixels() int { return w.Size.X * w.Size.Y }

// countOutputPixels returns the number of output pixels per image.
func (w Window) countOutputPixels() int {
	size := w.GetOutputSize()
	return size.X * size.Y
}

// forEachKernelRow visits each row of the window, clipped to the input, for the output pixels [start, end)
// of a batch. The clipped row has pixelCount pixels. The first has the index kernelPixel in the window,
// and the index inputPixel in the batch.
func (w Window) forEachKernelRow(start, end int, visit func(outputPixel, kernelPixel, inputPixel, pixelCount int)) {
	outputSize := w.GetOutputSize()
	imageIndex := start / w.countOutputPixels()
	y := start % w.countOutputPixels() / outputSize.X
	x := start % outputSize.X
	for outputPixel := start; outputPixel < end; outputPixel++ {
		top := y*w.Stride - w.Pad
		left := x*w.Stride - w.Pad
		clippedLeft := max(left, 0)
		clippedRight := min(left+w.Kernel, w.Size.X)
		for row := max(top, 0); row < min(top+w.Kernel, w.Size.Y); row++ {
			kernelPixel := (row-top)*w.Kernel + clippedLeft - left
			inputPixel := (imageIndex*w.Size.Y+row)*w.Size.X + clippedLeft
			visit(outputPixel, kernelPixel, inputPixel, clippedRight-clippedLeft)
		}

		// Incrementing the coordinates avoids divisions for each pixel.
		x++
		if x == outputSize.X {
			x = 0
			y++
		}
		if y == outputSize.Y {
			y = 0
			imageIndex++
		}
	}
}
