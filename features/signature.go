package features

import (
	"fmt"
	"image"
	"slices"

	"github.com/setspan/setspan/internal/imagenet"
	"github.com/setspan/setspan/internal/onnxrt"
)

// The values of [Signature.Layout].
const (
	layoutNCHW = "NCHW"
	layoutNHWC = "NHWC"
	layoutNHW  = "NHW"
)

const maxFixedBatchSize = 1024

// Signature describes the input and the selected output of an ONNX image model.
type Signature struct {
	// Input is the name of the model's only input.
	Input string `json:"input"`
	// Output is the name of the output that holds the features.
	Output string `json:"output"`
	// CastOutput is set if the output is not float32.
	CastOutput bool `json:"cast_output,omitempty"`
	// Layout is NCHW, NHWC or, for grayscale images without a channel axis, NHW.
	Layout string `json:"layout"`
	// Element is the input's element type: uint8, float16, float32 or float64.
	Element string `json:"element"`
	// Batch is the fixed batch size, or 0 if the batch axis is dynamic.
	Batch int `json:"batch,omitempty"`
	// Channels is 1 for grayscale or 3 for color.
	Channels int `json:"channels"`
	// Size is the input's width and height. [InspectModel] returns 0 for a dynamic axis.
	Size image.Point `json:"-"`
	// BGR selects the channel order BGR instead of RGB.
	BGR bool `json:"bgr,omitempty"`
	// Scaling applies to floating-point inputs only.
	Scaling Scaling `json:"scaling,omitzero"`
}

// Scaling maps a pixel value v in [0, 255] to (v − Mean[c])/Deviation[c], where c is the index of the channel in the
// input tensor. A grayscale input uses index 0.
type Scaling struct {
	Mean      [3]float32 `json:"mean"`
	Deviation [3]float32 `json:"deviation"`
}

// NewImageNetScaling returns the channel statistics of ImageNet, in RGB order.
func NewImageNetScaling() Scaling {
	return Scaling{Mean: imagenet.GetMean(), Deviation: imagenet.GetDeviation()}
}

// InspectModel returns the signature of an ONNX image model, given the content of its file. It selects the output
// called outputName, or the first output if outputName is empty. The caller sets BGR, Scaling and a dynamic Size.
func InspectModel(model []byte, outputName string) (Signature, error) {
	inputs, outputs, err := onnxrt.InspectModel(model)
	if err != nil {
		return Signature{}, err
	}
	if len(inputs) != 1 || len(outputs) == 0 {
		return Signature{}, fmt.Errorf("the model has %d inputs and %d outputs, expected 1 input and at least 1 output",
			len(inputs), len(outputs))
	}
	signature, err := inspectInput(inputs[0])
	if err != nil {
		return Signature{}, err
	}
	output, err := selectOutput(outputs, outputName)
	if err != nil {
		return Signature{}, err
	}
	signature.Output = output.Name
	signature.CastOutput = output.ElementType != onnxrt.Float32
	return signature, nil
}

func selectOutput(outputs []onnxrt.TensorInfo, name string) (onnxrt.TensorInfo, error) {
	if name == "" {
		return outputs[0], nil
	}
	var names []string
	for _, output := range outputs {
		if output.Name == name {
			return output, nil
		}
		names = append(names, output.Name)
	}
	return onnxrt.TensorInfo{}, fmt.Errorf("the model has no output %q: expected one of %q", name, names)
}

// inspectInput returns the fields of the signature that describe the input. It infers the layout from the shape.
func inspectInput(input onnxrt.TensorInfo) (Signature, error) {
	if input.ElementType.GetByteCount() == 0 {
		return Signature{}, fmt.Errorf("input %q has type %s, expected uint8, float16, float32 or float64",
			input.Name, input.ElementType)
	}
	shape := make([]int, len(input.Shape))
	for axis, size := range input.Shape {
		shape[axis] = max(size, 0) // A signature has 0 for a dynamic axis.
	}
	signature := Signature{Input: input.Name, Element: string(input.ElementType)}
	switch {
	case len(shape) == 4 && isChannelCount(shape[1]):
		signature.Layout = layoutNCHW
		signature.Channels = shape[1]
		signature.Size = image.Pt(shape[3], shape[2])
	case len(shape) == 4 && isChannelCount(shape[3]):
		signature.Layout = layoutNHWC
		signature.Channels = shape[3]
		signature.Size = image.Pt(shape[2], shape[1])
	case len(shape) == 4 && shape[1] == 0 && shape[3] == 0: // The Transformers library exports all axes as dynamic.
		signature.Layout = layoutNCHW
		signature.Channels = 3
	case len(shape) == 3 && shape[2] != 3:
		signature.Layout = layoutNHW
		signature.Channels = 1
		signature.Size = image.Pt(shape[2], shape[1])
	default:
		return Signature{}, fmt.Errorf("input %q has shape %v, expected a batch of images with 1 or 3 channels",
			input.Name, input.Shape)
	}
	signature.Batch = shape[0]
	return signature, nil
}

func isChannelCount(size int) bool {
	return size == 1 || size == 3
}

// Validate returns an error that names the first invalid field of s.
func (s Signature) Validate() error {
	if err := ValidateSize(s.Size); err != nil {
		return err
	}
	switch {
	case s.Batch < 0 || s.Batch > maxFixedBatchSize:
		return fmt.Errorf("invalid fixed batch size %d: expected a value in [0, %d]", s.Batch, maxFixedBatchSize)
	case s.getElementType().GetByteCount() == 0:
		return fmt.Errorf("invalid input element type %q: expected uint8, float16, float32 or float64", s.Element)
	case s.Layout != layoutNCHW && s.Layout != layoutNHWC && s.Layout != layoutNHW:
		return fmt.Errorf("invalid input layout %q: expected NCHW, NHWC or NHW", s.Layout)
	case !isChannelCount(s.Channels):
		return fmt.Errorf("invalid input channel count %d: expected 1 or 3", s.Channels)
	case s.Layout == layoutNHW && s.Channels != 1:
		return fmt.Errorf("invalid input channel count %d: expected 1 for the layout NHW", s.Channels)
	case s.getElementType() != onnxrt.Uint8 && slices.Contains(s.Scaling.Deviation[:s.Channels], 0):
		return fmt.Errorf("invalid input deviation %v: expected nonzero values", s.Scaling.Deviation[:s.Channels])
	}
	return nil
}

func (s Signature) getElementType() onnxrt.ElementType {
	return onnxrt.ElementType(s.Element)
}
