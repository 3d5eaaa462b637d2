package features_test

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
)

// getGPUSettings skips the test unless $SETSPAN_TEST_GPU names a device.
func getGPUSettings(t testing.TB) features.SessionSettings {
	t.Helper()
	return features.SessionSettings{Device: features.Device(testenv.GetGPUDevice(t))}
}

func TestGPUMatchesCPU(t *testing.T) {
	const imageCount = 67 // One full batch and one padded batch.
	device := getGPUSettings(t).Device
	t.Run("random weights", func(t *testing.T) { // This case needs no download.
		assertMatchesCPU(t, models.NewRandomNetwork(), imageCount, device, features.FP32, features.FP16)
	})
	for _, backbone := range models.ListBackbones() {
		t.Run(backbone.Name, func(t *testing.T) {
			_, network := testenv.LoadNetwork(t, backbone.Name)
			assertMatchesCPU(t, network, imageCount, device, features.FP32, features.FP16)
		})
	}
}

// TestGPUDoesNotUseTF32 multiplies by the identity matrix a value that TF32, with its 10-bit mantissa, rounds to 1.
func TestGPUDoesNotUseTF32(t *testing.T) {
	const (
		side     = 256
		expected = 1 + 1.0/(1<<12)
	)
	settings := getGPUSettings(t)
	identity := make([]float32, side*side)
	for i := range side {
		identity[i*side+i] = 1
	}
	var graph onnx.Graph
	graph.AddInput("input", onnx.Float32, onnx.Dynamic, side, side)
	graph.AddNode("output", "MatMul", nil, "input", onnx.AddConstant(&graph, "identity", identity, side, side))
	graph.AddOutput("output", onnx.Float32)
	model := graph.EncodeModel()

	signature, err := features.InspectModel(model, "")
	testenv.RequireNoError(t, err)
	signature.Scaling = features.Scaling{Mean: [3]float32{-expected}, Deviation: [3]float32{1}}
	session, err := features.Open(model, signature, settings)
	testenv.RequireNoError(t, err)
	vector := embedAndClose(t, session, []*image.NRGBA{imaging.New(side, side, color.Black)})[0]
	for i, actual := range vector {
		if math.Abs(float64(actual)-expected) > 1e-6 {
			t.Fatalf("element %d of the product = %.8f, expected %.8f", i, actual, expected)
		}
	}
}

// TestGPUConcurrentCalls overlaps runs of every batch size, as a server does.
func TestGPUConcurrentCalls(t *testing.T) {
	const (
		callCount   = 400
		callerCount = 8
	)
	settings := getGPUSettings(t)
	_, network := testenv.LoadNetwork(t, "resnet50")
	images := generateDistinctImages(100)
	expected := embedWithGraph(t, buildGraph(t, network, features.FP32), cpuSettings, images...)
	session, err := features.OpenGraph(buildGraph(t, network, features.FP16), imageNetSize, settings)
	testenv.RequireNoError(t, err)
	defer session.Close()

	err = parallel.For(callCount, callerCount, func(callIndex int) error {
		rng := rand.New(rand.NewPCG(0, uint64(callIndex)))
		count := 1 + rng.IntN(len(images)>>rng.IntN(6))
		start := rng.IntN(len(images) - count + 1)
		actual, err := session.Embed(images[start : start+count])
		if err != nil {
			return err
		}
		if minCosine := computeMinCosine(actual, expected[start:]); minCosine < minCosineWithCPU {
			return fmt.Errorf("%d images from index %d: minimum cosine = %f, expected at least %g",
				count, start, minCosine, minCosineWithCPU)
		}
		return nil
	})
	testenv.RequireNoError(t, err)
	t.Log("maximum batch size:", session.BatchSize())
}

// BenchmarkGPU measures FP16 throughput from images to features, both in host memory. bench/gpu.py runs it.
func BenchmarkGPU(b *testing.B) {
	const callerCount = 4
	settings := getGPUSettings(b)
	for _, backbone := range models.ListBackbones() {
		b.Run(backbone.Name, func(b *testing.B) {
			_, network := testenv.LoadNetwork(b, backbone.Name)
			session, err := features.OpenGraph(buildGraph(b, network, features.FP16), imageNetSize, settings)
			testenv.RequireNoError(b, err)
			defer session.Close()
			batch := slices.Repeat([]*image.NRGBA{generatePatternImage(imageNetSize)}, session.BatchSize())
			embedBatch := func(int) error {
				_, err := session.Embed(batch)
				return err
			}
			testenv.RequireNoError(b, parallel.For(callerCount, callerCount, embedBatch)) // Warm-up.
			b.ResetTimer()
			testenv.RequireNoError(b, parallel.For(b.N, callerCount, embedBatch))
			b.ReportMetric(float64(b.N*len(batch))/b.Elapsed().Seconds(), "images/s")
		})
	}
}
