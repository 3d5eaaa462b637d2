// Package fileid identifies files. [ReadVersion] uses metadata only. [HashSampledContent] uses a bounded sample of
// the content, so a copy has the same hash. [ComputeKey] returns a cache key that changes with the content.
package fileid

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/setspan/setspan/internal/userfile"
)

const (
	// maxHashedBytes bounds the content that [ComputeKey] reads. Only a few frames of a long video or a
	// large directory are decoded, and hashing all of it would be slower than decoding them.
	maxHashedBytes = 16 << 20
	// prefixBytes of each file are hashed above that bound, for file systems with coarse timestamps.
	prefixBytes = 4 << 10
	// sampleBytes is the length of each range that [HashSampledContent] reads.
	sampleBytes = 256 << 10
)

// Version is the metadata that every write to a file changes. It omits the device number, which differs
// between mounts of one file system. Times are in nanoseconds since the Unix epoch.
type Version struct {
	Size       int64
	Inode      uint64
	ModifiedAt int64
	ChangedAt  int64
}

// ReadVersion returns the current version of a regular file.
func ReadVersion(path string) (Version, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return Version{}, userfile.WrapWithPath(path, err)
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return Version{}, fmt.Errorf("%s: not a regular file", path)
	}
	return Version{Size: stat.Size, Inode: stat.Ino, ModifiedAt: stat.Mtim.Nano(), ChangedAt: stat.Ctim.Nano()}, nil
}

// ComputeKey returns a SHA-256 digest of namespace and the files. Up to 16 MiB in total, it depends only on
// the contents, so copies have the same key. Larger files are identified by their [Version] and first 4 KiB.
func ComputeKey(ctx context.Context, namespace []byte, paths []string) (string, error) {
	versions := make([]Version, len(paths))
	var totalBytes int64
	for i, path := range paths {
		version, err := ReadVersion(path)
		if err != nil {
			return "", err
		}
		versions[i] = version
		totalBytes += version.Size
	}

	digest := sha256.New()
	fmt.Fprintf(digest, "%d:%s", len(namespace), namespace)
	buffer := make([]byte, 32<<10)
	for i, path := range paths {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		byteCount := versions[i].Size
		fmt.Fprintf(digest, "%d:", byteCount)
		if totalBytes > maxHashedBytes {
			fmt.Fprint(digest, versions[i])
			byteCount = prefixBytes
		}
		if err := copyPrefix(digest, path, byteCount, buffer); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

func copyPrefix(destination io.Writer, path string, byteCount int64, buffer []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyBuffer(destination, io.LimitReader(file, byteCount), buffer)
	return err
}

// HashSampledContent returns the first 8 bytes, little-endian, of the SHA-256 digest of the file size in decimal
// and of the 256 KiB at each multiple of max(256 KiB, ⌊(size − 256 KiB) / 2⌋). That is the whole of a file of up to
// 768 KiB, and the start, middle and end of a larger one. An empty file is an error.
// Model files store these hashes, so the algorithm must not change.
func HashSampledContent(path string) (uint64, error) {
	file, size, err := userfile.OpenFile(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()

	digest := sha256.New()
	fmt.Fprint(digest, size)
	stride := max(sampleBytes, (size-sampleBytes)/2)
	for offset := int64(0); offset < size; offset += stride {
		if _, err := io.Copy(digest, io.NewSectionReader(file, offset, sampleBytes)); err != nil {
			return 0, err
		}
	}
	return binary.LittleEndian.Uint64(digest.Sum(nil)), nil
}
