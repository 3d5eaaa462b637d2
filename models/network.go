package models

import (
	"math/rand/v2"

	"github.com/setspan/setspan/models/onnxgraph"
	"github.com/setspan/setspan/models/resnet"
)

type (
	// Precision is the number format in which a network runs.
	Precision = onnxgraph.Precision
	// Graph is an ONNX model with all that is needed to run it on images.
	Graph = onnxgraph.Graph
	// INT8Settings control [QuantizableNetwork.BuildINT8Graph].
	INT8Settings = onnxgraph.INT8Settings
	// Convolution is the type of the same name in package resnet, under its name in version 0.1.0.
	Convolution = resnet.Convolution
)

// The precisions that a [Graph] can have.
const (
	FP32 = onnxgraph.FP32
	FP16 = onnxgraph.FP16
	INT8 = onnxgraph.INT8
)

// Network is an architecture with weights. It is safe for concurrent use.
type Network interface {
	// BuildGraph returns the graph in [FP32] or [FP16]. It fails for any other precision.
	BuildGraph(precision Precision) (Graph, error)
}

// QuantizableNetwork is a [Network] that supports static 8-bit quantization. The caller runs the observer graph on
// sample frames and on [GenerateCalibrationImages], merges the outputs, and builds the INT8 graph from the result.
type QuantizableNetwork interface {
	Network
	// BuildObserverGraph returns an FP32 graph that outputs the activation ranges of each image.
	// The last [Backbone.Dimension] values of an image's output are its feature vector.
	BuildObserverGraph() Graph
	// MergeRanges combines the observer graph's outputs for sample frames and for synthetic images.
	MergeRanges(frames, synthetic [][]float32) []float32
	// BuildINT8Graph returns the quantized graph. It fails if ranges are not from this architecture's MergeRanges.
	BuildINT8Graph(ranges []float32, settings INT8Settings) (Graph, error)
}

// NewRandomNetwork returns a ResNet-18 with pseudorandom weights from a fixed seed.
// It serves to test a device without a download.
func NewRandomNetwork() Network {
	return resnet.NewResNet18().NewRandomNetwork(rand.New(rand.NewPCG(0, 0)))
}

// networkLoader parses weights. Its Network result is valid only if the error is nil.
type networkLoader func(content []byte) (Network, error)

// newNetworkLoader adapts a function of an architecture package, which returns its concrete network type.
func newNetworkLoader[N Network](load func(content []byte) (N, error)) networkLoader {
	return func(content []byte) (Network, error) {
		return load(content)
	}
}
