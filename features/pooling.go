package features

import (
	"errors"
	"fmt"
	"image"
	"math"

	"github.com/setspan/setspan/internal/onnxrt"
)

// averagePooling reduces a model's output to one vector per image, by the mean over its spatial or token axes.
// Its fields serve to locate the channel axis.
type averagePooling struct {
	inputSize           image.Point
	isInputChannelsLast bool
}

// poolOutput returns batchSize vectors for an output of shape N×C, N×C×1, N×tokens×C, N×C×H×W or N×H×W×C.
// The axis N may be absent if batchSize is 1. It fails for any other shape, and for NaN or infinite values.
func (p averagePooling) poolOutput(output onnxrt.Output, batchSize int) ([][]float32, error) {
	shape := output.Shape
	if batchSize == 1 && (len(shape) < 2 || shape[0] != 1) { // The model squeezed its batch axis.
		shape = append([]int{1}, shape...)
	}
	if len(shape) < 2 || len(shape) > 4 || shape[0] != batchSize || len(output.Data) == 0 {
		return nil, fmt.Errorf("the output has shape %v, expected a vector or a feature map for each of %d images",
			shape, batchSize)
	}

	valuesPerImage := len(output.Data) / batchSize
	channelCount := shape[len(shape)-1]
	positionStride := channelCount
	channelStride := 1
	if p.isChannelsFirst(shape) {
		channelCount = shape[1]
		positionStride = 1
		channelStride = valuesPerImage / channelCount
	}
	positionCount := valuesPerImage / channelCount

	vectors := make([][]float32, batchSize)
	for i := range vectors {
		values := output.Data[i*valuesPerImage:]
		vectors[i] = make([]float32, channelCount)
		for channel := range channelCount {
			var sum float64
			for position := range positionCount {
				sum += float64(values[position*positionStride+channel*channelStride])
			}
			if math.IsNaN(sum) || math.IsInf(sum, 0) {
				return nil, errors.New("the output contains NaN or infinity")
			}
			vectors[i][channel] = float32(sum / float64(positionCount))
		}
	}
	return vectors, nil
}

// isChannelsFirst reports whether axis 1 of shape is the channel axis. Converted models often change their layout
// internally, so the pair of axes whose aspect ratio is closer to the input's is taken as spatial.
// The input's layout only breaks a tie.
func (p averagePooling) isChannelsFirst(shape []int) bool {
	if len(shape) < 4 {
		return shape[len(shape)-1] == 1 // Otherwise the output is a vector or a sequence of tokens.
	}
	channelsFirstError := p.computeAspectRatioError(shape[2], shape[3])
	channelsLastError := p.computeAspectRatioError(shape[1], shape[2])
	if channelsFirstError == channelsLastError {
		return !p.isInputChannelsLast
	}
	return channelsFirstError < channelsLastError
}

// computeAspectRatioError returns |log((height/width) / (inputSize.Y/inputSize.X))|.
func (p averagePooling) computeAspectRatioError(height, width int) float64 {
	return math.Abs(math.Log(float64(height*p.inputSize.X) / float64(width*p.inputSize.Y)))
}
