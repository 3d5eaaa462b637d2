// Package geometry has the operations on bounding boxes that detectors, trackers and cropping share.
package geometry

import (
	"image"
	"math"
)

// ScaleBox multiplies a box's origin and size by factor. A square stays square.
func ScaleBox(box image.Rectangle, factor float64) image.Rectangle {
	return image.Rectangle{Max: scalePoint(box.Size(), factor)}.Add(scalePoint(box.Min, factor))
}

func scalePoint(point image.Point, factor float64) image.Point {
	return image.Pt(int(math.Round(float64(point.X)*factor)), int(math.Round(float64(point.Y)*factor)))
}

// ComputeArea returns the number of pixels in box.
func ComputeArea(box image.Rectangle) int { return box.Dx() * box.Dy() }

// ComputeIoU returns the intersection over union of two boxes, or 0 if both are empty.
func ComputeIoU(a, b image.Rectangle) float64 {
	intersection := ComputeArea(a.Intersect(b))
	union := ComputeArea(a) + ComputeArea(b) - intersection
	return float64(intersection) / float64(max(union, 1))
}

// GetShortSide returns the smaller of a box's width and height.
func GetShortSide(box image.Rectangle) int { return min(box.Dx(), box.Dy()) }

// ExpandToHead pads a face box by a quarter of its width on each side, to include the hair.
func ExpandToHead(face image.Rectangle) image.Rectangle { return face.Inset(-face.Dx() / 4) }
