package features_test

import (
	"image"
	"testing"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
)

// minCosineWithCPU is the lower bound on the cosine similarity with the CPU's FP32 features.
const minCosineWithCPU = 0.999

// generateDistinctImages returns count images of imageNetSize. count must be from 2 to 133.
func generateDistinctImages(count int) []*image.NRGBA {
	images := models.GenerateCalibrationImages(imageNetSize)
	for i := len(images); i < count; i++ {
		pattern := generatePatternImage(image.Pt(60+7*i, 400-3*i))
		images = append(images, features.Resize(pattern, imageNetSize))
	}
	return images
}

// computeMinCosine returns the lowest cosine similarity between actual[i] and expected[i].
func computeMinCosine(actual, expected [][]float32) float64 {
	minCosine := 1.0
	for i := range actual {
		minCosine = min(minCosine, computeCosine(actual[i], expected[i]))
	}
	return minCosine
}

// assertMatchesCPU compares the features of network on device, in each of precisions, with those of the CPU in FP32.
func assertMatchesCPU(
	t *testing.T, network models.Network, imageCount int, device features.Device, precisions ...features.Precision,
) {
	t.Helper()
	images := generateDistinctImages(imageCount)
	expected := embedWithGraph(t, buildGraph(t, network, features.FP32), cpuSettings, images...)
	settings := features.SessionSettings{Device: device}
	for _, precision := range precisions {
		actual := embedWithGraph(t, buildGraph(t, network, precision), settings, images...)
		minCosine := computeMinCosine(actual, expected)
		t.Logf("%s in %s: minimum cosine %.6f", device, precision, minCosine)
		if minCosine < minCosineWithCPU {
			t.Errorf("%s in %s: minimum cosine = %f, expected at least %g",
				device, precision, minCosine, minCosineWithCPU)
		}
	}
}

func TestFP16MatchesFP32(t *testing.T) {
	for _, backbone := range models.ListBackbones() {
		if !backbone.SupportsPrecision(features.FP16) {
			continue
		}
		t.Run(backbone.Name, func(t *testing.T) {
			_, network := testenv.LoadNetwork(t, backbone.Name)
			assertMatchesCPU(t, network, 4, features.CPU, features.FP16)
		})
	}
}
