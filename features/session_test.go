package features_test

import (
	"image"
	"image/color"
	"math"
	"slices"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
)

const dynamic = onnx.Dynamic

func buildIdentityModel(elementType onnx.ElementType, shape ...int) []byte {
	var graph onnx.Graph
	graph.AddInput("input", elementType, shape...)
	graph.AddNode("output", "Identity", nil, "input")
	graph.AddOutput("output", elementType)
	return graph.EncodeModel()
}

func buildTransposeModel(shape, permutation []int) []byte {
	var graph onnx.Graph
	graph.AddInput("input", onnx.Float32, shape...)
	graph.AddNode("output", "Transpose", onnx.Attributes{"perm": permutation}, "input")
	graph.AddOutput("output", onnx.Float32)
	return graph.EncodeModel()
}

func isApproximatelyEqual(a, b float32) bool {
	return math.Abs(float64(a-b)) < 0.02
}

var (
	layoutTestSize    = image.Pt(6, 4)
	layoutTestScaling = features.Scaling{Mean: [3]float32{10, 20, 30}, Deviation: [3]float32{2, 4, 5}}
)

// scaleRGB applies layoutTestScaling to a color.
func scaleRGB(red, green, blue float32) []float32 {
	return []float32{(red - 10) / 2, (green - 20) / 4, (blue - 30) / 5}
}

// scaleGray applies layoutTestScaling to the luma of a color.
func scaleGray(red, green, blue float32) []float32 {
	return []float32{(0.299*red + 0.587*green + 0.114*blue - 10) / 2}
}

// assertPooledColors embeds 7 images with a model that outputs its input, and compares each vector with
// computeExpected of the image's mean color.
func assertPooledColors(
	t *testing.T, model []byte, isBGR bool, computeExpected func(red, green, blue float32) []float32,
) {
	t.Helper()
	size := layoutTestSize
	signature, err := features.InspectModel(model, "")
	testenv.RequireNoError(t, err)
	if signature.Size != size && signature.Size != (image.Point{}) {
		t.Fatalf("input size = %v, expected %v or (0,0)", signature.Size, size)
	}
	signature.Size = size
	signature.Scaling = layoutTestScaling
	signature.BGR = isBGR

	var images []*image.NRGBA
	for i := range uint8(7) {
		// The top half is 8 levels darker, so only the mean over all pixels gives the color between them.
		background := imaging.New(size.X, size.Y, color.NRGBA{R: 44 + i, G: 94, B: 204 - 9*i, A: 255})
		topHalf := imaging.New(size.X, size.Y/2, color.NRGBA{R: 36 + i, G: 86, B: 196 - 9*i, A: 255})
		images = append(images, imaging.Paste(background, topHalf, image.Point{}))
	}
	session, err := features.Open(model, signature, cpuSettings)
	testenv.RequireNoError(t, err)
	for i, actual := range embedAndClose(t, session, images) {
		expected := computeExpected(float32(40+i), 90, float32(200-9*i))
		if !slices.EqualFunc(actual, expected, isApproximatelyEqual) {
			t.Errorf("vector of image %d = %v, expected %v", i, actual, expected)
		}
	}
}

func TestColorInputLayoutsAndTypes(t *testing.T) {
	for name, model := range map[string][]byte{
		"NCHW":             buildIdentityModel(onnx.Float32, dynamic, 3, 4, 6),
		"NHWC":             buildIdentityModel(onnx.Float32, dynamic, 4, 6, 3),
		"NHWC to NCHW":     buildTransposeModel([]int{dynamic, 4, 6, 3}, []int{0, 3, 1, 2}),
		"NCHW to NHWC":     buildTransposeModel([]int{dynamic, 3, 4, 6}, []int{0, 2, 3, 1}),
		"all axes dynamic": buildIdentityModel(onnx.Float32, dynamic, dynamic, dynamic, dynamic),
		"batch size 1":     buildIdentityModel(onnx.Float32, 1, 3, dynamic, dynamic),
		"batch size 3":     buildIdentityModel(onnx.Float32, 3, 3, 4, 6),
		"float16":          buildIdentityModel(onnx.Float16, dynamic, 3, 4, 6),
		"float64":          buildIdentityModel(onnx.Float64, dynamic, 3, 4, 6),
	} {
		t.Run(name, func(t *testing.T) {
			assertPooledColors(t, model, false, scaleRGB)
		})
	}
}

func TestGrayscaleInputLayouts(t *testing.T) {
	t.Run("NCHW", func(t *testing.T) {
		assertPooledColors(t, buildIdentityModel(onnx.Float32, dynamic, 1, 4, 6), false, scaleGray)
	})
	t.Run("NHWC", func(t *testing.T) {
		assertPooledColors(t, buildIdentityModel(onnx.Float32, 2, 4, 6, 1), false, scaleGray)
	})
	t.Run("NHW", func(t *testing.T) {
		// The output is pooled as 4 tokens of dimension 6.
		model := buildIdentityModel(onnx.Float32, dynamic, 4, 6)
		assertPooledColors(t, model, false, func(red, green, blue float32) []float32 {
			return slices.Repeat(scaleGray(red, green, blue), 6)
		})
	})
}

func TestBGRInputIsScaledInTensorOrder(t *testing.T) {
	model := buildIdentityModel(onnx.Float32, dynamic, 3, 4, 6)
	assertPooledColors(t, model, true, func(red, green, blue float32) []float32 {
		return scaleRGB(blue, green, red)
	})
}

func TestUint8InputIsNotScaled(t *testing.T) {
	t.Run("NCHW in BGR order", func(t *testing.T) {
		model := buildIdentityModel(onnx.Uint8, dynamic, 3, 4, 6)
		assertPooledColors(t, model, true, func(red, green, blue float32) []float32 {
			return []float32{blue, green, red}
		})
	})
	t.Run("NHWC in RGB order", func(t *testing.T) {
		model := buildIdentityModel(onnx.Uint8, dynamic, 4, 6, 3)
		assertPooledColors(t, model, false, func(red, green, blue float32) []float32 {
			return []float32{red, green, blue}
		})
	})
}

func TestInspectModelRejectsUnusableModels(t *testing.T) {
	for expected, model := range map[string][]byte{
		"empty":              nil,
		"protobuf":           []byte("this is not a model"),
		"shape [-1 128]":     buildIdentityModel(onnx.Float32, dynamic, 128),
		"1 or 3 channels":    buildIdentityModel(onnx.Float32, 1, 4, 8, 8),
		"INT32":              buildIdentityModel(onnx.Int32, 1, 3, 8, 8),
		`no output "pooled"`: buildIdentityModel(onnx.Float32, 1, 3, 8, 8),
	} {
		_, err := features.InspectModel(model, "pooled")
		testenv.AssertErrorContains(t, err, expected)
	}
}

func TestSignatureValidateNamesTheInvalidField(t *testing.T) {
	for expected, modify := range map[string]func(*features.Signature){
		"size 2049×8":            func(s *features.Signature) { s.Size.X = features.MaxSize + 1 },
		"size 8×0":               func(s *features.Signature) { s.Size.Y = 0 },
		"batch size -1":          func(s *features.Signature) { s.Batch = -1 },
		`element type "int8"`:    func(s *features.Signature) { s.Element = "int8" },
		`layout "CHWN"`:          func(s *features.Signature) { s.Layout = "CHWN" },
		"channel count 4":        func(s *features.Signature) { s.Channels = 4 },
		"1 for the layout NHW":   func(s *features.Signature) { s.Layout = "NHW" },
		"expected nonzero value": func(s *features.Signature) { s.Scaling.Deviation[2] = 0 },
	} {
		signature := features.Signature{
			Layout:   "NCHW",
			Element:  "float32",
			Channels: 3,
			Size:     image.Pt(8, 8),
			Scaling:  features.NewImageNetScaling(),
		}
		testenv.RequireNoError(t, signature.Validate())
		modify(&signature)
		testenv.AssertErrorContains(t, signature.Validate(), expected)
	}
}

func TestOpenGraphRejectsInvalidArguments(t *testing.T) {
	_, err := features.OpenGraph(models.Graph{}, image.Pt(0, 8), cpuSettings)
	testenv.AssertErrorContains(t, err, "size 0×8")
	_, err = features.OpenGraph(models.Graph{}, image.Pt(8, 8), cpuSettings)
	testenv.AssertErrorContains(t, err, "InputFormat")
}

func TestOnlyAutoFallsBackToCPU(t *testing.T) {
	model := buildIdentityModel(onnx.Float32, dynamic, 3, 4, 4)
	signature, err := features.InspectModel(model, "")
	testenv.RequireNoError(t, err)
	signature.Scaling.Deviation = [3]float32{1, 1, 1}

	expectedAutoDevice := features.CUDA
	cudaSession, err := features.Open(model, signature, features.SessionSettings{Device: features.CUDA})
	if err != nil {
		expectedAutoDevice = features.CPU
		testenv.AssertErrorContains(t, err, "CUDA")
		if hint.Get(err) == "" {
			t.Errorf("error %v has no hint", err)
		}
	} else {
		defer cudaSession.Close()
		if cudaSession.Device() != features.CUDA {
			t.Errorf("device = %s, expected cuda", cudaSession.Device())
		}
	}

	autoSession, err := features.Open(model, signature, features.SessionSettings{})
	testenv.RequireNoError(t, err)
	defer autoSession.Close()
	if autoSession.Device() != expectedAutoDevice {
		t.Errorf("device for auto = %s, expected %s", autoSession.Device(), expectedAutoDevice)
	}
}

func TestPixelsReturnsLumaInRowMajorOrder(t *testing.T) {
	source := imaging.New(2, 2, color.Black)
	source.Set(1, 0, color.White)
	source.Set(0, 1, color.NRGBA{G: 255, A: 255})
	pixels := features.Pixels{Size: image.Pt(2, 2)}
	vectors, err := pixels.Embed([]*image.NRGBA{source})
	testenv.RequireNoError(t, err)
	if expected := []float32{0, 1, 0.587, 0}; !slices.EqualFunc(vectors[0], expected, isApproximatelyEqual) {
		t.Errorf("vector = %v, expected %v", vectors[0], expected)
	}

	_, err = pixels.Embed([]*image.NRGBA{imaging.New(1, 2, color.Black)})
	testenv.AssertErrorContains(t, err, "size 1×2, expected 2×2")
}
