// Package userfile opens and reads user-supplied paths, with checks of the file's type and size.
// Callers add the path to its errors with [WrapWithPath].
package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
)

// ErrEmpty is the error for a file with no content.
var ErrEmpty = errors.New("the file is empty")

// OpenFile opens a non-empty regular file for reading, and returns its size in bytes.
func OpenFile(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, 0, err
	case !info.Mode().IsRegular(): // Opening a named pipe would block until it has a writer.
		return nil, 0, errors.New("not a regular file")
	case info.Size() == 0:
		return nil, 0, ErrEmpty
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

// ReadFile returns the content of a non-empty regular file. It rejects a file larger than maxBytes without reading it.
// maxBytes must be a multiple of 1 GiB, the unit of the error message.
func ReadFile(path string, maxBytes int64) ([]byte, error) {
	return ReadFileIntoBuffer(nil, path, maxBytes)
}

// ReadFileIntoBuffer is like [ReadFile], but reuses buffer if its capacity is sufficient.
func ReadFileIntoBuffer(buffer []byte, path string, maxBytes int64) ([]byte, error) {
	file, size, err := OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if size > maxBytes {
		return nil, fmt.Errorf("the file size of %d bytes exceeds the limit of %d GiB", size, maxBytes>>30)
	}
	buffer = slices.Grow(buffer[:0], int(size))[:size]
	_, err = io.ReadFull(file, buffer)
	return buffer, err
}

// WrapWithPath returns the error "path: cause". If err wraps an [fs.PathError], the cause is
// its underlying error, so that the message has no system call name and no second path.
func WrapWithPath(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
