package models_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
)

var (
	testContent  = []byte("the content of the test artifact")
	testArtifact = models.Artifact{
		FileName:   "local.bin",
		Repository: "owner/name",
		RemotePath: "directory/remote.bin",
		SHA256:     fmt.Sprintf("%x", sha256.Sum256(testContent)),
		ByteCount:  int64(len(testContent)),
	}
)

// startHub serves the URL of testArtifact with handler, and points the zero Store at it and at an empty cache.
func startHub(t *testing.T, handler http.HandlerFunc) (requestCount *atomic.Int32) {
	t.Helper()
	requestCount = &atomic.Int32{}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /owner/name/resolve/main/directory/remote.bin", func(w http.ResponseWriter, r *http.Request) {
		requestCount.Add(1)
		handler(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	t.Setenv("SETSPAN_CACHE", t.TempDir())
	t.Setenv("SETSPAN_WEIGHTS", "")
	return requestCount
}

func newContentHandler(content []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(content)
	}
}

func assertErrorIs(t *testing.T, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Errorf("error = %v, expected %v", err, expected)
	}
}

func assertRequestCount(t *testing.T, requestCount *atomic.Int32, expected int32) {
	t.Helper()
	if actual := requestCount.Load(); actual != expected {
		t.Errorf("request count = %d, expected %d", actual, expected)
	}
}

func TestReadArtifactDownloadsOnceAndRepairsCache(t *testing.T) {
	requestCount := startHub(t, newContentHandler(testContent))
	var receivedByteCount int64
	store := models.Store{Progress: func(done, _ int64) {
		receivedByteCount = done
	}}
	assertRead := func(expectedRequestCount int32) {
		t.Helper()
		content, err := store.ReadArtifact(t.Context(), testArtifact)
		testenv.RequireNoError(t, err)
		if !bytes.Equal(content, testContent) {
			t.Errorf("content = %q, expected %q", content, testContent)
		}
		assertRequestCount(t, requestCount, expectedRequestCount)
	}
	assertRead(1)
	assertRead(1)
	if receivedByteCount != testArtifact.ByteCount {
		t.Errorf("last progress = %d bytes, expected %d", receivedByteCount, testArtifact.ByteCount)
	}

	path, err := store.GetPath(testArtifact)
	testenv.RequireNoError(t, err)
	testenv.RequireNoError(t, os.Truncate(path, 10))
	assertRead(2)
}

func TestFailedDownloadLeavesNoFile(t *testing.T) {
	for cause, handler := range map[string]http.HandlerFunc{
		"404":            http.NotFound,
		"wrong checksum": newContentHandler(bytes.ToUpper(testContent)),
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(testContent)))
			_, _ = w.Write(testContent[:20])
		},
	} {
		t.Run(cause, func(t *testing.T) {
			startHub(t, handler)
			store := models.Store{Directory: t.TempDir()}
			_, err := store.ReadArtifact(t.Context(), testArtifact)
			assertErrorIs(t, err, models.ErrUnavailable)
			testenv.AssertErrorContains(t, err, cause)
			if !strings.Contains(hint.Get(err), store.Directory) {
				t.Errorf("hint = %q, expected it to contain %q", hint.Get(err), store.Directory)
			}
			entries, err := os.ReadDir(store.Directory)
			testenv.RequireNoError(t, err)
			if len(entries) > 0 {
				t.Errorf("directory entries = %v, expected none", entries)
			}
		})
	}
}

func TestDownloadStopsWhenContextIsCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	startHub(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err := models.Store{}.ReadArtifact(ctx, testArtifact)
	assertErrorIs(t, err, context.Canceled)
}

func TestConfiguredDirectoryIsNeverOverwritten(t *testing.T) {
	requestCount := startHub(t, newContentHandler(testContent))
	directory := t.TempDir()
	t.Setenv("SETSPAN_WEIGHTS", directory)
	testenv.WriteFile(t, filepath.Join(directory, testArtifact.FileName), []byte("a user's file"))
	_, err := models.Store{}.ReadArtifact(t.Context(), testArtifact)
	assertErrorIs(t, err, models.ErrChecksum)
	assertRequestCount(t, requestCount, 0)
}

func TestVerifyArtifactDoesNotDownload(t *testing.T) {
	requestCount := startHub(t, newContentHandler(testContent))
	var store models.Store
	assertErrorIs(t, store.VerifyArtifact(testArtifact), fs.ErrNotExist)

	path, err := store.GetPath(testArtifact)
	testenv.RequireNoError(t, err)
	testenv.WriteFile(t, path, append(bytes.Clone(testContent), "trailing data"...))
	assertErrorIs(t, store.VerifyArtifact(testArtifact), models.ErrChecksum)

	testenv.WriteFile(t, path, testContent)
	testenv.RequireNoError(t, store.VerifyArtifact(testArtifact))
	assertRequestCount(t, requestCount, 0)
}
