// Package npz reads and writes NumPy's .npz archives, the container format of feature
// files, models and cache entries. An archive is a ZIP file, so every entry has a CRC-32.
package npz

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/setspan/setspan/internal/userfile"
)

const (
	// maxEntryBytes is the maximum uncompressed size of an entry.
	maxEntryBytes = 4 << 30
	// maxDeflateRatio is the highest compression ratio that DEFLATE can achieve.
	maxDeflateRatio = 1032
)

// Reader reads the entries of an archive. Its errors include the entry's name.
type Reader struct {
	entries      map[string]*zip.File
	archiveBytes int64
}

// ReadFile opens the archive at path and calls readEntries, after which the reader is invalid. Errors include path.
func ReadFile(path string, readEntries func(*Reader) error) error {
	file, size, err := userfile.OpenFile(path)
	if err != nil {
		return userfile.WrapWithPath(path, err)
	}
	defer file.Close()
	reader, err := newReaderAt(file, size)
	if err != nil {
		return userfile.WrapWithPath(path, err)
	}
	if err := readEntries(reader); err != nil {
		return userfile.WrapWithPath(path, err)
	}
	return nil
}

// NewReader returns a reader for an archive in memory.
func NewReader(content []byte) (*Reader, error) {
	return newReaderAt(bytes.NewReader(content), int64(len(content)))
}

func newReaderAt(source io.ReaderAt, size int64) (*Reader, error) {
	if size == 0 {
		return nil, userfile.ErrEmpty
	}
	archive, err := zip.NewReader(source, size)
	if err != nil {
		return nil, errors.New("the file is truncated, corrupt or not a ZIP archive")
	}
	reader := &Reader{entries: map[string]*zip.File{}, archiveBytes: size}
	for _, entry := range archive.File {
		reader.entries[entry.Name] = entry
	}
	return reader, nil
}

// OpenVersioned opens an archive in memory and decodes the JSON entry headerEntry into header.
// It returns an error, and leaves header unchanged, if the entry's "version" is not expectedVersion.
func OpenVersioned(content []byte, headerEntry string, expectedVersion int, header any) (*Reader, error) {
	reader, err := NewReader(content)
	if err != nil {
		return nil, err
	}
	var stored struct{ Version int }
	if err := reader.ReadJSON(headerEntry, &stored); err != nil {
		return nil, err
	}
	if stored.Version != expectedVersion {
		return nil, fmt.Errorf("%s has version %d, but this release reads version %d",
			headerEntry, stored.Version, expectedVersion)
	}
	if err := reader.ReadJSON(headerEntry, header); err != nil {
		return nil, err
	}
	return reader, nil
}

// HasEntry reports whether the archive has an entry or an array with that name.
func (r *Reader) HasEntry(name string) bool {
	return r.entries[name] != nil || r.entries[name+npyExtension] != nil
}

// ReadBytes returns the content of an entry. It validates the declared size before it allocates.
func (r *Reader) ReadBytes(name string) ([]byte, error) {
	entry, ok := r.entries[name]
	if !ok {
		return nil, fmt.Errorf("the archive has no entry %s", name)
	}
	size := entry.UncompressedSize64
	if size > maxEntryBytes {
		return nil, newEntrySizeError(name, size)
	}
	if size > maxDeflateRatio*uint64(r.archiveBytes) {
		return nil, fmt.Errorf("%s is corrupt: an archive of %d bytes cannot contain an entry of %d bytes",
			name, r.archiveBytes, size)
	}

	source, err := entry.Open()
	if err != nil {
		return nil, fmt.Errorf("%s is corrupt: %w", name, err)
	}
	defer source.Close()
	// The extra capacity lets ReadFrom reach io.EOF without reallocating.
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := buffer.ReadFrom(source); err != nil {
		return nil, fmt.Errorf("%s is corrupt: %w", name, err)
	}
	return buffer.Bytes(), nil
}

func newEntrySizeError(name string, size uint64) error {
	return fmt.Errorf("%s has %d bytes, which exceeds the limit of %d GiB per entry", name, size, maxEntryBytes>>30)
}

// ReadJSON decodes a JSON entry into value.
func (r *Reader) ReadJSON(name string, value any) error {
	content, err := r.ReadBytes(name)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// ReadArray returns the array in the entry name + ".npy".
func (r *Reader) ReadArray(name string) (*Array, error) {
	content, err := r.ReadBytes(name + npyExtension)
	if err != nil {
		return nil, err
	}
	array, err := parseNPY(content)
	if err != nil {
		return nil, fmt.Errorf("array %s: %w", name, err)
	}
	return array, nil
}

// ReadMatrix returns the rows of a non-empty two-dimensional array of finite numbers; see [DecodeRows].
func ReadMatrix[T float32 | float64](reader *Reader, name string) ([][]T, error) {
	array, err := reader.ReadArray(name)
	if err != nil {
		return nil, err
	}
	return DecodeRows[T](array, name)
}
