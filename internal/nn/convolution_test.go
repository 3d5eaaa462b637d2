package nn

import (
	"fmt"
	"image"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// convolveNaively is the reference implementation of a convolution. It returns the Data of the output.
func convolveNaively(input Matrix[float64], window Window, filters Affine[float64]) []float64 {
	var output []float64
	outputWidth := window.GetOutputSize().X
	for imageIndex := range input.Rows / window.countInputPixels() {
		featureMap := input.GetBlock(imageIndex, window.countInputPixels())
		for pixel := range window.countOutputPixels() {
			topLeft := image.Pt(pixel%outputWidth, pixel/outputWidth).Mul(window.Stride)
			topLeft = topLeft.Sub(image.Pt(window.Pad, window.Pad))
			for channel, bias := range filters.Bias {
				output = append(output, bias+applyFilter(featureMap, window, topLeft, filters.Weights.GetRow(channel)))
			}
		}
	}
	return output
}

// applyFilter returns the dot product of filter with the zero-padded window of featureMap at topLeft.
func applyFilter(featureMap Matrix[float64], window Window, topLeft image.Point, filter []float64) float64 {
	var sum float64
	for kernelPixel := range window.Kernel * window.Kernel {
		point := topLeft.Add(image.Pt(kernelPixel%window.Kernel, kernelPixel/window.Kernel))
		if point.In(image.Rectangle{Max: window.Size}) {
			weights := filter[kernelPixel*featureMap.Cols:][:featureMap.Cols]
			sum += floats.Dot(weights, featureMap.GetRow(point.Y*window.Size.X+point.X))
		}
	}
	return sum
}

func TestConvolutionMatchesReferenceAndAdjoints(t *testing.T) {
	// The larger inputs have several image groups of several chunks each.
	for _, window := range []Window{
		{Size: image.Pt(37, 30), Kernel: 3, Stride: 1, Pad: 1},
		{Size: image.Pt(61, 64), Kernel: 7, Stride: 2, Pad: 3},
		{Size: image.Pt(33, 30), Kernel: 1, Stride: 1},
		{Size: image.Pt(5, 4), Kernel: 1, Stride: 2},
	} {
		t.Run(fmt.Sprintf("%+v", window), func(t *testing.T) {
			checkConvolution(t, window)
		})
	}
}

func checkConvolution(t *testing.T, window Window) {
	const imageCount, inputChannels, outputChannels = 5, 2, 3
	rng := newTestRNG()
	newFilters := func() Affine[float64] {
		return Affine[float64]{
			Weights: newGaussianMatrix(outputChannels, inputChannels*window.Kernel*window.Kernel, rng),
			Bias:    newGaussianMatrix(1, outputChannels, rng).Data,
		}
	}
	input := newGaussianMatrix(imageCount*window.countInputPixels(), inputChannels, rng)
	filters := newFilters()
	layer := NewConvolution(window, filters)
	expected := convolveNaively(input, window, filters)
	requireClose(t, "output", layer.Forward(input).Data, expected, 1e-10)

	// The output is linear in the input and in the parameters. So for any perturbation δ of either,
	// ⟨its gradient, δ⟩ equals ⟨output gradient, change of the output⟩.
	outputGradient := newGaussianMatrix(len(expected)/outputChannels, outputChannels, rng)
	inputGradient := layer.Backward(outputGradient.Clone())

	inputDelta := newGaussianMatrix(input.Rows, inputChannels, rng)
	filtersWithoutBias := Affine[float64]{Weights: filters.Weights, Bias: make([]float64, outputChannels)}
	inputError := floats.Dot(inputGradient.Data, inputDelta.Data) -
		floats.Dot(outputGradient.Data, convolveNaively(inputDelta, window, filtersWithoutBias))

	filterDelta := newFilters()
	paramError := floats.Dot(layer.Weights.Gradient.Data, filterDelta.Weights.Data) +
		floats.Dot(layer.Bias.Gradient.Data, filterDelta.Bias) -
		floats.Dot(outputGradient.Data, convolveNaively(input, window, filterDelta))

	if !(math.Abs(inputError)+math.Abs(paramError) < 1e-8) {
		t.Errorf("adjoint errors = %g (input) and %g (parameters), expected a total below 1e-8", inputError, paramError)
	}
}

func TestMaxPoolIgnoresPadding(t *testing.T) {
	pool := MaxPool[float64]{Size: image.Pt(3, 3), Kernel: 3, Stride: 2, Pad: 1}
	input := Matrix[float64]{Rows: 9, Cols: 1, Data: []float64{-1, -2, -3, -4, -9, -6, -7, -8, -5}}
	actual := pool.Forward(input).Data
	expected := []float64{-1, -2, -4, -5}
	if !slices.Equal(actual, expected) {
		t.Errorf("output = %v, expected %v", actual, expected)
	}
}
