package onnxrt

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/nvidia"
)

// ErrNoDriver reports that CUDA is unavailable because NVIDIA's driver is not installed.
var ErrNoDriver = errors.New("no NVIDIA driver")

const (
	driverHint = "install NVIDIA's driver, version 580 or later; in a container, also pass --gpus. " +
		"Or set Options.Device to cpu"
	librariesHint = "run `make install-cuda` in Setspan's source directory, " +
		"which adds ONNX Runtime's CUDA build, CUDA and cuDNN"
)

// providerDependencies lists, in load order, the libraries that the CUDA execution provider opens by name.
// The provider does not search its own directory for them.
var providerDependencies = []string{"cudart", "cublasLt", "cublas", "curand", "nvrtc", "cudnn"}

// ListGPUs returns the names of the GPUs that ONNX Runtime can use, by index. If there are none, it returns an error
// with the cause and a hint. The result is computed once per process.
func ListGPUs() ([]string, error) {
	return listGPUsOnce()
}

var listGPUsOnce = sync.OnceValues(func() ([]string, error) {
	runtime, err := LoadRuntime()
	if err != nil {
		return nil, err
	}
	if err := nvidia.LoadLibrary(nvidia.DriverLibrary); err != nil {
		return nil, newCUDAError(fmt.Errorf("%w: %w", ErrNoDriver, err), driverHint)
	}
	// Initializing the driver can take a second, so a CPU-only build of the runtime is detected before that.
	if err := loadCUDAProvider(filepath.Dir(runtime.Path)); err != nil {
		return nil, newCUDAError(err, librariesHint)
	}
	names, err := nvidia.ListGPUs()
	if err != nil {
		return nil, newCUDAError(err, driverHint)
	}
	if len(names) == 0 {
		return nil, newCUDAError(errors.New("the driver finds no GPU"), "check `nvidia-smi` and CUDA_VISIBLE_DEVICES")
	}
	if err := checkCUDAProvider(); err != nil {
		return nil, newCUDAError(err, driverHint)
	}
	return names, nil
})

// loadCUDAProvider loads the CUDA execution provider, after those of its dependencies that are in directory.
func loadCUDAProvider(directory string) error {
	for _, name := range providerDependencies {
		paths, _ := filepath.Glob(filepath.Join(directory, "lib"+name+".so.*"))
		for _, path := range paths {
			if err := nvidia.LoadLibrary(path); err != nil {
				return err
			}
		}
	}
	providerOptions, err := ort.NewCUDAProviderOptions()
	if err != nil {
		return err
	}
	defer providerOptions.Destroy() //nolint:errcheck // It fails only when called twice.
	// Setting any option makes the runtime load the provider's library.
	if err := providerOptions.Update(map[string]string{"use_tf32": "0"}); err != nil {
		return err
	}
	// The provider itself would report a missing cuDNN only at its first convolution.
	return nvidia.LoadLibrary("libcudnn.so.9")
}

// checkCUDAProvider returns an error if the provider cannot be configured for the first GPU.
func checkCUDAProvider() error {
	options, err := newSessionOptions(Settings{Device: CUDA, Threads: 1})
	if err != nil {
		return err
	}
	return options.Destroy()
}

func getCUDAProviderOptions(settings Settings) map[string]string {
	options := map[string]string{
		"device_id": strconv.Itoa(settings.Device.getIndex()),
		// The default benchmarks every algorithm at the first run of each input shape.
		"cudnn_conv_algo_search": "HEURISTIC",
		// The default doubles the arena at each extension, which is too much for sessions that share a GPU.
		"arena_extend_strategy": "kSameAsRequested",
		// TF32 would make FP32 results depend on the device.
		"use_tf32": "0",
	}
	if settings.ChannelsLast {
		options["prefer_nhwc"] = "1"
	}
	return options
}

func appendCUDAProvider(options *ort.SessionOptions, settings Settings) error {
	providerOptions, err := ort.NewCUDAProviderOptions()
	if err != nil {
		return err
	}
	defer providerOptions.Destroy() //nolint:errcheck // It fails only when called twice.
	if err := providerOptions.Update(getCUDAProviderOptions(settings)); err != nil {
		return err
	}
	return options.AppendExecutionProviderCUDA(providerOptions)
}

// sourceLocationPattern matches the C++ source locations that ONNX Runtime puts before and after an error's cause.
var sourceLocationPattern = regexp.MustCompile(`^.* : FAIL : (\S+:\d+ \w+ )?| ; GPU=.*`)

// newCUDAError wraps cause, without the source locations in its message, and attaches advice as the hint.
func newCUDAError(cause error, advice string) error {
	var replacements []string
	for _, location := range sourceLocationPattern.FindAllString(cause.Error(), -1) {
		replacements = append(replacements, location, "")
	}
	cause = hint.ReplaceText(cause, strings.NewReplacer(replacements...))
	return hint.Add(fmt.Errorf("CUDA is not available: %w", cause), "%s", advice)
}

// outOfMemoryMessages are parts of the allocation errors of the runtime's arena, CUDA, cuBLAS and cuDNN.
var outOfMemoryMessages = []string{
	"Failed to allocate memory",
	"is smaller than requested bytes",
	"out of memory",
	"_ALLOC_FAILED",
	"_ALLOCATION_FAILED",
}

func isOutOfMemory(err error) bool {
	for _, message := range outOfMemoryMessages {
		if strings.Contains(err.Error(), message) {
			return true
		}
	}
	return false
}
