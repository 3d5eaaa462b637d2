package tsne_test

import (
	"math"
	"testing"

	"github.com/setspan/setspan/cmd/internal/tsne"
)

// findNearestNeighbor returns the index of the point that is closest to points[index].
func findNearestNeighbor(points [][2]float64, index int) int {
	nearestIndex := -1
	minDistance := math.Inf(1)
	for i, other := range points {
		distance := math.Hypot(points[index][0]-other[0], points[index][1]-other[1])
		if i != index && distance < minDistance {
			nearestIndex = i
			minDistance = distance
		}
	}
	return nearestIndex
}

func isFinite(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0)
}

func TestEmbedPreservesClustersAtAnyScale(t *testing.T) {
	const pointCount, clusterCount = 60, 4
	for _, scale := range []float64{1e-6, 1, 1e6} {
		points := tsne.Embed(pointCount, func(i, j int) float64 {
			if i%clusterCount == j%clusterCount {
				return scale * (1 + math.Sin(float64(i*j))/2)
			}
			return scale * 4
		})
		for i := range points {
			actual := findNearestNeighbor(points, i) % clusterCount
			expected := i % clusterCount
			if actual != expected {
				t.Fatalf("scale %g: the nearest neighbor of point %d is in cluster %d, expected %d",
					scale, i, actual, expected)
			}
		}
	}
}

func TestEmbedReturnsFiniteCoordinatesForIdenticalPoints(t *testing.T) {
	for pointCount := range 5 {
		points := tsne.Embed(pointCount, func(int, int) float64 { return 0 })
		for i, point := range points {
			if !isFinite(point[0]) || !isFinite(point[1]) {
				t.Fatalf("point %d of %d is at %v, expected finite coordinates", i, pointCount, point)
			}
		}
	}
}
