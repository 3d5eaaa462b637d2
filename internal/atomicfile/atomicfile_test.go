package atomicfile_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/atomicfile"
	"github.com/setspan/setspan/internal/testenv"
)

func TestFailedWritePreservesExistingFile(t *testing.T) {
	directory := t.TempDir()
	path := testenv.WriteFile(t, filepath.Join(directory, "model"), []byte("old"))
	errDiskFull := errors.New("disk full")

	err := atomicfile.WriteFile(path, 0o600, func(writer io.Writer) error {
		_, _ = writer.Write(make([]byte, 1<<20))
		return errDiskFull
	})

	if !errors.Is(err, errDiskFull) {
		t.Errorf("WriteFile error = %v, expected %v", err, errDiskFull)
	}
	if content := string(testenv.ReadFile(t, path)); content != "old" {
		t.Errorf("file content = %.20q, expected %q", content, "old")
	}
	entries, err := os.ReadDir(directory)
	testenv.RequireNoError(t, err)
	if len(entries) != 1 {
		t.Errorf("directory entries = %v, expected only the original file", entries)
	}
}
