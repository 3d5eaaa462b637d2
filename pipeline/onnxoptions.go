package pipeline

import (
	"errors"
	"math"
	"slices"

	"github.com/setspan/setspan/features"
)

// ONNXOptions hold what an .onnx file does not say. The zero value suits models from timm and torchvision.
type ONNXOptions struct {
	// Scale is the range of a floating-point input: imagenet (ImageNet's mean and standard deviation, the default),
	// unit (0 to 1), signed (−1 to 1) or raw (0 to 255).
	Scale string
	// Mean, of one value or three in input order, is subtracted after Scale, which then defaults to unit.
	Mean []float32
	// Deviation is like Mean, and divides after it.
	Deviation []float32
	// BGR feeds blue first.
	BGR bool
	// Output names the output to read. The default is the first.
	Output string
}

func (o ONNXOptions) isSet() bool {
	return o.Scale != "" || o.hasNormalization() || o.BGR || o.Output != ""
}

func (o ONNXOptions) hasNormalization() bool { return o.Mean != nil || o.Deviation != nil }

func (o ONNXOptions) buildSignature(model []byte) (features.Signature, error) {
	signature, err := features.InspectModel(model, o.Output)
	if err != nil {
		return signature, err
	}
	signature.BGR = o.BGR
	if signature.Element != "uint8" {
		signature.Scaling, err = o.buildScaling(signature.Channels)
		return signature, err
	}
	if o.Scale != "" && o.Scale != "raw" || o.hasNormalization() {
		return signature, errors.New("its input is uint8, which cannot be scaled")
	}
	return signature, nil
}

// buildScaling folds Scale, Mean and Deviation into one affine map per channel.
func (o ONNXOptions) buildScaling(channelCount int) (features.Scaling, error) {
	scaling, err := o.getBaseScaling(channelCount)
	if err != nil {
		return scaling, err
	}
	if !isValidChannelList(o.Mean) {
		return scaling, newOptionError("ONNXOptions.Mean is %v: expected one finite value or three", o.Mean)
	}
	if !isValidChannelList(o.Deviation) || slices.Contains(o.Deviation, 0) {
		return scaling, newOptionError(
			"ONNXOptions.Deviation is %v: expected one finite value or three, none of them 0", o.Deviation)
	}
	for channel := range 3 {
		if len(o.Mean) > 0 {
			scaling.Mean[channel] += o.Mean[channel%len(o.Mean)] * scaling.Deviation[channel]
		}
		if len(o.Deviation) > 0 {
			scaling.Deviation[channel] *= o.Deviation[channel%len(o.Deviation)]
		}
	}
	return scaling, nil
}

func isValidChannelList(values []float32) bool {
	hasNonFinite := slices.ContainsFunc(values, func(value float32) bool {
		return math.IsNaN(float64(value)) || math.IsInf(float64(value), 0)
	})
	return len(values) != 2 && len(values) <= 3 && !hasNonFinite
}

func (o ONNXOptions) getBaseScaling(channelCount int) (features.Scaling, error) {
	switch {
	case o.Scale == "unit" || o.Scale == "" && o.hasNormalization():
		return newUniformScaling(0, 255), nil
	case o.Scale == "signed":
		return newUniformScaling(127.5, 127.5), nil
	case o.Scale == "raw":
		return newUniformScaling(0, 1), nil
	case o.Scale != "" && o.Scale != "imagenet":
		return features.Scaling{}, newOptionError(
			"unknown ONNXOptions.Scale %q: choose imagenet, unit, signed or raw", o.Scale)
	case channelCount == 1:
		return newUniformScaling(0.449*255, 0.226*255), nil // ImageNet's statistics, averaged over the channels.
	}
	scaling := features.NewImageNetScaling()
	if o.BGR {
		slices.Reverse(scaling.Mean[:])
		slices.Reverse(scaling.Deviation[:])
	}
	return scaling, nil
}

func newUniformScaling(mean, deviation float32) features.Scaling {
	return features.Scaling{Mean: [3]float32{mean, mean, mean}, Deviation: [3]float32{deviation, deviation, deviation}}
}
