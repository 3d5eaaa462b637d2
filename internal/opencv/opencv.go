// Package opencv wraps the OpenCV calls that gocv lacks or that can throw, and pads and resizes regions of a Mat.
package opencv

/*
// OpenCV 4.6's headers trigger the disabled warning.
#cgo CXXFLAGS: -std=c++23 -Wno-deprecated-enum-enum-conversion
#cgo pkg-config: opencv4
#include <stdlib.h>
#include "guard.h"
*/
import "C"

import (
	"os"
	"sync"
	"unsafe"

	"gocv.io/x/gocv"
)

const openCLRuntimeVariable = "OPENCV_OPENCL_RUNTIME"

// init disables OpenCL, which face detection would initialize on any GPU and never use. Only the environment
// variable applies to all threads, and setting it is safe only before native threads start.
func init() {
	if os.Getenv(openCLRuntimeVariable) == "" {
		_ = os.Setenv(openCLRuntimeVariable, "disabled") // Setenv fails only for an invalid name.
	}
}

var configureOnce sync.Once

// Configure disables OpenCV's logging, since failures are returned as errors, and limits each call to one thread,
// since images are already processed in parallel. It applies to the whole process. Repeated calls have no effect.
func Configure() {
	configureOnce.Do(func() { C.setspan_configure_opencv() })
}

// CanLoadCascade reports whether gocv can load the cascade file at path without aborting the process.
func CanLoadCascade(path string) bool {
	Configure()
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	return bool(C.setspan_can_load_cascade(cPath))
}

// DecodeImage decodes the content of an image file into destination, and reports whether it succeeded.
// content must be smaller than 2 GiB.
func DecodeImage(content []byte, flags gocv.IMReadFlag, destination *gocv.Mat) bool {
	Configure()
	data := unsafe.Pointer(unsafe.SliceData(content))
	return bool(C.setspan_decode_image(data, C.size_t(len(content)), C.int(flags), unsafe.Pointer(destination.Ptr())))
}
