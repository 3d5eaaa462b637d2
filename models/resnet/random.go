package resnet

import (
	"math"
	"math/rand/v2"
	"slices"
)

// NewRandomNetwork returns a network with filters drawn uniformly from [−1, 1), zero biases, and a gain of
// √(3/fanIn), which keeps activations of order 1.
func (a Architecture) NewRandomNetwork(rng *rand.Rand) *Network {
	// pixelDeviation is the approximate standard deviation of the stem's input.
	const pixelDeviation = 64
	network := a.newEmptyNetwork()
	for _, c := range network.ListConvolutions() {
		fanIn := c.getFilterLength()
		c.Filters = make([]float32, c.OutputChannels*fanIn)
		for i := range c.Filters {
			c.Filters[i] = 2*rng.Float32() - 1
		}
		gain := math.Sqrt(3 / float64(fanIn))
		if c == &network.Stem {
			gain /= pixelDeviation
		}
		c.Gain = slices.Repeat([]float32{float32(gain)}, c.OutputChannels)
		c.Bias = make([]float32, c.OutputChannels)
	}
	return network
}
