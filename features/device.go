package features

import "github.com/setspan/setspan/internal/onnxrt"

// Device is the processor that runs a network: one of the constants, or "cuda:N" for the GPU with index N.
// The empty value means [Auto]. Its methods are:
//
//   - IsCUDA reports whether it names a GPU.
//   - Validate returns an error for a malformed name.
//   - Check returns the reason why the GPU is unavailable, or nil.
//   - Resolve replaces [Auto] by [CUDA] if that is available, and otherwise by [CPU].
type Device = onnxrt.Device

const (
	// Auto is [CUDA] if a session can be opened on it, and otherwise [CPU].
	Auto = onnxrt.Auto
	// CPU is the host processor.
	CPU = onnxrt.CPU
	// CUDA is the NVIDIA GPU with index 0. It never falls back to the CPU.
	CUDA = onnxrt.CUDA
)

// ErrNoDriver reports that CUDA is unavailable because NVIDIA's driver is not installed.
var ErrNoDriver = onnxrt.ErrNoDriver

// NewCUDADevice returns the NVIDIA GPU with the given zero-based index.
func NewCUDADevice(index int) Device {
	return onnxrt.NewCUDADevice(index)
}

// ListGPUs returns the names of the GPUs that ONNX Runtime can use, by index, or the reason why there are none.
func ListGPUs() ([]string, error) {
	return onnxrt.ListGPUs()
}

// CheckCUDA returns the reason why the first GPU is unavailable, or nil.
func CheckCUDA() error {
	return CUDA.Check()
}

// Runtime holds the Path and the Version of the loaded ONNX Runtime library.
type Runtime = onnxrt.Runtime

// LoadRuntime loads ONNX Runtime, once per process, with telemetry disabled. It uses $SETSPAN_ORT_LIB if that is set.
// Otherwise it searches ../lib/setspan relative to the executable, ~/.local/lib/setspan, and the system's library
// path. In the first two, a CUDA build in the subdirectory cuda takes precedence.
func LoadRuntime() (Runtime, error) {
	return onnxrt.LoadRuntime()
}
