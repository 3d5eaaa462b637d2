// Package onnx encodes the subset of the ONNX format that Setspan's graphs need, and reads .onnx files.
package onnx

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ElementType is the element type of a tensor.
type ElementType int64

// The element types, numbered as in TensorProto.DataType.
const (
	Float32 ElementType = 1
	Uint8   ElementType = 2
	Int8    ElementType = 3
	Int32   ElementType = 6
	Float16 ElementType = 10
	Float64 ElementType = 11
)

// Dynamic marks a dimension whose size is chosen at run time.
const Dynamic = -1

// MicrosoftPrefix precedes the name of an operator from ONNX Runtime's com.microsoft domain.
const MicrosoftPrefix = microsoftDomain + "."

const (
	irVersion             = 8
	opsetVersion          = 17
	microsoftDomain       = "com.microsoft"
	microsoftOpsetVersion = 1
	producerName          = "setspan"
)

// Attributes are a node's attributes, by name. A value is an int, an [ElementType] or a []int.
type Attributes map[string]any

// Graph is an ONNX graph under construction. Nodes must be added in topological order. The zero value is empty.
type Graph struct {
	// fields is the encoded GraphProto without its name and its initializers.
	fields       message
	initializers []initializer
}

// AddInput declares an input and returns its name.
func (g *Graph) AddInput(name string, elementType ElementType, shape ...int) string {
	g.fields = g.fields.appendBytes(graphInputField, encodeValueInfo(name, elementType, shape))
	return name
}

// AddOutput declares the named value as an output. shape is optional.
func (g *Graph) AddOutput(name string, elementType ElementType, shape ...int) {
	g.fields = g.fields.appendBytes(graphOutputField, encodeValueInfo(name, elementType, shape))
}

// AddNode adds an operator with one output, and returns output, which also names the node.
// It panics for an attribute of an unsupported type.
func (g *Graph) AddNode(output, operator string, attributes Attributes, inputs ...string) string {
	var node message
	for _, input := range inputs {
		node = node.appendString(nodeInputField, input)
	}
	operator, isMicrosoftOperator := strings.CutPrefix(operator, MicrosoftPrefix)
	if isMicrosoftOperator {
		node = node.appendString(nodeDomainField, microsoftDomain)
	}
	node = node.appendString(nodeOutputField, output)
	node = node.appendString(nodeNameField, output)
	node = node.appendString(nodeOperatorField, operator)
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		node = node.appendBytes(nodeAttributeField, encodeAttribute(name, attributes[name]))
	}
	g.fields = g.fields.appendBytes(graphNodeField, node)
	return output
}

// EncodeModel returns the graph as the content of an .onnx file.
func (g *Graph) EncodeModel() []byte {
	graphFields := slices.Clip(g.fields).appendString(graphNameField, producerName)
	graphLength := len(graphFields)
	for _, tensor := range g.initializers {
		graphLength += len(tensor.header) + tensor.byteCount
	}
	header := encodeModelHeader(graphLength)

	// Page faults on newly allocated memory are slow, so the weights are written once, at their final offset.
	model := make([]byte, len(header)+graphLength)
	offset := copy(model, header)
	offset += copy(model[offset:], graphFields)
	for _, tensor := range g.initializers {
		offset += copy(model[offset:], tensor.header)
		tensor.writeData(model[offset:][:tensor.byteCount])
		offset += tensor.byteCount
	}
	return model
}

// AppendFloat32Output returns a copy of model with a further output, which is the named output cast to float32,
// and the name of the new output.
func AppendFloat32Output(model []byte, output string) (extendedModel []byte, castOutput string) {
	var graph Graph
	castOutput = graph.AddNode(output+".float32", "Cast", Attributes{"to": Float32}, output)
	graph.AddOutput(castOutput, Float32)
	// A protobuf parser merges a second occurrence of the graph field into the first.
	return message(slices.Clip(model)).appendBytes(modelGraphField, graph.fields), castOutput
}

// encodeModelHeader returns a ModelProto up to the content of its graph, which has graphLength bytes.
func encodeModelHeader(graphLength int) message {
	defaultOpset := message{}.appendInt(opsetVersionField, opsetVersion)
	microsoftOpset := message{}.
		appendString(opsetDomainField, microsoftDomain).
		appendInt(opsetVersionField, microsoftOpsetVersion)
	return message{}.
		appendInt(modelIRVersionField, irVersion).
		appendString(modelProducerNameField, producerName).
		appendBytes(modelOpsetImportField, defaultOpset).
		appendBytes(modelOpsetImportField, microsoftOpset).
		appendFieldHeader(modelGraphField, graphLength)
}

func encodeAttribute(name string, value any) message {
	attribute := message{}.appendString(attributeNameField, name)
	switch value := value.(type) {
	case int:
		return attribute.appendInt(attributeIntField, int64(value)).appendInt(attributeTypeField, attributeTypeInt)
	case ElementType:
		return encodeAttribute(name, int(value))
	case []int:
		for _, element := range value {
			attribute = attribute.appendInt(attributeIntsField, int64(element))
		}
		return attribute.appendInt(attributeTypeField, attributeTypeInts)
	default:
		panic(fmt.Sprintf("onnx: attribute %s has type %T, expected int, ElementType or []int", name, value))
	}
}

// encodeValueInfo returns a ValueInfoProto. A nil shape leaves the rank unspecified.
func encodeValueInfo(name string, elementType ElementType, shape []int) message {
	var dimensions message
	for _, size := range shape {
		var dimension message
		if size != Dynamic {
			dimension = dimension.appendInt(dimensionValueField, int64(size))
		}
		dimensions = dimensions.appendBytes(shapeDimensionField, dimension)
	}
	tensorType := message{}.appendInt(tensorTypeElementField, int64(elementType))
	if shape != nil {
		tensorType = tensorType.appendBytes(tensorTypeShapeField, dimensions)
	}
	valueType := message{}.appendBytes(typeTensorField, tensorType)
	return message{}.appendString(valueInfoNameField, name).appendBytes(valueInfoTypeField, valueType)
}
