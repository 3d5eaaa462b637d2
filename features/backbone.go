// Package features converts images to feature vectors: raw grayscale pixels, or the output of an ONNX image model.
// It holds the preprocessing and the pooling around ONNX Runtime, and builds without OpenCV.
package features

import (
	"fmt"
	"image"

	"github.com/disintegration/imaging"
)

// MaxSize is the maximum width and height of a backbone's input, in pixels.
const MaxSize = 2048

// Backbone converts images to feature vectors. It is safe for concurrent use.
type Backbone interface {
	// Embed returns one vector per image. The images must have the backbone's input size and no row padding,
	// as [Resize] returns them.
	Embed(images []*image.NRGBA) ([][]float32, error)
	// BatchSize returns the preferred number of images per call of Embed.
	BatchSize() int
	// Close frees native memory.
	Close() error
}

// Resize scales source to size without preserving its aspect ratio. The filter is bicubic with antialiasing,
// like that of Pillow, which timm uses.
func Resize(source image.Image, size image.Point) *image.NRGBA {
	return imaging.Resize(source, size.X, size.Y, imaging.CatmullRom)
}

// ValidateSize returns an error unless the width and the height of a backbone's input are in [1, MaxSize].
func ValidateSize(size image.Point) error {
	if min(size.X, size.Y) < 1 || max(size.X, size.Y) > MaxSize {
		return fmt.Errorf("invalid input size %d×%d: expected a width and a height in [1, %d]", size.X, size.Y, MaxSize)
	}
	return nil
}

// validateImages checks the requirements of [Backbone.Embed].
func validateImages(images []*image.NRGBA, expectedSize image.Point) error {
	for i, source := range images {
		size := source.Rect.Size()
		if size != expectedSize {
			return fmt.Errorf("image %d has size %d×%d, expected %d×%d",
				i, size.X, size.Y, expectedSize.X, expectedSize.Y)
		}
		if source.Stride != 4*size.X {
			return fmt.Errorf("image %d has stride %d, expected %d", i, source.Stride, 4*size.X)
		}
	}
	return nil
}
