package features_test

import (
	"image"
	"image/color"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
)

var (
	imageNetSize = image.Pt(224, 224)
	cpuSettings  = features.SessionSettings{Device: features.CPU}
)

// generatePatternImage returns the image that bench/timm_reference.py draws for testdata/timm.npz.
func generatePatternImage(size image.Point) *image.NRGBA {
	pattern := image.NewNRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			var rgb [3]uint8
			for channel := range rgb {
				rings := ((x-90)*(x-90) + (y-70)*(y-70)) / (40 + 25*channel)
				rgb[channel] = uint8(rings + 60*((x/32+y/24+channel)%3))
			}
			pattern.SetNRGBA(x, y, color.NRGBA{R: rgb[0], G: rgb[1], B: rgb[2], A: 255})
		}
	}
	return pattern
}

func buildGraph(t testing.TB, network models.Network, precision models.Precision) models.Graph {
	t.Helper()
	graph, err := network.BuildGraph(precision)
	testenv.RequireNoError(t, err)
	return graph
}

// embedWithGraph returns the output of graph for images, which all have the same size.
func embedWithGraph(
	t *testing.T, graph models.Graph, settings features.SessionSettings, images ...*image.NRGBA,
) [][]float32 {
	t.Helper()
	session, err := features.OpenGraph(graph, images[0].Rect.Size(), settings)
	testenv.RequireNoError(t, err)
	return embedAndClose(t, session, images)
}

func embedAndClose(t *testing.T, session *features.Session, images []*image.NRGBA) [][]float32 {
	t.Helper()
	defer session.Close()
	vectors, err := session.Embed(images)
	testenv.RequireNoError(t, err)
	if len(vectors) != len(images) {
		t.Fatalf("vector count = %d, expected %d", len(vectors), len(images))
	}
	return vectors
}

func convertToFloat64[T nn.Float](values []T) []float64 {
	converted := make([]float64, len(values))
	nn.ConvertValues(converted, values)
	return converted
}

// computeCosine returns the cosine similarity of a and b, and 0 if it is undefined, so that a lower bound rejects it.
func computeCosine[T nn.Float](a, b []T) float64 {
	x := convertToFloat64(a)
	y := convertToFloat64(b)
	cosine := floats.Dot(x, y) / (floats.Norm(x, 2) * floats.Norm(y, 2))
	if math.IsNaN(cosine) {
		return 0
	}
	return cosine
}
