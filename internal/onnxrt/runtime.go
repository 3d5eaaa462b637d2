// Package onnxrt wraps ONNX Runtime: it loads the shared library, selects a device, and runs models on plain Go
// tensors. It is the only package that imports the binding, and it knows nothing about images.
package onnxrt

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/setspan/setspan/internal/dirs"
	"github.com/setspan/setspan/internal/hint"
)

const (
	libraryName = "libonnxruntime.so.1"
	runtimeHint = "run `make setup` in Setspan's source directory, " +
		"or set SETSPAN_ORT_LIB to libonnxruntime.so of version 1.31 or later"
)

// Runtime describes the loaded ONNX Runtime library.
type Runtime struct {
	Path    string
	Version string
}

// LoadRuntime loads the library that [findLibrary] returns, once per process, with telemetry disabled.
func LoadRuntime() (Runtime, error) {
	return loadRuntimeOnce()
}

var loadRuntimeOnce = sync.OnceValues(func() (Runtime, error) {
	path := findLibrary()
	if err := initializeEnvironment(path); err != nil {
		return Runtime{}, hint.Add(fmt.Errorf("cannot load ONNX Runtime from %s: %w", path, err), runtimeHint)
	}
	return Runtime{Path: path, Version: ort.GetVersion()}, nil
})

func initializeEnvironment(libraryPath string) error {
	if ort.IsInitialized() { // The importing program uses the binding too.
		return nil
	}
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	ort.SetSharedLibraryPath(libraryPath)
	// Every failure is returned as an error, which the runtime's log would only repeat.
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return err
	}
	return ort.DisableTelemetry()
}

// findLibrary returns $SETSPAN_ORT_LIB if it is set, or else the first library in Setspan's library directories,
// where a CUDA build in the subdirectory cuda takes precedence, or else the bare name for the dynamic linker.
func findLibrary() string {
	if path := os.Getenv("SETSPAN_ORT_LIB"); path != "" {
		return path
	}
	for _, directory := range dirs.ListLibraryDirectories() {
		for _, subdirectory := range []string{"cuda", "."} {
			path := filepath.Join(directory, subdirectory, libraryName)
			if _, err := os.Stat(path); err == nil {
				return path
			}
		}
	}
	return libraryName
}
