package cluster

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"

	"github.com/setspan/setspan/internal/fileid"
	"github.com/setspan/setspan/pipeline"
)

// job is a request to extract the features of one set. It is sent as gob, because JSON replaces the bytes of a
// path that are not valid UTF-8.
type job struct {
	// SettingsName is the name of the object that holds the encoded [pipeline.Extraction].
	SettingsName string
	// AutoPrecision makes the worker choose the precision for its device.
	AutoPrecision bool
	// WorkingDirectory is the client's. Relative paths in Set are resolved against it.
	WorkingDirectory string
	Set              pipeline.Set
}

// computeID returns the hexadecimal SHA-256 digest of the job's values and the [fileid.Version] of each of its
// files. It reads no file content, so the client need not transfer the media that the workers will read.
func (j job) computeID() (string, error) {
	// JSON follows pointers, so equal jobs have equal encodings, and it covers fields that are added to Set later.
	encodedJob, err := json.Marshal(j)
	if err != nil {
		return "", fmt.Errorf("%s: cannot compute the job ID: %w", j.Set.Name, err)
	}
	digest := sha256.New()
	writeLengthPrefixed(digest, string(encodedJob))

	// JSON omits Frame.Source and replaces invalid UTF-8, so names and paths are also hashed as raw bytes.
	writeLengthPrefixed(digest, j.WorkingDirectory)
	writeLengthPrefixed(digest, j.Set.Name)
	for _, frame := range j.Set.Frames {
		writeLengthPrefixed(digest, frame.Source)
	}
	for _, path := range j.Set.Files {
		writeLengthPrefixed(digest, path)
		// On error the version is zero. The worker reports the error when it opens the file.
		version, _ := fileid.ReadVersion(path)
		fmt.Fprintf(digest, "%d,%d,%d,%d;", version.Size, version.Inode, version.ModifiedAt, version.ChangedAt)
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// writeLengthPrefixed writes value so that its boundary with the next value is unambiguous.
func writeLengthPrefixed(writer io.Writer, value string) {
	fmt.Fprintf(writer, "%d:%s", len(value), value)
}

func (j job) encode() ([]byte, error) {
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(j); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

func decodeJob(content []byte) (job, error) {
	var decoded job
	if err := gob.NewDecoder(bytes.NewReader(content)).Decode(&decoded); err != nil {
		return job{}, err
	}
	if len(decoded.Set.Files) == 0 && len(decoded.Set.Frames) == 0 {
		return job{}, fmt.Errorf("set %q has no files and no frames", decoded.Set.Name)
	}
	return decoded, nil
}
