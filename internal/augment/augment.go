// Package augment applies geometric and photometric data augmentation to face crops.
//
// The augmentation index is the only random seed. Every class therefore receives the same
// transformations, and a classifier cannot learn one of them as a class feature.
package augment

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/internal/opencv"
)

// The PCG streams, which keep the draws of [JitterBox] independent of those of [TransformImage].
const (
	boxStream   = 0
	imageStream = 1
)

func newRNG(augmentationIndex int, stream uint64) *rand.Rand {
	return rand.New(rand.NewPCG(uint64(augmentationIndex), stream))
}

// sampleUniform returns a value in [low, high).
func sampleUniform(rng *rand.Rand, low, high float64) float64 {
	return low + (high-low)*rng.Float64()
}

// sampleLogNormal returns exp(sigma·z) for a standard normal z.
func sampleLogNormal(rng *rand.Rand, sigma float64) float64 {
	return math.Exp(sigma * rng.NormFloat64())
}

// JitterBox shifts a square box by up to 6% of its side on each axis, and insets each edge by −8% to 9% of its side.
// This approximates the variation of the detector's boxes between clips.
func JitterBox(box image.Rectangle, augmentationIndex int) image.Rectangle {
	rng := newRNG(augmentationIndex, boxStream)
	side := float64(box.Dx())
	shiftX := int(side * sampleUniform(rng, -0.06, 0.06))
	shiftY := int(side * sampleUniform(rng, -0.06, 0.06))
	inset := int(side * sampleUniform(rng, -0.08, 0.09))
	return box.Inset(inset).Add(image.Pt(shiftX, shiftY))
}

// TransformImage returns an augmented copy of crop, of the same size. Every augmentation rotates by up to 8° and
// jitters the colors. By augmentationIndex, 1 in 2 is mirrored, 2 in 5 are blurred, and 1 in 3 has its borders masked.
func TransformImage(crop *image.NRGBA, augmentationIndex int) *image.NRGBA {
	rng := newRNG(augmentationIndex, imageStream)

	degrees := sampleUniform(rng, -8, 8)
	crop = imaging.PasteCenter(crop, imaging.Rotate(crop, degrees, opencv.PaddingColor))
	if augmentationIndex%2 == 0 {
		crop = imaging.FlipH(crop)
	}
	// The height is drawn unconditionally, so that the later draws do not depend on the branch.
	reducedHeight := int(sampleUniform(rng, 40, 100))
	if augmentationIndex%5 < 2 && reducedHeight < crop.Rect.Dy() {
		crop = reduceResolution(crop, reducedHeight)
	}
	crop = jitterColors(crop, rng)
	if augmentationIndex%3 == 0 {
		crop = maskBorders(crop, rng)
	}
	return crop
}

// reduceResolution blurs crop by resizing it to reducedHeight and back.
func reduceResolution(crop *image.NRGBA, reducedHeight int) *image.NRGBA {
	reduced := imaging.Resize(crop, 0, reducedHeight, imaging.CatmullRom)
	return imaging.Resize(reduced, crop.Rect.Dx(), crop.Rect.Dy(), imaging.CatmullRom)
}

// jitterColors applies a random saturation, and then a random gamma, exposure and gain per channel.
func jitterColors(crop *image.NRGBA, rng *rand.Rand) *image.NRGBA {
	saturation := max(0, sampleUniform(rng, -0.3, 1.3))
	gamma := sampleLogNormal(rng, 0.3)
	exposure := sampleLogNormal(rng, 0.2)
	var toneCurves [3][256]uint8
	for channel := range toneCurves {
		gain := exposure * sampleLogNormal(rng, 0.1)
		for level := range toneCurves[channel] {
			toneCurves[channel][level] = uint8(255 * min(1, gain*math.Pow(float64(level)/255, gamma)))
		}
	}
	return imaging.AdjustFunc(crop, func(pixel color.NRGBA) color.NRGBA {
		gray := float64(color.GrayModel.Convert(pixel).(color.Gray).Y)
		return color.NRGBA{
			R: toneCurves[0][applySaturation(pixel.R, gray, saturation)],
			G: toneCurves[1][applySaturation(pixel.G, gray, saturation)],
			B: toneCurves[2][applySaturation(pixel.B, gray, saturation)],
			A: 255,
		}
	})
}

// applySaturation returns gray + saturation·(level − gray), clamped to [0, 255].
func applySaturation(level uint8, gray, saturation float64) int {
	return int(min(max(gray+saturation*(float64(level)-gray), 0), 255))
}

// maskBorders fills up to 20% of crop at each edge with the padding color. Without it, padding would
// become a feature of the class that was filmed closest to the camera.
func maskBorders(crop *image.NRGBA, rng *rand.Rand) *image.NRGBA {
	size := crop.Rect.Size()
	left := sampleBorderWidth(rng, size.X)
	top := sampleBorderWidth(rng, size.Y)
	right := sampleBorderWidth(rng, size.X)
	bottom := sampleBorderWidth(rng, size.Y)
	visibleBox := image.Rect(left, top, size.X-right, size.Y-bottom)
	background := imaging.New(size.X, size.Y, opencv.PaddingColor)
	return imaging.Paste(background, imaging.Crop(crop, visibleBox), visibleBox.Min)
}

func sampleBorderWidth(rng *rand.Rand, side int) int {
	return int(float64(side) * max(0, sampleUniform(rng, -0.15, 0.2)))
}
