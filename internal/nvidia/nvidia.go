// Package nvidia loads shared libraries and queries NVIDIA's driver at run time, so that nothing links against CUDA.
package nvidia

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

// Returns the library's handle, or NULL with dlerror's message in *error_message.
static void *open_library(const char *name, char **error_message) {
	void *library = dlopen(name, RTLD_LAZY);
	*error_message = library ? NULL : dlerror();
	return library;
}

// Initializes the driver and sets *count. Returns a CUresult, or -1 if the driver lacks a symbol.
static int count_devices(void *driver, int *count) {
	int (*init)(unsigned) = dlsym(driver, "cuInit");
	int (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount");
	if (!init || !get_count) return -1;
	int status = init(0);
	if (status != 0) return status;
	return get_count(count);
}

// Writes at most max_length bytes to name, and leaves it unchanged on failure.
static void get_device_name(void *driver, int index, char *name, int max_length) {
	int (*get_device)(int *, int) = dlsym(driver, "cuDeviceGet");
	int (*get_name)(char *, int, int) = dlsym(driver, "cuDeviceGetName");
	if (!get_device || !get_name) return;
	int device;
	if (get_device(&device, index) != 0) return;
	get_name(name, max_length, device);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"
)

// DriverLibrary is the name of the CUDA driver's shared library.
const DriverLibrary = "libcuda.so.1"

// Values of CUresult.
const (
	cudaSuccess       = 0
	cudaErrorNoDevice = 100
)

// LoadLibrary loads a shared library, given by name or path, for the lifetime of the process.
// Libraries that depend on it then resolve it by its soname, even outside the linker's search path.
func LoadLibrary(name string) error {
	_, err := openLibrary(name)
	return err
}

func openLibrary(name string) (unsafe.Pointer, error) {
	// The message of dlerror is valid only until the next dynamic linker call on the same thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cName := C.CString(name)
	defer C.free(unsafe.Pointer(cName))
	var errorMessage *C.char
	library := C.open_library(cName, &errorMessage)
	if library == nil {
		return nil, errors.New(C.GoString(errorMessage))
	}
	return library, nil
}

// ListGPUs returns the names of the GPUs that are visible to the process, in the order of their CUDA indexes.
func ListGPUs() ([]string, error) {
	driver, err := openLibrary(DriverLibrary)
	if err != nil {
		return nil, err
	}
	var deviceCount C.int
	status := C.count_devices(driver, &deviceCount)
	if status != cudaSuccess && status != cudaErrorNoDevice {
		return nil, fmt.Errorf("cannot initialize the driver: CUDA error %d", status)
	}
	names := make([]string, deviceCount)
	for i := range names {
		var name [256]C.char
		C.get_device_name(driver, C.int(i), &name[0], C.int(len(name)-1))
		names[i] = C.GoString(&name[0])
	}
	return names, nil
}
