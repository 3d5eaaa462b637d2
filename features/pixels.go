package features

import "image"

const pixelsBatchSize = 64

// Pixels is the [Backbone] without a network. Its vectors are grayscale values in [0, 1], in row-major order.
type Pixels struct {
	// Size is the width and height of an input image.
	Size image.Point
}

// Embed implements [Backbone].
func (p Pixels) Embed(images []*image.NRGBA) ([][]float32, error) {
	if err := validateImages(images, p.Size); err != nil {
		return nil, err
	}
	vectors := make([][]float32, len(images))
	for i, source := range images {
		vectors[i] = make([]float32, p.Size.X*p.Size.Y)
		for j := range vectors[i] {
			vectors[i][j] = computeLuma(source.Pix[4*j:]) / 255
		}
	}
	return vectors, nil
}

// BatchSize implements [Backbone].
func (Pixels) BatchSize() int {
	return pixelsBatchSize
}

// Close implements [Backbone].
func (Pixels) Close() error {
	return nil
}

// computeLuma returns 0.299·R + 0.587·G + 0.114·B (ITU-R BT.601) for the first three bytes of pixel.
func computeLuma(pixel []uint8) float32 {
	return float32(299*int(pixel[0])+587*int(pixel[1])+114*int(pixel[2])) / 1000
}
