package onnxgraph

import "fmt"

// Precision is the number format in which a network runs. The empty value means [AutoPrecision].
type Precision string

const (
	// AutoPrecision leaves the choice to the caller of the graph builder. No graph has this precision.
	AutoPrecision Precision = "auto"
	// FP32 is single-precision floating point.
	FP32 Precision = "fp32"
	// FP16 is half-precision floating point.
	FP16 Precision = "fp16"
	// INT8 is static 8-bit quantization.
	INT8 Precision = "int8"
)

// Validate returns an error unless p is empty or one of the constants.
func (p Precision) Validate() error {
	switch p {
	case "", AutoPrecision, FP32, FP16, INT8:
		return nil
	}
	return fmt.Errorf("unknown precision %q: expected auto, fp32, fp16 or int8", string(p))
}
