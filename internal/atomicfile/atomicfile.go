// Package atomicfile replaces files atomically, so that a reader never sees partial content.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/setspan/setspan/internal/userfile"
)

const writeBufferBytes = 64 << 10

// WriteFile calls writeContent on a temporary file in the directory of path, syncs the file and renames it to path.
// On any error, an existing file at path is unchanged.
func WriteFile(path string, mode fs.FileMode, writeContent func(io.Writer) error) error {
	pendingFile, err := createPendingFile(path, mode)
	if err != nil {
		return err
	}
	defer pendingFile.Cleanup() //nolint:errcheck // Cleanup is a no-op after a successful rename.

	writer := bufio.NewWriterSize(pendingFile, writeBufferBytes)
	if err := writeContent(writer); err != nil {
		return err
	}
	if err := writer.Flush(); err != nil {
		return wrapWriteError(path, err)
	}
	if err := pendingFile.CloseAtomicallyReplace(); err != nil {
		return wrapWriteError(path, err)
	}
	return nil
}

// CheckWritable returns an error if [WriteFile] could not create its temporary file, so that a long job can fail early.
func CheckWritable(path string) error {
	pendingFile, err := createPendingFile(path, 0o600)
	if err != nil {
		return err
	}
	return pendingFile.Cleanup()
}

func createPendingFile(path string, mode fs.FileMode) (*renameio.PendingFile, error) {
	// The rename would replace a device such as /dev/null with a regular file.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, wrapWriteError(path, errors.New("the path exists and is not a regular file"))
	}
	directory := filepath.Dir(path)
	pendingFile, err := renameio.NewPendingFile(path, renameio.WithTempDir(directory), renameio.WithPermissions(mode))
	if err != nil {
		return nil, wrapWriteError(path, err)
	}
	return pendingFile, nil
}

func wrapWriteError(path string, err error) error {
	return fmt.Errorf("cannot write %w", userfile.WrapWithPath(path, err))
}
