package resnet

import (
	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/models/onnxgraph"
)

// Names of values in every graph.
const (
	inputName  = "images"
	outputName = "features"
	// stemOutputName is the output of the stem's max pooling, which is the input of the first block.
	stemOutputName = "maxpool"
)

// graphBuilder receives the layers of a network in execution order. Each method returns the name of its output.
type graphBuilder interface {
	// addStem adds all layers between the graph's input and the first block.
	addStem(stem Convolution) string
	// addConvolution adds a convolution of the feature map named input.
	addConvolution(convolution Convolution, input string, hasReLU bool) string
	// addResidualSum adds ReLU(path + shortcut), where both are names of feature maps.
	addResidualSum(block Block, path, shortcut string) string
}

// addLayers passes every layer to builder, and returns the name of the last feature map.
func (n *Network) addLayers(builder graphBuilder) string {
	featureMap := builder.addStem(n.Stem)
	for _, block := range n.Blocks {
		path := featureMap
		for i, convolution := range block.Path {
			hasReLU := i < len(block.Path)-1
			path = builder.addConvolution(convolution, path, hasReLU)
		}
		shortcut := featureMap
		if block.Shortcut != nil {
			shortcut = builder.addConvolution(*block.Shortcut, featureMap, false)
		}
		featureMap = builder.addResidualSum(block, path, shortcut)
	}
	return featureMap
}

// newGraph returns a graph with a uint8 input of shape batch×height×width×channels. The first three axes are dynamic.
func newGraph(channels int) *onnx.Graph {
	graph := &onnx.Graph{}
	graph.AddInput(inputName, onnx.Uint8, onnx.Dynamic, onnx.Dynamic, onnx.Dynamic, channels)
	return graph
}

// finishGraph flattens the named value to one vector per image, declares that as the output, and encodes the graph.
func finishGraph(graph *onnx.Graph, value string, inputFormat onnxgraph.InputFormat) onnxgraph.Graph {
	graph.AddNode(outputName, "Flatten", nil, value)
	graph.AddOutput(outputName, onnx.Float32, onnx.Dynamic, onnx.Dynamic)
	return onnxgraph.Graph{
		Model:       graph.EncodeModel(),
		InputName:   inputName,
		OutputName:  outputName,
		InputFormat: inputFormat,
	}
}

// addInputTranspose converts the graph's input from NHWC to NCHW.
func addInputTranspose(graph *onnx.Graph) string {
	return graph.AddNode("nchw", "Transpose", onnx.Attributes{"perm": []int{0, 3, 1, 2}}, inputName)
}

func addStemPooling(graph *onnx.Graph, input string) string {
	return graph.AddNode(stemOutputName, "MaxPool", newWindowAttributes(3, 2), input)
}

func addGlobalAveragePooling(graph *onnx.Graph, input string) string {
	return graph.AddNode("pooled", "GlobalAveragePool", nil, input)
}

// newWindowAttributes returns the attributes of a convolution or pooling with a square, half-padded kernel.
func newWindowAttributes(kernelSize, stride int) onnx.Attributes {
	padding := kernelSize / 2
	return onnx.Attributes{
		"kernel_shape": []int{kernelSize, kernelSize},
		"strides":      []int{stride, stride},
		"pads":         []int{padding, padding, padding, padding},
	}
}
