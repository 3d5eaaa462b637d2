package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/setspan/setspan/internal/dirs"
	"github.com/setspan/setspan/internal/hint"
)

// ErrUnavailable reports an artifact that is not on disk and could not be downloaded.
var ErrUnavailable = errors.New("cannot download the weights")

// Store keeps artifacts on disk and downloads missing ones. The zero value is ready to use.
type Store struct {
	// Directory holds the artifacts. The default is $SETSPAN_WEIGHTS, or else "weights" in Setspan's cache directory.
	Directory string
	// Endpoint is the base URL of the hub. The default is $HF_ENDPOINT, or else https://huggingface.co.
	Endpoint string
	// Progress is called during a download with the received and total byte counts. The default is no callback.
	Progress func(done, total int64)
}

// GetPath returns the path at which the artifact is stored, whether or not the file exists.
func (s Store) GetPath(artifact Artifact) (string, error) {
	if directory := s.getConfiguredDirectory(); directory != "" {
		return filepath.Join(directory, artifact.FileName), nil
	}
	directory, err := dirs.GetCacheDirectory("weights")
	if err != nil {
		return "", err
	}
	return filepath.Join(directory, artifact.FileName), nil
}

// getConfiguredDirectory returns the directory that the user set, or "" if the cache directory applies.
func (s Store) getConfiguredDirectory() string {
	return cmp.Or(s.Directory, os.Getenv("SETSPAN_WEIGHTS"))
}

// ReadArtifact returns the verified content of the artifact, and downloads it first if it is missing.
// A corrupt file is replaced in the cache directory, but is reported as [ErrChecksum] in a directory that the user set.
// A failed download is reported as [ErrUnavailable].
func (s Store) ReadArtifact(ctx context.Context, artifact Artifact) ([]byte, error) {
	path, err := s.GetPath(artifact)
	if err != nil {
		return nil, err
	}
	content, err := readVerifiedFile(path, artifact)
	isMissing := errors.Is(err, fs.ErrNotExist)
	isCorruptCacheEntry := errors.Is(err, ErrChecksum) && s.getConfiguredDirectory() == ""
	if !isMissing && !isCorruptCacheEntry {
		return content, err
	}
	if err := s.downloadArtifact(ctx, artifact, path); err != nil {
		return nil, newUnavailableError(artifact, path, err)
	}
	return readVerifiedFile(path, artifact)
}

// VerifyArtifact checks the stored file against the artifact's checksum, and downloads nothing.
// The error wraps [fs.ErrNotExist] for a missing file, and [ErrChecksum] for a corrupt one.
func (s Store) VerifyArtifact(artifact Artifact) error {
	path, err := s.GetPath(artifact)
	if err != nil {
		return err
	}
	_, err = readVerifiedFile(path, artifact)
	return err
}

func newUnavailableError(artifact Artifact, path string, cause error) error {
	err := fmt.Errorf("%s (SHA-256 %s) is not in %s: %w: %w",
		artifact.FileName, artifact.SHA256, filepath.Dir(path), ErrUnavailable, cause)
	return hint.Add(err,
		"save %s of %s as %s, set HF_ENDPOINT to a mirror, or use Pipeline.EmbedBackbone on a machine that is online",
		artifact.RemotePath, artifact.Repository, path)
}
