package npz

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/setspan/setspan/internal/hint"
)

// An .npy file is a preamble, a header and the data. The preamble is npyMagic, the major and minor version, and the
// header length: 2 bytes in version 1, and 4 in later versions. The header is a Python dict literal.
const (
	npyMagic           = "\x93NUMPY"
	npyExtension       = ".npy"
	headerLengthOffset = 8
	preambleBytesV1    = 10
	preambleBytesV2    = 12
	// dataAlignment is the multiple of bytes to which the preamble and the header are padded.
	dataAlignment = 64
)

var (
	// dataTypePattern captures the byte order, the kind and the size.
	dataTypePattern     = regexp.MustCompile(`'descr': *'([<>|=])([a-zA-Z])(\d{0,6})'`)
	shapePattern        = regexp.MustCompile(`'shape': *\(([\d, ]*)\)`)
	fortranOrderPattern = regexp.MustCompile(`'fortran_order': *True`)
)

// parseNPY returns an array that aliases content.
func parseNPY(content []byte) (*Array, error) {
	header, data, err := splitNPY(content)
	if err != nil {
		return nil, err
	}
	dataType, byteOrder, err := parseDataType(header)
	if err != nil {
		return nil, err
	}
	shape, err := parseShape(header)
	if err != nil {
		return nil, err
	}
	array := &Array{
		Shape:         shape,
		dataType:      dataType,
		byteOrder:     byteOrder,
		isColumnMajor: fortranOrderPattern.Match(header),
		data:          data,
	}
	if err := array.validateSize(); err != nil {
		return nil, err
	}
	return array, nil
}

func splitNPY(content []byte) (header, data []byte, err error) {
	if len(content) < preambleBytesV2 || !bytes.HasPrefix(content, []byte(npyMagic)) {
		return nil, nil, errors.New("not in NumPy's .npy format")
	}
	headerStart := preambleBytesV1
	headerBytes := int(binary.LittleEndian.Uint16(content[headerLengthOffset:]))
	if majorVersion := content[len(npyMagic)]; majorVersion > 1 {
		headerStart = preambleBytesV2
		headerBytes = int(binary.LittleEndian.Uint32(content[headerLengthOffset:]))
	}
	headerEnd := headerStart + headerBytes
	if headerEnd > len(content) {
		return nil, nil, fmt.Errorf("the .npy header ends at byte %d, but the entry has %d", headerEnd, len(content))
	}
	return content[headerStart:headerEnd], content[headerEnd:], nil
}

func parseDataType(header []byte) (DataType, binary.ByteOrder, error) {
	match := dataTypePattern.FindSubmatch(header)
	if match == nil {
		return DataType{}, nil, errors.New("unsupported dtype in the .npy header: expected numbers or strings")
	}
	var byteOrder binary.ByteOrder = binary.LittleEndian
	if match[1][0] == '>' {
		byteOrder = binary.BigEndian
	}
	kind := match[2][0]
	if kind == 'O' {
		err := errors.New("unsupported dtype object: the array contains pickled Python objects")
		return DataType{}, nil, hint.Add(err, "save it as an array of numbers or strings, such as with .astype(str)")
	}
	itemSize, _ := strconv.Atoi(string(match[3])) // A missing size becomes 0, which Array.validateSize rejects.
	if kind == 'U' {
		itemSize *= utf32Bytes
	}
	return DataType{Kind: kind, ItemSize: itemSize}, byteOrder, nil
}

func parseShape(header []byte) ([]int, error) {
	match := shapePattern.FindSubmatch(header)
	if match == nil {
		return nil, errors.New("the .npy header has no valid shape")
	}
	var shape []int
	for field := range strings.FieldsSeq(strings.ReplaceAll(string(match[1]), ",", " ")) {
		length, err := strconv.ParseInt(field, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("the .npy header has the axis length %s, expected less than 2³¹", field)
		}
		shape = append(shape, int(length))
	}
	return shape, nil
}

// writeNPYHeader writes the preamble and header of a row-major array in version 1.0. descriptor is, for example, "<f4".
func writeNPYHeader(writer io.Writer, descriptor string, shape []int) error {
	var shapeText strings.Builder
	for _, length := range shape {
		fmt.Fprintf(&shapeText, "%d,", length)
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descriptor, shapeText.String())
	paddingBytes := dataAlignment - (preambleBytesV1+len(header))%dataAlignment
	header += strings.Repeat(" ", paddingBytes-1) + "\n"

	preamble := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)))
	_, err := writer.Write(append(preamble, header...))
	return err
}
