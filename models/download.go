package models

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/setspan/setspan/internal/atomicfile"
)

const (
	// idleTimeout is the maximum time between two reads of the response body. Total download time is unlimited.
	idleTimeout = 2 * time.Minute
	// connectTimeout is the maximum time to establish a connection. It detects a firewall that drops packets.
	connectTimeout = 8 * time.Second
)

func (s Store) getURL(artifact Artifact) string {
	endpoint := cmp.Or(s.Endpoint, os.Getenv("HF_ENDPOINT"), "https://huggingface.co")
	return strings.TrimRight(endpoint, "/") + "/" + artifact.Repository + "/resolve/main/" + artifact.RemotePath
}

// downloadArtifact writes the artifact to path. On failure it leaves path unchanged.
func (s Store) downloadArtifact(ctx context.Context, artifact Artifact, path string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(idleTimeout, func() {
		cancel(fmt.Errorf("no data received for %v", idleTimeout))
	})
	defer idleTimer.Stop()
	connectTimer := time.AfterFunc(connectTimeout, func() {
		cancel(fmt.Errorf("no connection within %v", connectTimeout))
	})
	defer connectTimer.Stop()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connectTimer.Stop() },
	})

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.getURL(artifact), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return preferCancellationCause(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s returned %s", request.URL.Redacted(), response.Status)
	}

	progress := &progressWriter{onWrite: func(byteCount int64) {
		idleTimer.Reset(idleTimeout)
		if s.Progress != nil {
			s.Progress(byteCount, artifact.ByteCount)
		}
	}}
	if err := writeVerifiedFile(path, artifact, io.TeeReader(response.Body, progress)); err != nil {
		return preferCancellationCause(ctx, err)
	}
	return nil
}

// writeVerifiedFile atomically replaces the file at path with the first artifact.ByteCount bytes of source,
// if they have the artifact's checksum.
func writeVerifiedFile(path string, artifact Artifact, source io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.WriteFile(path, 0o644, func(file io.Writer) error {
		hash := sha256.New()
		if _, err := io.Copy(io.MultiWriter(file, hash), io.LimitReader(source, artifact.ByteCount)); err != nil {
			return err
		}
		return artifact.verifyChecksum(hash.Sum(nil))
	})
}

// preferCancellationCause returns the cause of ctx if it is canceled, which names the timeout, and otherwise err.
func preferCancellationCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

// progressWriter discards its input, and calls onWrite with the cumulative byte count.
type progressWriter struct {
	byteCount int64
	onWrite   func(byteCount int64)
}

func (w *progressWriter) Write(data []byte) (int, error) {
	w.byteCount += int64(len(data))
	w.onWrite(w.byteCount)
	return len(data), nil
}
