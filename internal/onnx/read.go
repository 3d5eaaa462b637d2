package onnx

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/setspan/setspan/internal/userfile"
)

// maxMessageByteCount is protobuf's limit on the size of a message.
const maxMessageByteCount = 2 << 30

// ReadFile returns the content of an .onnx file as a self-contained model: initializers that are stored as external
// data, as PyTorch's exporter writes them, are inlined. External data must be in the file's directory or below it.
func ReadFile(path string) ([]byte, error) {
	content, err := userfile.ReadFile(path, maxMessageByteCount)
	if err != nil {
		return nil, userfile.WrapWithPath(path, err)
	}
	inlineTensor := func(tensor message) (message, error) {
		return inlineExternalData(tensor, filepath.Dir(path))
	}
	inlineGraph := func(graph message) (message, error) {
		return graph.transformField(graphInitializerField, inlineTensor)
	}
	model, err := message(content).transformField(modelGraphField, inlineGraph)
	if err != nil {
		return nil, fmt.Errorf("%s: not a readable ONNX model: %w", path, err)
	}
	return model, nil
}

// inlineExternalData replaces the external_data entries of a TensorProto, if it has any, with raw_data.
func inlineExternalData(tensor message, directory string) (message, error) {
	entries, inlined, err := tensor.extractField(tensorExternalDataField)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return tensor, nil
	}
	properties, err := parseEntries(entries)
	if err != nil {
		return nil, err
	}
	data, err := readExternalData(properties, directory)
	if err != nil {
		return nil, err
	}
	// The last occurrence of a scalar field overrides earlier ones, so the old data_location can stay.
	return inlined.appendBytes(tensorRawDataField, data).appendInt(tensorDataLocationField, dataLocationDefault), nil
}

// parseEntries decodes StringStringEntryProto messages.
func parseEntries(entries []message) (map[string]string, error) {
	properties := map[string]string{}
	for _, entry := range entries {
		key, _, err := entry.extractField(entryKeyField)
		if err != nil {
			return nil, err
		}
		value, _, err := entry.extractField(entryValueField)
		if err != nil {
			return nil, err
		}
		properties[string(slices.Concat(key...))] = string(slices.Concat(value...))
	}
	return properties, nil
}

// readExternalData returns the bytes that the properties location, offset and length describe.
func readExternalData(properties map[string]string, directory string) ([]byte, error) {
	const bitSize = 62 // offset + length must fit in an int64.
	offset, err := strconv.ParseUint(cmp.Or(properties["offset"], "0"), 10, bitSize)
	if err != nil {
		return nil, fmt.Errorf("invalid external data offset: %w", err)
	}
	length, err := strconv.ParseUint(cmp.Or(properties["length"], strconv.Itoa(math.MaxInt32)), 10, bitSize)
	if err != nil {
		return nil, fmt.Errorf("invalid external data length: %w", err)
	}
	location := properties["location"]
	if !filepath.IsLocal(location) {
		return nil, fmt.Errorf("external data location %q is outside the model's directory", location)
	}
	file, err := os.Open(filepath.Join(directory, location))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, int64(offset), int64(length)))
}
