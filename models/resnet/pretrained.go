package resnet

import (
	"math"
	"slices"

	"github.com/setspan/setspan/internal/imagenet"
	"github.com/setspan/setspan/models/internal/weights"
)

const batchNormEpsilon = 1e-5

// LoadNetwork returns the network for a safetensors file with timm's tensor names. The network aliases content and
// does not modify it. The error names the first tensor that is missing, or has the wrong type or shape.
func (a Architecture) LoadNetwork(content []byte) (*Network, error) {
	file, err := weights.ParseFile(content)
	if err != nil {
		return nil, err
	}
	network := a.newEmptyNetwork()
	for _, c := range network.ListConvolutions() {
		c.Filters, err = file.GetFloat32Tensor(
			c.Name+".weight", c.OutputChannels, c.InputChannels, c.KernelSize, c.KernelSize)
		if err != nil {
			return nil, err
		}
		if err := foldBatchNorm(c, file); err != nil {
			return nil, err
		}
	}
	foldInputDeviation(&network.Stem)
	return network, nil
}

// foldBatchNorm sets c.Gain = γ/√(σ² + ε) and c.Bias = β − c.Gain·μ from the batch normalization that follows c.
func foldBatchNorm(c *Convolution, file weights.File) error {
	gamma, err := file.GetFloat32Tensor(c.batchNormName+".weight", c.OutputChannels)
	if err != nil {
		return err
	}
	beta, err := file.GetFloat32Tensor(c.batchNormName+".bias", c.OutputChannels)
	if err != nil {
		return err
	}
	mean, err := file.GetFloat32Tensor(c.batchNormName+".running_mean", c.OutputChannels)
	if err != nil {
		return err
	}
	variance, err := file.GetFloat32Tensor(c.batchNormName+".running_var", c.OutputChannels)
	if err != nil {
		return err
	}
	c.Gain = make([]float32, c.OutputChannels)
	c.Bias = make([]float32, c.OutputChannels)
	for i := range c.OutputChannels {
		c.Gain[i] = gamma[i] / float32(math.Sqrt(float64(variance[i])+batchNormEpsilon))
		c.Bias[i] = beta[i] - c.Gain[i]*mean[i]
	}
	return nil
}

// foldInputDeviation divides the stem's filters by the ImageNet deviation of their input channel. The mean cannot be
// folded in likewise: the zero padding represents a mean pixel, so the output at the borders would change.
func foldInputDeviation(stem *Convolution) {
	deviation := imagenet.GetDeviation()
	kernelArea := stem.KernelSize * stem.KernelSize
	stem.Filters = slices.Clone(stem.Filters)
	for i := range stem.Filters {
		stem.Filters[i] /= deviation[i/kernelArea%stem.InputChannels]
	}
}
