package resnet

import (
	"fmt"

	"github.com/x448/float16"

	"github.com/setspan/setspan/internal/imagenet"
	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/models/onnxgraph"
)

// BuildGraph returns the network in FP32 or FP16, and fails for any other precision. The input is uint8 RGB of shape
// batch×height×width×3, and the output is float32 of shape batch×[Network.GetDimension]. In FP16, weights and feature
// maps are float16, but the global average pooling is computed in float32.
func (n *Network) BuildGraph(precision onnxgraph.Precision) (onnxgraph.Graph, error) {
	graph := newGraph(3)
	var featureMap string
	switch precision {
	case onnxgraph.FP32:
		featureMap = n.addLayers(floatBuilder{graph: graph, elementType: onnx.Float32})
	case onnxgraph.FP16:
		halfFeatureMap := n.addLayers(floatBuilder{graph: graph, elementType: onnx.Float16})
		featureMap = graph.AddNode("float32", "Cast", onnx.Attributes{"to": onnx.Float32}, halfFeatureMap)
	default:
		return onnxgraph.Graph{}, fmt.Errorf("invalid precision %q for BuildGraph: expected fp32 or fp16", precision)
	}
	result := finishGraph(graph, addGlobalAveragePooling(graph, featureMap), onnxgraph.RGBFormat{})
	result.ChannelsLast = precision == onnxgraph.FP16
	return result, nil
}

// floatBuilder is the [graphBuilder] for floating-point graphs.
type floatBuilder struct {
	graph *onnx.Graph
	// elementType is onnx.Float32 or onnx.Float16.
	elementType onnx.ElementType
}

func (b floatBuilder) addStem(stem Convolution) string {
	pixels := b.graph.AddNode("pixels", "Cast", onnx.Attributes{"to": b.elementType}, addInputTranspose(b.graph))
	mean := imagenet.GetMean()
	centered := b.graph.AddNode("centered", "Sub", nil, pixels, b.addConstant("mean", mean[:], nil, 1, 3, 1, 1))
	return addStemPooling(b.graph, b.addConvolution(stem, centered, true))
}

func (b floatBuilder) addConvolution(c Convolution, input string, hasReLU bool) string {
	filterShape := []int{c.OutputChannels, c.InputChannels, c.KernelSize, c.KernelSize}
	filters := b.addConstant(c.Name+".weight", c.Filters, c.Gain, filterShape...)
	bias := b.addConstant(c.Name+".bias", c.Bias, nil, c.OutputChannels)
	attributes := newWindowAttributes(c.KernelSize, c.Stride)
	if !hasReLU {
		return b.graph.AddNode(c.Name, "Conv", attributes, input, filters, bias)
	}
	linear := b.graph.AddNode(c.Name+".linear", "Conv", attributes, input, filters, bias)
	return b.graph.AddNode(c.Name, "Relu", nil, linear)
}

func (b floatBuilder) addResidualSum(block Block, path, shortcut string) string {
	sum := b.graph.AddNode(block.Name+".linear", "Add", nil, path, shortcut)
	return b.graph.AddNode(block.Name, "Relu", nil, sum)
}

// addConstant adds values as a tensor of b.elementType, with row i multiplied by gains[i]. Nil gains mean a gain of 1.
func (b floatBuilder) addConstant(name string, values, gains []float32, shape ...int) string {
	if gains == nil {
		gains = []float32{1}
	}
	if b.elementType == onnx.Float16 {
		return onnx.AddLazyConstant(b.graph, name, newRowScaler(values, gains, float16.Fromfloat32), shape...)
	}
	identity := func(value float32) float32 { return value }
	return onnx.AddLazyConstant(b.graph, name, newRowScaler(values, gains, identity), shape...)
}

// newRowScaler returns a function that writes convert(gains[row]·values[row][column]) to its argument.
// values is a row-major matrix with len(gains) rows.
func newRowScaler[T any](values, gains []float32, convert func(float32) T) func(destination []T) {
	rowLength := len(values) / len(gains)
	return func(destination []T) {
		parallel.ForEach(len(gains), 0, func(row int) {
			for i := row * rowLength; i < (row+1)*rowLength; i++ {
				destination[i] = convert(gains[row] * values[i])
			}
		})
	}
}
