package onnxrt

import (
	"errors"
	"fmt"
	"unsafe"

	ort "github.com/yalue/onnxruntime_go"
)

// ElementType is the element type of a tensor. Models can also report types that have no constant here.
type ElementType string

// The element types that an [Input] can have.
const (
	Uint8   ElementType = "uint8"
	Float16 ElementType = "float16"
	Float32 ElementType = "float32"
	Float64 ElementType = "float64"
)

var elementTypes = map[ElementType]struct {
	native    ort.TensorElementDataType
	byteCount int
}{
	Uint8:   {ort.TensorElementDataTypeUint8, 1},
	Float16: {ort.TensorElementDataTypeFloat16, 2},
	Float32: {ort.TensorElementDataTypeFloat, 4},
	Float64: {ort.TensorElementDataTypeDouble, 8},
}

// GetByteCount returns the size of one element, or 0 if t is not one of the constants.
func (t ElementType) GetByteCount() int {
	return elementTypes[t].byteCount
}

// convertElementType returns the constant for a native type, or else the runtime's name for it.
func convertElementType(native ort.TensorElementDataType) ElementType {
	for elementType, properties := range elementTypes {
		if properties.native == native {
			return elementType
		}
	}
	return ElementType(native.String())
}

// Input is an input tensor. The runtime reads Data in place.
type Input struct {
	ElementType ElementType
	Shape       []int
	// Data holds the elements in row-major order and native byte order.
	Data []byte
}

// NewFloat32Input returns an input that aliases values.
func NewFloat32Input(values []float32, shape ...int) Input {
	data := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
	return Input{ElementType: Float32, Shape: shape, Data: data}
}

// Output is a float32 output tensor in Go memory.
type Output struct {
	Shape []int
	// Data holds the elements in row-major order.
	Data []float32
}

// CountElements returns the product of the dimensions of shape.
func CountElements(shape []int) int {
	count := 1
	for _, size := range shape {
		count *= size
	}
	return count
}

// newNativeValue returns a value that aliases input.Data. The caller must destroy it.
func newNativeValue(input Input) (ort.Value, error) {
	properties, ok := elementTypes[input.ElementType]
	if !ok {
		return nil, fmt.Errorf("element type is %q, expected uint8, float16, float32 or float64", input.ElementType)
	}
	expectedByteCount := CountElements(input.Shape) * properties.byteCount
	if len(input.Data) != expectedByteCount {
		return nil, fmt.Errorf("data has %d bytes, expected %d for %s of shape %v",
			len(input.Data), expectedByteCount, input.ElementType, input.Shape)
	}
	shape := make(ort.Shape, len(input.Shape))
	for axis, size := range input.Shape {
		shape[axis] = int64(size)
	}
	return ort.NewCustomDataTensor(shape, input.Data, properties.native)
}

// convertOutput returns the data of value without a copy. The binding has already copied it to Go memory,
// so it stays valid after value is destroyed.
func convertOutput(value ort.Value) (Output, error) {
	tensor, ok := value.(*ort.Tensor[float32])
	if !ok {
		return Output{}, errors.New("it is not a float32 tensor")
	}
	return Output{Shape: convertShape(tensor.GetShape()), Data: tensor.GetData()}, nil
}

func convertShape(native ort.Shape) []int {
	shape := make([]int, len(native))
	for axis, size := range native {
		shape[axis] = int(size)
	}
	return shape
}

// destroyValues destroys the elements of values that are not nil.
func destroyValues(values []ort.Value) {
	for _, value := range values {
		if value != nil {
			_ = value.Destroy() // It cannot fail for a tensor.
		}
	}
}
