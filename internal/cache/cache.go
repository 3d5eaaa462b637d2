// Package cache is an on-disk key-value store with least-recently-used eviction.
// Several processes can use one cache concurrently.
package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// entryNamePattern matches entries and the temporary files of an interrupted [Cache.Put].
// [Cache.Trim] deletes no other file.
var entryNamePattern = regexp.MustCompile(`^[0-9a-f]{64}(\.\d+)?$`)

// Cache stores one file per entry. A key is a SHA-256 digest in lowercase hexadecimal.
// Entries are not synced to disk, so their content must include a checksum.
type Cache struct {
	// Directory contains the entries. [Cache.Put] creates it.
	Directory string
	// Limit is the maximum total size in bytes after [Cache.Trim].
	Limit int64
}

// Get returns the content of an entry, or nil on a miss. It sets the entry's modification time, which orders eviction.
func (c Cache) Get(key string) []byte {
	path := filepath.Join(c.Directory, key)
	content, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return content
}

// Put stores an entry atomically, with mode 0600.
func (c Cache) Put(key string, content []byte) error {
	if err := os.MkdirAll(c.Directory, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.Directory, key+".")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())

	if _, err := file.Write(content); err != nil {
		file.Close()
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(c.Directory, key))
}

// Trim deletes the least recently used entries until the total size is at most c.Limit. It ignores I/O errors.
func (c Cache) Trim() {
	var totalBytes int64
	for _, entry := range c.listEntriesNewestFirst() {
		totalBytes += entry.Size()
		if totalBytes > c.Limit {
			_ = os.Remove(filepath.Join(c.Directory, entry.Name()))
		}
	}
}

func (c Cache) listEntriesNewestFirst() []fs.FileInfo {
	files, _ := os.ReadDir(c.Directory)
	var entries []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil && entryNamePattern.MatchString(file.Name()) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return entries
}
