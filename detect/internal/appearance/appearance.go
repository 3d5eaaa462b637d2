// Package appearance compares image regions by the correlation of their features or pixels.
package appearance

import (
	"image"
	"math"

	"github.com/setspan/setspan/detect"
)

const thumbnailSide = 16

// Descriptor is a vector with zero mean and unit length, or all zeros. The normalization puts distances
// between pixels and between embeddings on about the same scale.
type Descriptor []float32

// NewDescriptor returns a normalized copy of values.
func NewDescriptor(values []float32) Descriptor {
	var sum, sumOfSquares float64
	for _, value := range values {
		sum += float64(value)
		sumOfSquares += float64(value) * float64(value)
	}
	mean := sum / float64(len(values))
	norm := math.Sqrt(sumOfSquares - sum*mean)

	descriptor := make(Descriptor, len(values))
	if norm > 0 {
		for i, value := range values {
			descriptor[i] = float32((float64(value) - mean) / norm)
		}
	}
	return descriptor
}

// DescribeRegion returns the descriptor of a 16×16 gray thumbnail of the part of box that is inside source.
func DescribeRegion(source detect.Image, box image.Rectangle) Descriptor {
	levels := make([]float32, thumbnailSide*thumbnailSide)
	region := box.Intersect(source.Bounds())
	if !region.Empty() {
		thumbnail := source.ReadGray(region, image.Pt(thumbnailSide, thumbnailSide))
		defer thumbnail.Close()
		for i, level := range thumbnail.ToBytes() {
			levels[i] = float32(level)
		}
	}
	return NewDescriptor(levels)
}

// ComputeDistance returns 1 − Pearson correlation: 0 for equal descriptors and about 1 for unrelated ones.
func (d Descriptor) ComputeDistance(other Descriptor) float64 {
	var dot float32
	for i, value := range d {
		dot += value * other[i]
	}
	return 1 - float64(dot)
}
