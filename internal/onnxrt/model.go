package onnxrt

import (
	"errors"

	ort "github.com/yalue/onnxruntime_go"
)

// Model is an ONNX model, with the inputs that a session feeds and the outputs that it returns.
type Model struct {
	// Content is the content of an .onnx file. It must not be modified while a session is open.
	Content []byte
	// InputNames gives the order of the inputs of a run.
	InputNames []string
	// OutputNames gives the order of the outputs of a run. Each must be a float32 tensor.
	OutputNames []string
	// FixedBatchSize is the size of the batch axis if the model fixes it. The default, 0, means that it is dynamic.
	FixedBatchSize int
}

// TensorInfo describes an input or an output of a model.
type TensorInfo struct {
	Name        string
	ElementType ElementType
	// Shape is negative for each dynamic axis.
	Shape []int
}

// InspectModel returns the inputs and the outputs that the content of an .onnx file declares.
func InspectModel(content []byte) (inputs, outputs []TensorInfo, err error) {
	if _, err := LoadRuntime(); err != nil {
		return nil, nil, err
	}
	if len(content) == 0 {
		return nil, nil, errors.New("the file is empty")
	}
	nativeInputs, nativeOutputs, err := ort.GetInputOutputInfoWithONNXData(content)
	if err != nil {
		return nil, nil, err
	}
	return convertTensorInfos(nativeInputs), convertTensorInfos(nativeOutputs), nil
}

func convertTensorInfos(nativeInfos []ort.InputOutputInfo) []TensorInfo {
	infos := make([]TensorInfo, len(nativeInfos))
	for i, native := range nativeInfos {
		infos[i] = TensorInfo{
			Name:        native.Name,
			ElementType: convertElementType(native.DataType),
			Shape:       convertShape(native.Dimensions),
		}
	}
	return infos
}
