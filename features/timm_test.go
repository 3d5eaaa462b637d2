package features_test

import (
	"image"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/testenv"
)

// readTimmFeatures returns timm's feature vectors for a backbone, in the order of the cases of TestResNetsMatchTimm.
func readTimmFeatures(t *testing.T, backboneName string) [][]float64 {
	t.Helper()
	var vectors [][]float64
	err := npz.ReadFile("testdata/timm.npz", func(reader *npz.Reader) (err error) {
		vectors, err = npz.ReadMatrix[float64](reader, backboneName)
		return err
	})
	testenv.RequireNoError(t, err)
	return vectors
}

func TestResNetsMatchTimm(t *testing.T) {
	testCases := []struct {
		name      string
		input     *image.NRGBA
		minCosine float64
	}{
		{"identical input", generatePatternImage(imageNetSize), 0.99999},
		{"identical input of odd size", generatePatternImage(image.Pt(97, 130)), 0.99999},
		{"separately resized input", features.Resize(generatePatternImage(image.Pt(640, 360)), imageNetSize), 0.995},
	}
	for _, backboneName := range []string{"resnet18", "resnet50"} {
		t.Run(backboneName, func(t *testing.T) {
			expected := readTimmFeatures(t, backboneName)
			backbone, network := testenv.LoadNetwork(t, backboneName)
			graph := buildGraph(t, network, features.FP32)
			for i, testCase := range testCases {
				actual := convertToFloat64(embedWithGraph(t, graph, cpuSettings, testCase.input)[0])
				if len(actual) != backbone.Dimension {
					t.Fatalf("%s: dimension = %d, expected %d", testCase.name, len(actual), backbone.Dimension)
				}
				cosine := computeCosine(actual, expected[i])
				t.Logf("%s: cosine %.8f", testCase.name, cosine)
				if cosine < testCase.minCosine {
					t.Errorf("%s: cosine = %v, expected at least %v", testCase.name, cosine, testCase.minCosine)
				}
				normRatio := floats.Norm(actual, 2) / floats.Norm(expected[i], 2)
				if normRatio < 0.99 || normRatio > 1.01 {
					t.Errorf("%s: ratio of norms = %v, expected a value in [0.99, 1.01]", testCase.name, normRatio)
				}
			}
		})
	}
}
