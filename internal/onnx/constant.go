package onnx

import (
	"unsafe"

	"github.com/x448/float16"
)

// Element is a Go type that a constant can hold.
type Element interface {
	float32 | float16.Float16 | uint8 | int8 | int32
}

// initializer is a constant tensor whose data [Graph.EncodeModel] writes.
type initializer struct {
	// header is the encoded initializer field up to its raw data.
	header    message
	byteCount int
	writeData func(destination []byte)
}

// AddConstant adds a tensor to graph and returns its name. values must not change before [Graph.EncodeModel].
func AddConstant[T Element](graph *Graph, name string, values []T, shape ...int) string {
	writeValues := func(destination []T) {
		copy(destination, values)
	}
	return AddLazyConstant(graph, name, writeValues, shape...)
}

// AddLazyConstant is like [AddConstant], but [Graph.EncodeModel] calls writeValues to write the values directly into
// the encoded model, which saves a copy.
func AddLazyConstant[T Element](graph *Graph, name string, writeValues func(destination []T), shape ...int) string {
	var tensor message
	elementCount := 1
	for _, size := range shape {
		tensor = tensor.appendInt(tensorDimensionField, int64(size))
		elementCount *= size
	}
	byteCount := elementCount * int(unsafe.Sizeof(T(0)))
	tensor = tensor.appendInt(tensorDataTypeField, int64(getElementType[T]()))
	tensor = tensor.appendString(tensorNameField, name)
	tensor = tensor.appendFieldHeader(tensorRawDataField, byteCount)

	header := message{}.appendFieldHeader(graphInitializerField, len(tensor)+byteCount)
	graph.initializers = append(graph.initializers, initializer{
		header:    append(header, tensor...),
		byteCount: byteCount,
		writeData: func(destination []byte) {
			// ONNX is little-endian, like every CPU that ONNX Runtime is built for.
			writeValues(unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(destination))), elementCount))
		},
	})
	return name
}

func getElementType[T Element]() ElementType {
	switch any(T(0)).(type) {
	case float32:
		return Float32
	case float16.Float16:
		return Float16
	case uint8:
		return Uint8
	case int8:
		return Int8
	default:
		return Int32
	}
}
