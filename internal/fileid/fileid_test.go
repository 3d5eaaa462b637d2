package fileid_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/fileid"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/internal/userfile"
)

func writeTempFile(t *testing.T, content []byte) string {
	t.Helper()
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), "file"), content)
}

// generateContent returns size bytes, of which byte i is i mod 251.
func generateContent(size int) []byte {
	content := make([]byte, size)
	for i := range content {
		content[i] = byte(i % 251)
	}
	return content
}

func computeKey(t *testing.T, namespace string, paths ...string) string {
	t.Helper()
	key, err := fileid.ComputeKey(t.Context(), []byte(namespace), paths)
	testenv.RequireNoError(t, err)
	return key
}

// computeKeyOfContents writes each of contents to a new file, and returns the key of those files.
func computeKeyOfContents(t *testing.T, namespace string, contents ...string) string {
	t.Helper()
	var paths []string
	for _, content := range contents {
		paths = append(paths, writeTempFile(t, []byte(content)))
	}
	return computeKey(t, namespace, paths...)
}

func hashContent(t *testing.T, content []byte) uint64 {
	t.Helper()
	hash, err := fileid.HashSampledContent(writeTempFile(t, content))
	testenv.RequireNoError(t, err)
	return hash
}

func TestKeyOfSmallFilesDependsOnlyOnContentAndNamespace(t *testing.T) {
	originalKey := computeKeyOfContents(t, "s", "ab", "c")
	if copyKey := computeKeyOfContents(t, "s", "ab", "c"); copyKey != originalKey {
		t.Errorf("key of a copy = %s, expected %s", copyKey, originalKey)
	}
	for change, key := range map[string]string{
		"namespace":     computeKeyOfContents(t, "t", "ab", "c"),
		"content":       computeKeyOfContents(t, "s", "ab", "d"),
		"file boundary": computeKeyOfContents(t, "s", "a", "bc"),
		"file order":    computeKeyOfContents(t, "s", "c", "ab"),
	} {
		if key == originalKey {
			t.Errorf("key after a change of %s = %s, expected a different key", change, key)
		}
	}
}

func TestKeyOfLargeFileChangesOnWrite(t *testing.T) {
	content := make([]byte, 17<<20)
	path := writeTempFile(t, content)
	originalKey := computeKey(t, "", path)
	if repeatedKey := computeKey(t, "", path); repeatedKey != originalKey {
		t.Errorf("key of the unchanged file = %s, expected %s", repeatedKey, originalKey)
	}

	originalInfo, err := os.Stat(path)
	testenv.RequireNoError(t, err)
	time.Sleep(20 * time.Millisecond) // File timestamps have a resolution of a few milliseconds.
	content[len(content)/2]++
	testenv.WriteFile(t, path, content)
	testenv.RequireNoError(t, os.Chtimes(path, time.Time{}, originalInfo.ModTime()))

	if key := computeKey(t, "", path); key == originalKey {
		t.Errorf("key after a write that preserved size and modification time = %s, expected a different key", key)
	}
}

func TestComputeKeyStopsOnCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := fileid.ComputeKey(ctx, nil, []string{writeTempFile(t, []byte("a"))})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("ComputeKey error = %v, expected %v", err, context.Canceled)
	}
}

func TestReadVersionReturnsMetadata(t *testing.T) {
	path := writeTempFile(t, []byte("abc"))
	modifiedAt := time.Unix(1000, 0)
	testenv.RequireNoError(t, os.Chtimes(path, time.Time{}, modifiedAt))
	version, err := fileid.ReadVersion(path)
	testenv.RequireNoError(t, err)
	if version.Size != 3 || version.ModifiedAt != modifiedAt.UnixNano() {
		t.Errorf("version = %+v, expected Size 3 and ModifiedAt %d", version, modifiedAt.UnixNano())
	}
}

func TestInvalidPathsAreRejected(t *testing.T) {
	directory := t.TempDir()
	_, err := fileid.ReadVersion(directory)
	testenv.AssertErrorContains(t, err, directory, "not a regular file")

	if _, err := fileid.ReadVersion(filepath.Join(directory, "missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("ReadVersion error for a missing file = %v, expected %v", err, fs.ErrNotExist)
	}
	if _, err := fileid.HashSampledContent(writeTempFile(t, nil)); !errors.Is(err, userfile.ErrEmpty) {
		t.Errorf("HashSampledContent error for an empty file = %v, expected %v", err, userfile.ErrEmpty)
	}
}

// Model files store these hashes. The expected values come from Python's hashlib:
//
//	data = bytes(i % 251 for i in range(size))
//	n, middle = 256 * 1024, (size - 256 * 1024) // 2
//	sample = data if size <= 3 * n else data[:n] + data[middle:][:n] + data[2 * middle:][:n]
//	int.from_bytes(hashlib.sha256(str(size).encode() + sample).digest()[:8], "little")
func TestHashSampledContentMatchesPinnedValues(t *testing.T) {
	for size, expected := range map[int]uint64{
		1000:      0x4e3013cd0fedfc27,
		600_000:   0xb5799ca815b0cff0,
		2_000_000: 0xceb088f03935751e,
		2_000_001: 0x333af26a77603cc8,
	} {
		if actual := hashContent(t, generateContent(size)); actual != expected {
			t.Errorf("hash of %d bytes = %#x, expected %#x", size, actual, expected)
		}
	}
}

func TestHashSampledContentReadsOnlyStartMiddleAndEnd(t *testing.T) {
	const size = 2_000_000
	originalHash := hashContent(t, generateContent(size))
	isSampledByOffset := map[int]bool{0: true, size / 4: false, size / 2: true, 3 * size / 4: false, size - 1: true}
	for offset, expected := range isSampledByOffset {
		content := generateContent(size)
		content[offset]++
		if actual := hashContent(t, content) != originalHash; actual != expected {
			t.Errorf("byte %d changes the hash = %t, expected %t", offset, actual, expected)
		}
	}
}
