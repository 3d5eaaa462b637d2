package npz

import (
	"archive/zip"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"
)

// dosEpochDate is 1980-01-01 in MS-DOS format. A constant date makes archives reproducible.
const dosEpochDate = 1<<5 | 1

// Writer writes an uncompressed archive, deterministically.
// After an error it ignores further writes, and [Writer.Close] returns that error.
type Writer struct {
	archive *zip.Writer
	err     error
}

// NewWriter returns a writer of an archive to destination.
func NewWriter(destination io.Writer) *Writer {
	return &Writer{archive: zip.NewWriter(destination)}
}

// Close finishes the archive, and returns the first error. It does not close the destination.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	return w.archive.Close()
}

func (w *Writer) writeEntry(name string, writeContent func(io.Writer) error) {
	if w.err != nil {
		return
	}
	//nolint:staticcheck // ModifiedDate is deprecated, but Modified would add an extended timestamp field.
	entry, err := w.archive.CreateHeader(&zip.FileHeader{Name: name, ModifiedDate: dosEpochDate})
	if err != nil {
		w.err = err
		return
	}
	w.err = writeContent(entry)
}

// WriteBytes adds an entry. It is an error if content exceeds the size limit of [Reader.ReadBytes].
func (w *Writer) WriteBytes(name string, content []byte) {
	w.writeEntry(name, func(entry io.Writer) error {
		if len(content) > maxEntryBytes {
			return newEntrySizeError(name, uint64(len(content)))
		}
		_, err := entry.Write(content)
		return err
	})
}

// WriteJSON adds an entry with the JSON encoding of value.
func (w *Writer) WriteJSON(name string, value any) {
	w.writeEntry(name, func(entry io.Writer) error {
		return json.NewEncoder(entry).Encode(value)
	})
}

// WriteStrings adds a one-dimensional array of Unicode strings, each padded to the length of the longest.
func (w *Writer) WriteStrings(name string, values []string) {
	maxRuneCount := 1
	for _, value := range values {
		maxRuneCount = max(maxRuneCount, utf8.RuneCountInString(value))
	}
	paddedValues := make([][]rune, len(values))
	for i, value := range values {
		paddedValues[i] = make([]rune, maxRuneCount)
		copy(paddedValues[i], []rune(value))
	}
	writeArray(w, name, fmt.Sprintf("<U%d", maxRuneCount), []int{len(values)}, paddedValues)
}

// Number is an element type of [WriteVector] and [WriteMatrix].
type Number interface{ float32 | float64 | int64 }

// WriteVector adds a one-dimensional array.
func WriteVector[T Number](writer *Writer, name string, values []T) {
	writeArray(writer, name, getTypeDescriptor[T](), []int{len(values)}, [][]T{values})
}

// WriteMatrix adds a two-dimensional array. rows must not be empty, and all rows must have the same length.
func WriteMatrix[T Number](writer *Writer, name string, rows [][]T) {
	writeArray(writer, name, getTypeDescriptor[T](), []int{len(rows), len(rows[0])}, rows)
}

// getTypeDescriptor returns NumPy's little-endian type string for T.
func getTypeDescriptor[T Number]() string {
	switch any(T(0)).(type) {
	case float32:
		return "<f4"
	case float64:
		return "<f8"
	}
	return "<i8"
}

// writeArray adds an .npy entry whose data is the concatenation of rows, in little-endian byte order.
func writeArray[T any](writer *Writer, name, descriptor string, shape []int, rows [][]T) {
	writer.writeEntry(name+npyExtension, func(entry io.Writer) error {
		if err := writeNPYHeader(entry, descriptor, shape); err != nil {
			return err
		}
		for _, row := range rows {
			if err := binary.Write(entry, binary.LittleEndian, row); err != nil {
				return err
			}
		}
		return nil
	})
}
