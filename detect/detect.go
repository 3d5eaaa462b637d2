// Package detect defines face detectors. Its subpackages implement them (cascade) and associate their
// detections over time (track).
package detect

import "image"

// Detection is one face in one image.
type Detection struct {
	// Box is in pixels of the image, and may extend past its bounds.
	Box image.Rectangle
	// Score is the detector's confidence, from 0 to 1. A detector with no confidence reports 1.
	Score float64
	// Landmarks is empty if the detector finds none.
	Landmarks []Point
	// IsReused is set if Box was carried over from an earlier video frame instead of measured.
	IsReused bool
}

// Point is a position in pixels.
type Point struct{ X, Y float64 }

// Search selects how thoroughly an image is searched.
type Search int

const (
	// StandardSearch finds the faces of ordinary images.
	StandardSearch Search = iota
	// FallbackSearch is for an image in which [StandardSearch] found nothing. It may cost ten times as much.
	FallbackSearch
)

// FallbackBackoff is the number of faceless images of a set that should skip [FallbackSearch] after it has failed.
const FallbackBackoff = 15

// Detector finds faces. It is not safe for concurrent use.
type Detector interface {
	// Detect returns the detections of each image, largest first.
	Detect(images []Image, search Search) ([][]Detection, error)
	// Close frees native memory.
	Close() error
}

// WholeImage is the [Detector] that reports each image's bounds, for models that classify whole images.
type WholeImage struct{}

// Detect implements [Detector].
func (WholeImage) Detect(images []Image, _ Search) ([][]Detection, error) {
	detections := make([][]Detection, len(images))
	for i, source := range images {
		detections[i] = []Detection{{Box: source.Bounds(), Score: 1}}
	}
	return detections, nil
}

// Close implements [Detector].
func (WholeImage) Close() error { return nil }

// FindFaces runs detector on a batch of one image.
func FindFaces(detector Detector, source Image, search Search) ([]Detection, error) {
	detections, err := detector.Detect([]Image{source}, search)
	if err != nil {
		return nil, err
	}
	return detections[0], nil
}
