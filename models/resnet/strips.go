package resnet

import (
	"image"
	"slices"

	"github.com/setspan/setspan/internal/imagenet"
	"github.com/setspan/setspan/models/onnxgraph"
)

const (
	stemPadding = stemKernelSize / 2
	// stripWidth is one pixel more than the stem's kernel, which makes stripChannels a multiple of 4.
	stripWidth    = stemKernelSize + 1
	stripChannels = 3 * stripWidth
)

// stripFormat is the input format of the INT8 graph: im2col along the horizontal axis. For each padded row and each
// output column of the stem, a strip holds the RGB pixels under the kernel as channels. This nearly halves the
// stem's run time, because the 8-bit CPU kernels are slow on 3 channels.
type stripFormat struct{}

// GetImageShape implements [onnxgraph.InputFormat].
func (stripFormat) GetImageShape(size image.Point) []int {
	return []int{size.Y + 2*stemPadding, countStripsPerRow(size.X), stripChannels}
}

func countStripsPerRow(imageWidth int) int {
	return (imageWidth + stemStride - 1) / stemStride
}

// PackImage implements [onnxgraph.InputFormat]. It writes the stem's padding explicitly, in the ImageNet mean color,
// because a single zero point cannot represent a different value for each channel.
func (stripFormat) PackImage(destination []byte, source *image.NRGBA) {
	size := source.Rect.Size()
	mean := imagenet.GetMean()
	paddingRow := make([]byte, 3*(size.X+stripWidth))
	for i := range paddingRow {
		paddingRow[i] = uint8(mean[i%3] + 0.5)
	}
	imageRow := slices.Clone(paddingRow)
	stripCount := countStripsPerRow(size.X)
	for y := -stemPadding; y < size.Y+stemPadding; y++ {
		row := paddingRow
		if y >= 0 && y < size.Y {
			row = imageRow
			onnxgraph.PackRGB(row[3*stemPadding:], source.Pix[y*source.Stride:][:4*size.X])
		}
		for x := range stripCount {
			*(*[stripChannels]byte)(destination) = [stripChannels]byte(row[3*stemStride*x:])
			destination = destination[stripChannels:]
		}
	}
}

// convertStemToStrips returns the convolution of strips that is equivalent to stem. Its kernel is KernelSize×1,
// and its bias includes the subtraction of the ImageNet mean, because strips hold raw pixel values.
func convertStemToStrips(stem Convolution) Convolution {
	mean := imagenet.GetMean()
	converted := stem
	converted.InputChannels = stripChannels
	converted.Filters = make([]float32, stem.OutputChannels*stripChannels*stemKernelSize)
	converted.Bias = slices.Clone(stem.Bias)
	for outputChannel := range stem.OutputChannels {
		filter := converted.GetFilter(outputChannel)
		for i, weight := range stem.GetFilter(outputChannel) {
			colorChannel := i / (stemKernelSize * stemKernelSize)
			y := i / stemKernelSize % stemKernelSize
			x := i % stemKernelSize
			filter[(3*x+colorChannel)*stemKernelSize+y] = weight
			converted.Bias[outputChannel] -= stem.Gain[outputChannel] * weight * mean[colorChannel]
		}
	}
	return converted
}
