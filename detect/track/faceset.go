package track

import (
	"image"
	"math"
	"slices"

	"github.com/setspan/setspan/detect/internal/appearance"
)

// Face is an embedded detection in one image of a set. Functions that take several expect them sorted by FrameIndex.
type Face struct {
	// FrameIndex is the index of the image in the set.
	FrameIndex int
	Box        image.Rectangle
	// IsReused is that of the detection.
	IsReused bool
	// Features may come from any backbone, the same for all faces.
	Features []float32
}

// faceSet holds the faces of one set. Its methods refer to faces by index.
type faceSet struct {
	faces       []Face
	descriptors []appearance.Descriptor
}

func newFaceSet(faces []Face) faceSet {
	set := faceSet{faces: faces}
	for _, face := range faces {
		set.descriptors = append(set.descriptors, appearance.NewDescriptor(face.Features))
	}
	return set
}

// groupByFrame returns the faces of each image that has any.
func (s faceSet) groupByFrame() [][]int {
	var frames [][]int
	for i, face := range s.faces {
		if i == 0 || face.FrameIndex != s.faces[i-1].FrameIndex {
			frames = append(frames, nil)
		}
		last := len(frames) - 1
		frames[last] = append(frames[last], i)
	}
	return frames
}

func (s faceSet) computeDistance(a, b int) float64 {
	return s.descriptors[a].ComputeDistance(s.descriptors[b])
}

// findNearest returns the candidate nearest to face. The distance is +Inf if there are no candidates.
func (s faceSet) findNearest(face int, candidates []int) (nearest int, minDistance float64) {
	minDistance = math.Inf(1)
	for _, candidate := range candidates {
		if distance := s.computeDistance(face, candidate); distance < minDistance {
			nearest = candidate
			minDistance = distance
		}
	}
	return nearest, minDistance
}

// sumFaceWidths measures prominence: the number of faces times their mean width.
func (s faceSet) sumFaceWidths(faces []int) int {
	total := 0
	for _, i := range faces {
		total += s.faces[i].Box.Dx()
	}
	return total
}

// computeQuantile returns the nearest-rank quantile of values, or 0 if there are none.
func computeQuantile(values []float64, fraction float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[int(fraction*float64(len(values)-1)+0.5)]
}
