// Package testenv provides assertions, temporary files and external resources for tests.
// A test whose external resource is missing is skipped with the reason.
package testenv

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/dataset/npz"
)

const (
	waitTimeout  = time.Minute
	pollInterval = 5 * time.Millisecond
)

// RequireNoError ends the test if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// AssertErrorContains marks the test as failed unless the message of err contains every one of substrings.
func AssertErrorContains(t testing.TB, err error, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected it to contain %q", err, expected)
		}
	}
}

// WaitUntil polls condition until it returns true. After one minute it ends the test with description.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v waiting for: %s", waitTimeout, description)
		}
		time.Sleep(pollInterval)
	}
}

// WriteFile writes content to path, creates its parent directories if necessary, and returns path.
func WriteFile(t testing.TB, path string, content []byte) string {
	t.Helper()
	RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	RequireNoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// ReadFile returns the content of the file at path.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	RequireNoError(t, err)
	return content
}

// BuildZip returns a ZIP archive of entries, which maps names to contents.
func BuildZip(t testing.TB, entries map[string][]byte) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := npz.NewWriter(&archive)
	for name, content := range entries {
		writer.WriteBytes(name, content)
	}
	RequireNoError(t, writer.Close())
	return archive.Bytes()
}

// FindFreeAddress returns a loopback TCP address, as host:port, on which nothing is listening.
func FindFreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	RequireNoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
