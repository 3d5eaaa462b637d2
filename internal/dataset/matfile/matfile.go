// Package matfile reads the numeric matrices in MATLAB level 5 MAT-files, which `save -v6` and `save -v7` write.
package matfile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/userfile"
)

const (
	headerBytes = 128
	// tagBytes is the size of an element's type and length fields. Uncompressed elements are aligned to it.
	tagBytes = 8
	// maxVariableBytes is the maximum uncompressed size of a compressed variable.
	maxVariableBytes = 2 << 30
	// maxDeflateRatio is the highest compression ratio that DEFLATE can achieve.
	maxDeflateRatio = 1032
)

// The element types, array classes and array flags, with their names in MathWorks' "MAT-File Format".
const (
	typeMatrix        = 14 // miMATRIX
	typeCompressed    = 15 // miCOMPRESSED
	firstNumericClass = 6  // mxDOUBLE_CLASS
	lastNumericClass  = 15 // mxUINT64_CLASS
	classMask         = 0xff
	complexFlag       = 0x800
)

// numericTypes maps the numeric element types to NumPy data types.
var numericTypes = map[uint32]npz.DataType{
	1:  {Kind: 'i', ItemSize: 1}, // miINT8
	2:  {Kind: 'u', ItemSize: 1}, // miUINT8
	3:  {Kind: 'i', ItemSize: 2}, // miINT16
	4:  {Kind: 'u', ItemSize: 2}, // miUINT16
	5:  {Kind: 'i', ItemSize: 4}, // miINT32
	6:  {Kind: 'u', ItemSize: 4}, // miUINT32
	7:  {Kind: 'f', ItemSize: 4}, // miSINGLE
	9:  {Kind: 'f', ItemSize: 8}, // miDOUBLE
	12: {Kind: 'i', ItemSize: 8}, // miINT64
	13: {Kind: 'u', ItemSize: 8}, // miUINT64
}

const conversionHint = "save it again with save('FILE.mat', 'fts', 'labels', '-v7')"

var errCorrupt = errors.New("the file is truncated or corrupt")

// Parse returns the variables of a file by name. A variable that is not a dense, real, two-dimensional matrix is nil.
func Parse(content []byte) (map[string]*npz.Array, error) {
	byteOrder, err := parseHeader(content)
	if err != nil {
		return nil, err
	}
	reader := elementReader{byteOrder: byteOrder, remaining: content[headerBytes:]}
	variables := map[string]*npz.Array{}
	for len(reader.remaining) > 0 {
		variable, err := reader.readDecompressedElement()
		if err != nil {
			return nil, err
		}
		if variable.dataType != typeMatrix || len(variable.data) == 0 {
			continue
		}
		name, array, err := parseMatrix(variable.data, byteOrder)
		if err != nil {
			return nil, err
		}
		variables[name] = array
	}
	return variables, nil
}

// parseHeader validates the file header, and returns the byte order that its last two bytes indicate.
func parseHeader(content []byte) (binary.ByteOrder, error) {
	if len(content) == 0 {
		return nil, userfile.ErrEmpty
	}
	if bytes.HasPrefix(content, []byte("MATLAB 7.3")) || bytes.HasPrefix(content, []byte("\x89HDF")) {
		return nil, hint.Add(errors.New("it is a v7.3 MAT-file (HDF5), expected v7 or v6"), conversionHint)
	}
	if len(content) >= headerBytes {
		switch string(content[headerBytes-2 : headerBytes]) {
		case "IM":
			return binary.LittleEndian, nil
		case "MI":
			return binary.BigEndian, nil
		}
	}
	return nil, hint.Add(errors.New("not a level 5 MAT-file"), conversionHint)
}

// element is a tagged data element.
type element struct {
	dataType uint32
	data     []byte
}

// elementReader reads consecutive elements from a byte slice.
type elementReader struct {
	byteOrder binary.ByteOrder
	remaining []byte
}

// readElement returns the next element, whose data aliases the input.
func (r *elementReader) readElement() (element, error) {
	if len(r.remaining) < tagBytes {
		return element{}, fmt.Errorf("%w: an element tag has %d of %d bytes", errCorrupt, len(r.remaining), tagBytes)
	}
	dataType := r.byteOrder.Uint32(r.remaining)
	dataBytes := int(r.byteOrder.Uint32(r.remaining[4:]))
	start := tagBytes
	// In the small element format, the first word contains both length and type, and the second contains the data.
	if dataType>>16 != 0 {
		dataBytes = int(dataType >> 16)
		dataType &= 0xffff
		start = tagBytes / 2
	}
	end := start + dataBytes
	if end > len(r.remaining) {
		return element{}, fmt.Errorf("%w: an element has %d of %d bytes", errCorrupt, len(r.remaining), end)
	}
	data := r.remaining[start:end]
	if dataType != typeCompressed {
		alignedEnd := (end + tagBytes - 1) / tagBytes * tagBytes
		end = min(alignedEnd, len(r.remaining))
	}
	r.remaining = r.remaining[end:]
	return element{dataType: dataType, data: data}, nil
}

// readDecompressedElement is like readElement, but replaces a compressed element with the element that it contains.
func (r *elementReader) readDecompressedElement() (element, error) {
	next, err := r.readElement()
	if err != nil || next.dataType != typeCompressed {
		return next, err
	}
	return decompressElement(next.data, r.byteOrder)
}

// decompressElement returns the element in a zlib stream. It validates the declared size before it allocates.
func decompressElement(compressed []byte, byteOrder binary.ByteOrder) (element, error) {
	decompressor, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return element{}, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	var tag [tagBytes]byte
	if _, err := io.ReadFull(decompressor, tag[:]); err != nil {
		return element{}, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	dataBytes := int(byteOrder.Uint32(tag[4:]))
	if dataBytes > maxVariableBytes {
		return element{}, fmt.Errorf("a variable's uncompressed size of %d bytes exceeds the limit of %d GiB",
			dataBytes, maxVariableBytes>>30)
	}
	if dataBytes > maxDeflateRatio*len(compressed) {
		return element{}, fmt.Errorf("%w: %d compressed bytes cannot contain a variable of %d bytes",
			errCorrupt, len(compressed), dataBytes)
	}

	// The limit is beyond the end of the data, because zlib verifies its checksum only at the end of the stream.
	buffer := bytes.NewBuffer(make([]byte, 0, dataBytes+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(decompressor, int64(dataBytes)+tagBytes)); err != nil {
		return element{}, fmt.Errorf("%w: %w", errCorrupt, err)
	}
	if buffer.Len() < dataBytes {
		return element{}, fmt.Errorf("%w: a variable has %d of %d bytes", errCorrupt, buffer.Len(), dataBytes)
	}
	return element{dataType: byteOrder.Uint32(tag[:]), data: buffer.Bytes()[:dataBytes]}, nil
}

// parseMatrix parses the data of a matrix element: flags, dimensions, name and values.
// The array is nil unless the variable is a dense, real, two-dimensional matrix.
func parseMatrix(data []byte, byteOrder binary.ByteOrder) (name string, array *npz.Array, err error) {
	reader := elementReader{byteOrder: byteOrder, remaining: data}
	flags, err := reader.readElement()
	if err != nil {
		return "", nil, err
	}
	dimensions, err := reader.readElement()
	if err != nil {
		return "", nil, err
	}
	nameElement, err := reader.readElement()
	if err != nil {
		return "", nil, err
	}
	name = string(nameElement.data)
	if len(flags.data) < 4 {
		return "", nil, fmt.Errorf("%w: the variable %q has no array flags", errCorrupt, name)
	}
	isTwoDimensional := len(dimensions.data) == 2*4
	if !isRealNumeric(byteOrder.Uint32(flags.data)) || !isTwoDimensional {
		return name, nil, nil
	}

	values, err := reader.readElement()
	if err != nil {
		return "", nil, err
	}
	// MATLAB stores values in the narrowest type that represents them, regardless of the array class.
	dataType, ok := numericTypes[values.dataType]
	if !ok {
		return "", nil, fmt.Errorf("%w: the variable %q has the unknown type %d", errCorrupt, name, values.dataType)
	}
	shape := []int{int(byteOrder.Uint32(dimensions.data)), int(byteOrder.Uint32(dimensions.data[4:]))}
	array, err = npz.NewColumnMajorArray(shape, dataType, byteOrder, values.data)
	if err != nil {
		return "", nil, fmt.Errorf("%w: variable %q: %w", errCorrupt, name, err)
	}
	return name, array, nil
}

// isRealNumeric reports whether flags, the first word of the array flags, describes a dense array of real numbers.
func isRealNumeric(flags uint32) bool {
	class := flags & classMask
	return class >= firstNumericClass && class <= lastNumericClass && flags&complexFlag == 0
}
