package resnet

import (
	"slices"

	"github.com/setspan/setspan/internal/imagenet"
	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/models/onnxgraph"
)

// BuildINT8Graph returns the network with static 8-bit quantization and one scale per filter. Its output approximates
// that of [Network.BuildGraph]. It fails unless ranges has the length that [Network.MergeRanges] returns and
// holds only finite values of a plausible magnitude.
func (n *Network) BuildINT8Graph(ranges []float32, settings onnxgraph.INT8Settings) (onnxgraph.Graph, error) {
	if err := n.validateRanges(ranges); err != nil {
		return onnxgraph.Graph{}, err
	}
	graph := newGraph(stripChannels)
	builder := int8Builder{graph: graph, settings: settings, quantizations: n.computeQuantizations(ranges)}
	observers, _ := n.listObservers()
	for _, o := range observers {
		builder.addQuantizationConstants(o.name, builder.quantizations[o.name])
	}
	// The channel scales of the last feature map are 1, so plain dequantization recovers its values.
	quantized := n.addLayers(builder)
	featureMap := graph.AddNode("dequantized", "DequantizeLinear", nil, getOperandNames(quantized)...)
	return finishGraph(graph, addGlobalAveragePooling(graph, featureMap), stripFormat{}), nil
}

// int8Builder is the [graphBuilder] for quantized graphs. It adds no ReLU nodes: a feature map after a ReLU has
// the zero point 0, so saturation to uint8 has the same effect.
type int8Builder struct {
	graph    *onnx.Graph
	settings onnxgraph.INT8Settings
	// quantizations holds the parameters of each feature map, by name.
	quantizations map[string]quantization
}

// getParameterNames returns the names of the scale and the zero point of a quantized tensor.
func getParameterNames(tensor string) []string {
	return []string{tensor + ".scale", tensor + ".zero_point"}
}

// getOperandNames returns the names of a quantized tensor, its scale and its zero point.
func getOperandNames(tensor string) []string {
	return append([]string{tensor}, getParameterNames(tensor)...)
}

// addQuantizationConstants adds the constants that [getParameterNames] names.
func (b int8Builder) addQuantizationConstants(featureMap string, parameters quantization) {
	onnx.AddConstant(b.graph, featureMap+".scale", []float32{parameters.scale})
	onnx.AddConstant(b.graph, featureMap+".zero_point", []uint8{parameters.zeroPoint})
}

func (b int8Builder) addStem(stem Convolution) string {
	mean := imagenet.GetMean()
	pixelQuantization := quantization{
		scale:         1,
		channelScales: slices.Repeat([]float32{1}, stripChannels),
		channelMeans:  slices.Repeat(mean[:], stripChannels/3),
	}
	strips := addInputTranspose(b.graph)
	b.addQuantizationConstants(strips, pixelQuantization)
	// Max pooling keeps the scale, so the convolution takes the quantization of the pooled feature map.
	filterInputs := b.addFilterConstants(convertStemToStrips(stem), pixelQuantization, stemOutputName)
	attributes := onnx.Attributes{"kernel_shape": []int{stemKernelSize, 1}, "strides": []int{stemStride, 1}}
	inputs := slices.Concat(getOperandNames(strips), filterInputs)
	return addStemPooling(b.graph, b.graph.AddNode(stem.Name, "QLinearConv", attributes, inputs...))
}

func (b int8Builder) addConvolution(c Convolution, input string, _ bool) string {
	filterInputs := b.addFilterConstants(c, b.quantizations[input], c.Name)
	inputs := slices.Concat(getOperandNames(input), filterInputs)
	return b.graph.AddNode(c.Name, "QLinearConv", newWindowAttributes(c.KernelSize, c.Stride), inputs...)
}

func (b int8Builder) addResidualSum(block Block, path, shortcut string) string {
	inputs := slices.Concat(getOperandNames(path), getOperandNames(shortcut), getParameterNames(block.Name))
	return b.graph.AddNode(block.Name, onnx.MicrosoftPrefix+"QLinearAdd", nil, inputs...)
}

// addFilterConstants quantizes c for the feature map named output, and returns the inputs of QLinearConv that
// follow the input's operands: w, w_scale, w_zero_point, y_scale, y_zero_point and B.
func (b int8Builder) addFilterConstants(c Convolution, input quantization, output string) []string {
	outputQuantization := b.quantizations[output]
	if b.settings.Unsigned {
		quantizeFilters[uint8](c, input, outputQuantization, 128, b.settings.Threads).addToGraph(b.graph, c)
	} else {
		quantizeFilters[int8](c, input, outputQuantization, 0, b.settings.Threads).addToGraph(b.graph, c)
	}
	return slices.Concat(getOperandNames(c.Name+".weight"), getParameterNames(output), []string{c.Name + ".bias"})
}

// addToGraph adds the weight and bias constants of c, whose kernel need not be square.
func (f quantizedFilters[T]) addToGraph(graph *onnx.Graph, c Convolution) {
	kernelWidth := len(f.weights) / (c.OutputChannels * c.InputChannels * c.KernelSize)
	onnx.AddConstant(graph, c.Name+".weight", f.weights, c.OutputChannels, c.InputChannels, c.KernelSize, kernelWidth)
	onnx.AddConstant(graph, c.Name+".weight.scale", f.scales, c.OutputChannels)
	onnx.AddConstant(graph, c.Name+".weight.zero_point", []T{f.zeroPoint})
	onnx.AddConstant(graph, c.Name+".bias", f.biases, c.OutputChannels)
}
