package resnet

import (
	"math"

	"github.com/setspan/setspan/internal/parallel"
)

const (
	// maxQuantizedWeight is just below 127, so that a weight plus a diffused error of 0.5 rounds to at most 127.
	maxQuantizedWeight = 126.9
	// maxQuantizedBias leaves most of the int32 accumulator to the convolution's sum.
	maxQuantizedBias = 1 << 28
	minFilterScale   = 1e-20
)

// quantizedFilters holds the constants of a QLinearConv node.
type quantizedFilters[T int8 | uint8] struct {
	// weights has the shape of [Convolution.Filters].
	weights   []T
	zeroPoint T
	// scales and biases have one value per output channel.
	scales []float32
	biases []int32
}

// quantizeFilters quantizes each filter of c symmetrically around zeroPoint, after folding in c.Gain and the channel
// scales of input and output. The biases are corrected for the rounding error on the mean input.
func quantizeFilters[T int8 | uint8](
	c Convolution, input, output quantization, zeroPoint T, threads int,
) quantizedFilters[T] {
	filterLength := len(c.Filters) / c.OutputChannels
	kernelArea := filterLength / c.InputChannels
	// inputScales has one value per filter weight, and inputMeans has one per input channel.
	inputScales := make([]float32, filterLength)
	for i := range inputScales {
		inputScales[i] = input.channelScales[i/kernelArea]
	}
	inputMeans := make([]float32, c.InputChannels)
	for i := range inputMeans {
		inputMeans[i] = input.channelMeans[i] / input.channelScales[i]
	}

	result := quantizedFilters[T]{
		weights:   make([]T, len(c.Filters)),
		zeroPoint: zeroPoint,
		scales:    make([]float32, c.OutputChannels),
		biases:    make([]int32, c.OutputChannels),
	}
	parallel.ForEach(c.OutputChannels, threads, func(channel int) {
		filter := c.GetFilter(channel)
		gain := c.Gain[channel] / output.channelScales[channel]
		bias := c.Bias[channel] / output.channelScales[channel]
		scaleForWeights := max(gain, -gain) * computeMaxMagnitude(filter, inputScales) / maxQuantizedWeight
		// A filter whose weights are almost 0 still needs a scale at which its bias fits.
		scaleForBias := max(bias, -bias) / input.scale / maxQuantizedBias
		scale := max(scaleForWeights, scaleForBias, minFilterScale)

		destination := result.weights[channel*filterLength:][:filterLength]
		meanError := roundFilter(destination, filter, inputScales, inputMeans, gain/scale, zeroPoint)
		result.scales[channel] = scale
		result.biases[channel] = int32(math.Round(float64((bias/scale + meanError) / input.scale)))
	})
	return result
}

// computeMaxMagnitude returns the maximum of |filter[i]·inputScales[i]|.
func computeMaxMagnitude(filter, inputScales []float32) float32 {
	const signBit = 1 << 31
	// Magnitudes have the same order as their bit patterns, and an integer max needs no NaN check.
	var maxBits uint32
	for i, inputScale := range inputScales[:len(filter)] {
		maxBits = max(maxBits, math.Float32bits(filter[i]*inputScale)&^signBit)
	}
	return math.Float32frombits(maxBits)
}

// roundFilter writes round(filter[i]·inputScales[i]·factor) + zeroPoint to destination[i], with error diffusion:
// each rounding error is added to the next weight of the same input channel, which preserves the response to smooth
// regions. It returns Σ_c e[c]·inputMeans[c], where e[c] is the error that remains at the end of input channel c.
func roundFilter[T int8 | uint8](
	destination []T, filter, inputScales, inputMeans []float32, factor float32, zeroPoint T,
) float32 {
	// Adding 1.5·2²³ rounds a float32 to an integer, which the low bits of the sum then hold in two's complement.
	const roundingOffset = 3 << 22
	kernelArea := len(filter) / len(inputMeans)
	var meanError float32
	i := 0
	for _, inputMean := range inputMeans {
		var residual float32
		for end := i + kernelArea; i < end; i++ {
			// The conversions prevent fused multiply-add, which would round differently on some CPUs.
			residual += float32(filter[i] * inputScales[i] * factor)
			shifted := float32(residual + roundingOffset)
			destination[i] = T(math.Float32bits(shifted)) + zeroPoint
			residual -= shifted - roundingOffset
		}
		meanError += residual * inputMean
	}
	return meanError
}
