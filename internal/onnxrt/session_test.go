package onnxrt

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/internal/testenv"
)

func openCPUSession(t *testing.T, model Model) *Session {
	t.Helper()
	session, err := OpenSession(model, Settings{Device: CPU, Threads: 1})
	testenv.RequireNoError(t, err)
	t.Cleanup(func() {
		testenv.RequireNoError(t, session.Close())
	})
	return session
}

// newPyramidModel returns a model with the interface of a face detector: a float32 NCHW input of dynamic size, and
// outputCount outputs. Output i is (i+1) times every (i+1)-th row and column of the input.
func newPyramidModel(outputCount int) Model {
	var graph onnx.Graph
	model := Model{InputNames: []string{graph.AddInput("image", onnx.Float32, 1, 3, onnx.Dynamic, onnx.Dynamic)}}
	for stride := 1; stride <= outputCount; stride++ {
		name := fmt.Sprintf("stride%d", stride)
		attributes := onnx.Attributes{"kernel_shape": []int{1, 1}, "strides": []int{stride, stride}}
		subsampled := graph.AddNode(name+".subsampled", "MaxPool", attributes, "image")
		factor := onnx.AddConstant(&graph, name+".factor", []float32{float32(stride)})
		graph.AddOutput(graph.AddNode(name, "Mul", nil, subsampled, factor), onnx.Float32)
		model.OutputNames = append(model.OutputNames, name)
	}
	model.Content = graph.EncodeModel()
	return model
}

// computePyramidOutput returns the expected output of the pyramid model for pixels of shape 1×3×height×width.
func computePyramidOutput(pixels []float32, height, width, stride int) Output {
	output := Output{Shape: []int{1, 3, (height + stride - 1) / stride, (width + stride - 1) / stride}}
	for channel := range 3 {
		for y := 0; y < height; y += stride {
			for x := 0; x < width; x += stride {
				output.Data = append(output.Data, float32(stride)*pixels[(channel*height+y)*width+x])
			}
		}
	}
	return output
}

func TestRunReturnsEveryOutputForVaryingInputSizes(t *testing.T) {
	const outputCount = 12
	session := openCPUSession(t, newPyramidModel(outputCount))
	var actual, expected []Output
	for _, size := range []struct{ height, width int }{{24, 36}, {13, 7}, {24, 36}} {
		pixels := make([]float32, 3*size.height*size.width)
		for i := range pixels {
			pixels[i] = float32(i + len(actual))
		}
		outputs, err := session.Run(NewFloat32Input(pixels, 1, 3, size.height, size.width))
		testenv.RequireNoError(t, err)
		actual = append(actual, outputs...)
		for stride := 1; stride <= outputCount; stride++ {
			expected = append(expected, computePyramidOutput(pixels, size.height, size.width, stride))
		}
	}
	// The comparison follows all runs, so it also shows that a run leaves earlier outputs unchanged.
	if len(actual) != len(expected) {
		t.Fatalf("output count = %d, expected %d", len(actual), len(expected))
	}
	for i := range expected {
		if !reflect.DeepEqual(actual[i], expected[i]) {
			t.Errorf("run %d, output %d = %v, expected %v", i/outputCount, i%outputCount, actual[i], expected[i])
		}
	}
}

// newSubtractionModel returns a model with the inputs bytes (uint8) and floats (float32), and the outputs
// difference (bytes − floats) and copy (bytes, as uint8). The caller selects the inputs' and outputs' order.
func newSubtractionModel(inputNames, outputNames []string) Model {
	var graph onnx.Graph
	graph.AddInput("bytes", onnx.Uint8, onnx.Dynamic)
	graph.AddInput("floats", onnx.Float32, 2)
	graph.AddNode("cast", "Cast", onnx.Attributes{"to": onnx.Float32}, "bytes")
	graph.AddOutput(graph.AddNode("difference", "Sub", nil, "cast", "floats"), onnx.Float32, 2)
	graph.AddOutput(graph.AddNode("copy", "Identity", nil, "bytes"), onnx.Uint8, onnx.Dynamic)
	return Model{Content: graph.EncodeModel(), InputNames: inputNames, OutputNames: outputNames}
}

func TestRunBindsInputsByName(t *testing.T) {
	// The order is the reverse of the declarations in the graph.
	session := openCPUSession(t, newSubtractionModel([]string{"floats", "bytes"}, []string{"difference"}))
	outputs, err := session.Run(
		NewFloat32Input([]float32{0.5, 1}, 2),
		Input{ElementType: Uint8, Shape: []int{2}, Data: []byte{10, 200}},
	)
	testenv.RequireNoError(t, err)
	if expected := []float32{9.5, 199}; !slices.Equal(outputs[0].Data, expected) {
		t.Errorf("difference = %v, expected %v", outputs[0].Data, expected)
	}
}

func TestRunRejectsInvalidTensors(t *testing.T) {
	session := openCPUSession(t, newSubtractionModel([]string{"bytes", "floats"}, []string{"difference", "copy"}))
	bytes := Input{ElementType: Uint8, Shape: []int{2}, Data: []byte{1, 2}}
	floats := NewFloat32Input([]float32{1, 2}, 2)
	for expected, inputs := range map[string][]Input{
		"received 1 inputs, expected 2":                 {bytes},
		`input "floats": data has 8 bytes, expected 12`: {bytes, NewFloat32Input([]float32{1, 2}, 3)},
		`input "bytes": element type is "bool"`:         {{ElementType: "bool"}, floats},
		"the network failed on cpu":                     {floats, bytes},
		`output "copy": it is not a float32 tensor`:     {bytes, floats},
	} {
		_, err := session.Run(inputs...)
		testenv.AssertErrorContains(t, err, expected)
	}
}

func TestOpenSessionRejectsInvalidModels(t *testing.T) {
	settings := Settings{Device: CPU}
	_, err := OpenSession(newSubtractionModel([]string{"bytes", "floats"}, nil), settings)
	testenv.AssertErrorContains(t, err, "0 OutputNames")

	model := newIdentityModel(0)
	model.Content = []byte("not a model")
	_, err = OpenSession(model, settings)
	testenv.AssertErrorContains(t, err, "cannot load the network on cpu")
}

func TestInspectModelListsInputsAndOutputs(t *testing.T) {
	inputs, outputs, err := InspectModel(newSubtractionModel(nil, nil).Content)
	testenv.RequireNoError(t, err)
	actual := slices.Concat(inputs, outputs)
	expected := []TensorInfo{
		{Name: "bytes", ElementType: Uint8, Shape: []int{-1}},
		{Name: "floats", ElementType: Float32, Shape: []int{2}},
		{Name: "difference", ElementType: Float32, Shape: []int{2}},
		{Name: "copy", ElementType: Uint8, Shape: []int{-1}},
	}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("inputs and outputs = %+v, expected %+v", actual, expected)
	}
}
