package finetune

import (
	"bytes"
	"image"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/openblas"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/models/resnet"
)

func init() {
	openblas.Use()
}

// generateClasses returns two classes of one image each.
func generateClasses(size image.Point) [][]*image.NRGBA {
	images := models.GenerateCalibrationImages(size)
	return [][]*image.NRGBA{images[:1], images[1:]}
}

// assertTrainedLayers checks that exactly the convolutions that settings select have other biases in tuned.
func assertTrainedLayers(t *testing.T, pretrained, tuned *resnet.Network, settings Settings) {
	t.Helper()
	pretrainedConvolutions := pretrained.ListConvolutions()
	for i, convolution := range tuned.ListConvolutions() {
		actual := !slices.Equal(convolution.Bias, pretrainedConvolutions[i].Bias)
		expected := !settings.LastStage || strings.HasPrefix(convolution.Name, "layer4")
		if actual != expected {
			t.Errorf("%s: bias changed = %v, expected %v", convolution.Name, actual, expected)
		}
	}
}

// assertForwardPassMatchesONNXRuntime compares the features of the Go layers with those of the FP32 graph.
func assertForwardPassMatchesONNXRuntime(t *testing.T, network *resnet.Network, input *image.NRGBA, settings Settings) {
	t.Helper()
	size := input.Rect.Size()
	graph, err := network.BuildGraph(models.FP32)
	testenv.RequireNoError(t, err)
	session, err := features.OpenGraph(graph, size, features.SessionSettings{})
	testenv.RequireNoError(t, err)
	vectors, err := session.Embed([]*image.NRGBA{input})
	testenv.RequireNoError(t, err)
	testenv.RequireNoError(t, session.Close())
	expected := vectors[0]

	pixels := nn.NewMatrix[float32](size.X*size.Y, 3)
	writeCenteredPixels(pixels.Data, input, image.Point{})
	actual := newTrainableNetwork(network, size, settings).computeFeatures(pixels).Data
	if len(actual) != len(expected) {
		t.Fatalf("dimension = %d, expected %d", len(actual), len(expected))
	}
	if slices.Max(actual) < 0.1 {
		t.Errorf("largest feature = %v, expected at least 0.1", slices.Max(actual))
	}
	for i := range expected {
		difference := math.Abs(float64(actual[i] - expected[i]))
		if math.IsNaN(difference) || difference >= 2e-3 {
			t.Fatalf("feature %d = %v in Go, expected %v as in ONNX Runtime", i, actual[i], expected[i])
		}
	}
}

func TestTunedNetworkMatchesInGoAndONNXRuntime(t *testing.T) {
	classes := generateClasses(image.Pt(49, 40))
	for backboneName, settings := range map[string]Settings{
		"resnet18": {Epochs: 3},
		"resnet50": {Epochs: 3, LastStage: true},
	} {
		t.Run(backboneName, func(t *testing.T) {
			backbone, network := testenv.LoadNetwork(t, backboneName)
			pretrained := network.(*resnet.Network)
			weightsBefore := pretrained.EncodeWeights()
			tunedWeights, err := Train(t.Context(), network, classes, settings)
			testenv.RequireNoError(t, err)
			if !bytes.Equal(pretrained.EncodeWeights(), weightsBefore) {
				t.Error("Train modified the weights of its argument")
			}
			tuned, err := backbone.LoadTunedNetwork(tunedWeights)
			testenv.RequireNoError(t, err)
			assertTrainedLayers(t, pretrained, tuned.(*resnet.Network), settings)
			assertForwardPassMatchesONNXRuntime(t, tuned.(*resnet.Network), classes[0][0], settings)
		})
	}
}

func TestTrainReportsNonFiniteLoss(t *testing.T) {
	network := models.NewRandomNetwork().(*resnet.Network)
	convolutions := network.ListConvolutions()
	convolutions[len(convolutions)-1].Bias[0] = float32(math.Inf(1))
	_, err := Train(t.Context(), network, generateClasses(image.Pt(16, 16)), Settings{Rate: 0.5})
	testenv.AssertErrorContains(t, err, "diverged", "step 1", "FinetuneRate below 0.5")
}

type unsupportedNetwork struct{ models.Network }

func TestTrainRejectsOtherArchitectures(t *testing.T) {
	_, err := Train(t.Context(), unsupportedNetwork{}, generateClasses(image.Pt(16, 16)), Settings{})
	testenv.AssertErrorContains(t, err, "cannot fine-tune", "unsupportedNetwork")
}

func benchmarkStep(b *testing.B, backboneName string) {
	const learningRate = 1e-5
	_, network := testenv.LoadNetwork(b, backboneName)
	trainer := newTrainer(network.(*resnet.Network), generateClasses(image.Pt(224, 224)), Settings{})
	trainer.runStep(learningRate) // The first step allocates the buffers.
	for b.Loop() {
		trainer.runStep(learningRate)
	}
}

func BenchmarkResNet18(b *testing.B) {
	benchmarkStep(b, "resnet18")
}

func BenchmarkResNet50(b *testing.B) {
	benchmarkStep(b, "resnet50")
}
