// Package weights reads named tensors from safetensors files.
package weights

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/nlpodyssey/safetensors"
)

// File is a parsed safetensors file. Its tensors alias the bytes given to [ParseFile].
type File struct {
	tensors safetensors.SafeTensors
}

// ParseFile parses the header of a safetensors file. The caller must have verified the checksum of content.
func ParseFile(content []byte) (File, error) {
	tensors, err := safetensors.Deserialize(content)
	if err != nil {
		return File{}, fmt.Errorf("invalid safetensors file: %w", err)
	}
	return File{tensors: tensors}, nil
}

// GetFloat32Tensor returns the values of the named tensor in row-major order, without copying them.
// It fails if the tensor is missing, is not of type F32, or has another shape than expectedShape.
func (f File) GetFloat32Tensor(name string, expectedShape ...int) ([]float32, error) {
	tensor, ok := f.tensors.Tensor(name)
	if !ok {
		return nil, fmt.Errorf("the weights have no tensor %s", name)
	}
	if tensor.DType() != safetensors.F32 {
		return nil, fmt.Errorf("tensor %s has type %s, expected %s", name, tensor.DType(), safetensors.F32)
	}
	var shape []int
	for _, size := range tensor.Shape() {
		shape = append(shape, int(size))
	}
	if !slices.Equal(shape, expectedShape) {
		return nil, fmt.Errorf("tensor %s has shape %v, expected %v", name, shape, expectedShape)
	}
	return ViewAsFloat32(tensor.Data()), nil
}

// ViewAsFloat32 reinterprets little-endian bytes without copying them. Every CPU that ONNX Runtime is built for
// is little-endian.
func ViewAsFloat32(data []byte) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/4)
}
