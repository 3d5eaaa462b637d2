// Package dirs resolves the directories of Setspan's cache and native libraries.
package dirs

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/setspan/setspan/internal/hint"
)

// GetCacheDirectory returns the path of the subdirectory name of $SETSPAN_CACHE, without creating it.
// $SETSPAN_CACHE defaults to "setspan" in [os.UserCacheDir].
func GetCacheDirectory(name string) (string, error) {
	if root := os.Getenv("SETSPAN_CACHE"); root != "" {
		return filepath.Join(root, name), nil
	}
	root, err := os.UserCacheDir()
	if err != nil {
		err = fmt.Errorf("cannot determine the cache directory: %w", err)
		return "", hint.Add(err, "set SETSPAN_CACHE to a directory")
	}
	return filepath.Join(root, "setspan", name), nil
}

// ListLibraryDirectories returns the directories where the Makefile installs native libraries, in search order:
// ../lib/setspan relative to the executable's directory, then ~/.local/lib/setspan.
func ListLibraryDirectories() []string {
	var directories []string
	if executablePath, err := os.Executable(); err == nil {
		directories = append(directories, filepath.Join(filepath.Dir(executablePath), "..", "lib", "setspan"))
	}
	if homeDirectory, err := os.UserHomeDir(); err == nil {
		directories = append(directories, filepath.Join(homeDirectory, ".local", "lib", "setspan"))
	}
	return directories
}
