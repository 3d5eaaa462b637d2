package models

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/setspan/setspan/internal/hint"
)

// ErrChecksum reports a file whose SHA-256 differs from [Artifact.SHA256].
var ErrChecksum = errors.New("wrong checksum")

// Artifact is a published file that a [Store] downloads and verifies. It need not belong to a [Backbone].
type Artifact struct {
	// FileName is the name of the file in the weights directory.
	FileName string
	// Repository is the repository on the Hugging Face hub, as owner/name.
	Repository string
	// RemotePath is the path of the file in Repository.
	RemotePath string
	// SHA256 is the checksum of the stored file, in lowercase hexadecimal.
	SHA256 string
	// ByteCount is the size of the stored file.
	ByteCount int64
	// License is the SPDX identifier of the file's license.
	License string
}

// verifyChecksum returns an error that wraps [ErrChecksum] unless checksum equals a.SHA256.
func (a Artifact) verifyChecksum(checksum []byte) error {
	actual := hex.EncodeToString(checksum)
	if actual != a.SHA256 {
		return fmt.Errorf("%w: SHA-256 is %s, expected %s", ErrChecksum, actual, a.SHA256)
	}
	return nil
}

// readVerifiedFile returns the content of the file at path if it has the artifact's checksum.
func readVerifiedFile(path string, artifact Artifact) ([]byte, error) {
	// The extra byte makes a file with trailing data fail the checksum.
	content, checksum, err := readAndHashFile(path, artifact.ByteCount+1)
	if err != nil {
		return nil, err
	}
	if err := artifact.verifyChecksum(checksum); err != nil {
		return nil, hint.Add(fmt.Errorf("%s: %w", path, err), "delete the file to have it downloaded again")
	}
	return content, nil
}

// readAndHashFile returns at most maxByteCount bytes of a file, and their SHA-256. It hashes one chunk while it reads
// the next, because both take about equally long and every process start pays for them.
func readAndHashFile(path string, maxByteCount int64) (content, checksum []byte, err error) {
	const chunkByteCount = 4 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()

	buffer := make([]byte, maxByteCount)
	chunks := make(chan []byte, maxByteCount/chunkByteCount+1)
	var readErr error // Valid once chunks is closed.
	go func() {
		defer close(chunks)
		for chunk := range slices.Chunk(buffer, chunkByteCount) {
			var byteCount int
			byteCount, readErr = io.ReadFull(file, chunk)
			chunks <- chunk[:byteCount]
			if readErr != nil {
				return
			}
		}
	}()

	hash := sha256.New()
	length := 0
	for chunk := range chunks {
		hash.Write(chunk)
		length += len(chunk)
	}
	if readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF) {
		return nil, nil, readErr
	}
	return buffer[:length], hash.Sum(nil), nil
}
