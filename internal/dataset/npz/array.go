package npz

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/x448/float16"
)

// utf32Bytes is the size of one character of a NumPy Unicode string.
const utf32Bytes = 4

// DataType is a NumPy dtype without its byte order.
type DataType struct {
	// Kind is NumPy's dtype.kind, such as 'f' (float), 'i' (integer), 'u' (unsigned), 'S' (bytes) or 'U' (Unicode).
	Kind byte
	// ItemSize is the size of one element in bytes.
	ItemSize int
}

// Array is a NumPy array whose elements are not yet decoded.
type Array struct {
	Shape []int

	dataType      DataType
	byteOrder     binary.ByteOrder
	isColumnMajor bool
	data          []byte
}

// NewColumnMajorArray returns an array that aliases data. It is an error if len(data) does not match shape.
func NewColumnMajorArray(shape []int, dataType DataType, byteOrder binary.ByteOrder, data []byte) (*Array, error) {
	array := &Array{Shape: shape, dataType: dataType, byteOrder: byteOrder, isColumnMajor: true, data: data}
	if err := array.validateSize(); err != nil {
		return nil, err
	}
	return array, nil
}

// validateSize returns an error unless a.data contains exactly the elements of a.Shape.
func (a *Array) validateSize() error {
	if a.dataType.ItemSize == 0 {
		return fmt.Errorf("the dtype of kind %q has the item size 0, expected at least 1", a.dataType.Kind)
	}
	expectedBytes := float64(a.dataType.ItemSize) // An integer product could overflow.
	for _, length := range a.Shape {
		expectedBytes *= float64(length)
	}
	if expectedBytes != float64(len(a.data)) {
		return fmt.Errorf("the data has %d bytes, expected %.0f for the shape %v", len(a.data), expectedBytes, a.Shape)
	}
	return nil
}

// TransposeMatrix returns the transpose of a two-dimensional array. The result aliases the data of a.
func (a *Array) TransposeMatrix() *Array {
	transposed := *a
	transposed.Shape = []int{a.Shape[1], a.Shape[0]}
	transposed.isColumnMajor = !a.isColumnMajor
	return &transposed
}

func (a *Array) countElements() int {
	return len(a.data) / a.dataType.ItemSize
}

// getElement returns the bytes of the element at a row-major index.
func (a *Array) getElement(index int) []byte {
	if a.isColumnMajor {
		index = convertToColumnMajorIndex(index, a.Shape)
	}
	itemSize := a.dataType.ItemSize
	return a.data[index*itemSize:][:itemSize]
}

func convertToColumnMajorIndex(rowMajorIndex int, shape []int) int {
	columnMajorIndex := 0
	for _, length := range slices.Backward(shape) {
		columnMajorIndex = columnMajorIndex*length + rowMajorIndex%length
		rowMajorIndex /= length
	}
	return columnMajorIndex
}

// DecodeNumbers returns the elements of a Boolean, integer or floating-point array in row-major order.
// Each is converted to float64 and then to T.
func DecodeNumbers[T float32 | float64 | int](array *Array) ([]T, error) {
	decodeNumber := selectNumberDecoder(array.dataType, array.byteOrder)
	if decodeNumber == nil {
		return nil, newDataTypeError(array.dataType, "real numbers")
	}
	values := make([]T, array.countElements())
	for i := range values {
		values[i] = T(decodeNumber(array.getElement(i)))
	}
	return values, nil
}

// DecodeRows returns the rows of a non-empty two-dimensional array, which share one allocation.
// A value that is not finite as a T is an error. name is used in error messages.
func DecodeRows[T float32 | float64](array *Array, name string) ([][]T, error) {
	if len(array.Shape) != 2 || slices.Contains(array.Shape, 0) {
		return nil, fmt.Errorf("array %s has the shape %v, expected a non-empty matrix", name, array.Shape)
	}
	values, err := DecodeNumbers[T](array)
	if err != nil {
		return nil, fmt.Errorf("array %s: %w", name, err)
	}
	columnCount := array.Shape[1]
	for i, value := range values {
		if !isFinite(float64(value)) {
			return nil, fmt.Errorf("%s[%d, %d] is NaN, infinite or too large", name, i/columnCount, i%columnCount)
		}
	}
	return slices.Collect(slices.Chunk(values, columnCount)), nil
}

func isFinite(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0)
}

// DecodeStrings returns the elements as strings in row-major order. Numbers are formatted in decimal with no exponent.
func (a *Array) DecodeStrings() ([]string, error) {
	decodeNumber := selectNumberDecoder(a.dataType, a.byteOrder)
	values := make([]string, a.countElements())
	for i := range values {
		item := a.getElement(i)
		switch {
		case a.dataType.Kind == 'S':
			values[i] = string(bytes.TrimRight(item, "\x00"))
		case a.dataType.Kind == 'U':
			values[i] = decodeUTF32(item, a.byteOrder)
		case a.dataType == DataType{'i', 8}: // Conversion to float64 would merge distinct IDs above 2⁵³.
			values[i] = strconv.FormatInt(int64(a.byteOrder.Uint64(item)), 10)
		case a.dataType == DataType{'u', 8}:
			values[i] = strconv.FormatUint(a.byteOrder.Uint64(item), 10)
		case decodeNumber != nil:
			values[i] = strconv.FormatFloat(decodeNumber(item), 'f', -1, 64)
		default:
			return nil, newDataTypeError(a.dataType, "real numbers or strings")
		}
	}
	return values, nil
}

// decodeUTF32 decodes a string that is padded with null characters.
func decodeUTF32(item []byte, byteOrder binary.ByteOrder) string {
	runes := make([]rune, len(item)/utf32Bytes)
	for i := range runes {
		runes[i] = rune(byteOrder.Uint32(item[i*utf32Bytes:]))
	}
	return strings.TrimRight(string(runes), "\x00")
}

// selectNumberDecoder returns the function that decodes one element, or nil if dataType is not a real number type.
func selectNumberDecoder(dataType DataType, order binary.ByteOrder) func(item []byte) float64 {
	switch dataType {
	case DataType{'f', 2}:
		return func(item []byte) float64 { return float64(float16.Frombits(order.Uint16(item)).Float32()) }
	case DataType{'f', 4}:
		return func(item []byte) float64 { return float64(math.Float32frombits(order.Uint32(item))) }
	case DataType{'f', 8}:
		return func(item []byte) float64 { return math.Float64frombits(order.Uint64(item)) }
	case DataType{'i', 1}:
		return func(item []byte) float64 { return float64(int8(item[0])) }
	case DataType{'i', 2}:
		return func(item []byte) float64 { return float64(int16(order.Uint16(item))) }
	case DataType{'i', 4}:
		return func(item []byte) float64 { return float64(int32(order.Uint32(item))) }
	case DataType{'i', 8}:
		return func(item []byte) float64 { return float64(int64(order.Uint64(item))) }
	case DataType{'u', 1}, DataType{'b', 1}:
		return func(item []byte) float64 { return float64(item[0]) }
	case DataType{'u', 2}:
		return func(item []byte) float64 { return float64(order.Uint16(item)) }
	case DataType{'u', 4}:
		return func(item []byte) float64 { return float64(order.Uint32(item)) }
	case DataType{'u', 8}:
		return func(item []byte) float64 { return float64(order.Uint64(item)) }
	}
	return nil
}

func newDataTypeError(actual DataType, expected string) error {
	return fmt.Errorf("unsupported dtype of kind %q and item size %d: expected %s",
		actual.Kind, actual.ItemSize, expected)
}
