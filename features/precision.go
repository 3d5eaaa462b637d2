package features

import (
	"golang.org/x/sys/cpu"

	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/models/onnxgraph"
)

// Precision is the number format in which a network runs. The empty value means [AutoPrecision].
// [models.Backbone.Precisions] lists those that a backbone supports.
type Precision = models.Precision

const (
	// AutoPrecision is FP16 on a GPU. On a CPU it is INT8 if that is faster and the calibration shows it to be
	// accurate, and otherwise FP32.
	AutoPrecision = onnxgraph.AutoPrecision
	// FP32 runs on every device.
	FP32 = models.FP32
	// FP16 is meant for a GPU. It is no faster on a CPU.
	FP16 = models.FP16
	// INT8 runs on a CPU only.
	INT8 = models.INT8
)

// HasINT8Instructions reports whether the CPU has non-saturating 8-bit dot product instructions.
// Without them, exact INT8 is no faster than FP32.
func HasINT8Instructions() bool {
	return cpu.X86.HasAVX512VNNI || cpu.X86.HasAVXVNNI || cpu.ARM64.HasASIMDDP
}
