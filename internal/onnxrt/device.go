package onnxrt

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/setspan/setspan/internal/hint"
)

// Device is the processor that runs a model: one of the constants, or "cuda:N" for the GPU with index N.
// The empty value means [Auto].
type Device string

const (
	// Auto is [CUDA] if a session can be opened on it, and otherwise [CPU].
	Auto Device = "auto"
	// CPU is the host processor.
	CPU Device = "cpu"
	// CUDA is the NVIDIA GPU with index 0. It never falls back to the CPU.
	CUDA Device = "cuda"
)

var cudaDevicePattern = regexp.MustCompile(`^cuda(:\d{1,4})?$`)

// NewCUDADevice returns the NVIDIA GPU with the given zero-based index.
func NewCUDADevice(index int) Device {
	return Device("cuda:" + strconv.Itoa(index))
}

// IsCUDA reports whether d names a GPU.
func (d Device) IsCUDA() bool {
	return cudaDevicePattern.MatchString(string(d))
}

func (d Device) isAuto() bool {
	return d == "" || d == Auto
}

// getIndex returns N for "cuda:N", and 0 for "cuda".
func (d Device) getIndex() int {
	_, digits, _ := strings.Cut(string(d), ":")
	index, _ := strconv.Atoi(digits)
	return index
}

// Validate returns an error if d is not a well-formed device name. It does not query the hardware.
func (d Device) Validate() error {
	if d.isAuto() || d == CPU || d.IsCUDA() {
		return nil
	}
	return fmt.Errorf("unknown device %q: expected auto, cpu, cuda or cuda:N", string(d))
}

// Resolve returns d unless it is [Auto]. For Auto it returns [CUDA] if that is available, and otherwise [CPU].
func (d Device) Resolve() Device {
	if !d.isAuto() {
		return d
	}
	if CUDA.Check() == nil {
		return CUDA
	}
	return CPU
}

// Check returns the reason why the GPU d is unavailable. It returns nil for an available GPU and for other devices.
func (d Device) Check() error {
	if !d.IsCUDA() {
		return nil
	}
	names, err := ListGPUs()
	if err != nil {
		return err
	}
	if d.getIndex() >= len(names) {
		err := fmt.Errorf("there is no GPU %s: the last is %s", d, NewCUDADevice(len(names)-1))
		return hint.Add(err, "Pipeline.Doctor lists the GPUs")
	}
	return nil
}
