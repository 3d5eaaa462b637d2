package models

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
)

const (
	calibrationImageCount = 2
	diskCount             = 400
)

// GenerateCalibrationImages returns two deterministic synthetic images of the given size. They follow the dead leaves
// model: overlapping disks with power-law radii and random colors, whose edge statistics resemble those of photographs.
func GenerateCalibrationImages(size image.Point) []*image.NRGBA {
	rng := rand.New(rand.NewPCG(0, 0))
	images := make([]*image.NRGBA, calibrationImageCount)
	for i := range images {
		images[i] = image.NewNRGBA(image.Rectangle{Max: size})
		for diskIndex := range diskCount {
			fill := generateColor(rng)
			if diskIndex%2 == 0 { // Every second disk is gray.
				fill.G = fill.R
				fill.B = fill.R
			}
			center := image.Pt(rng.IntN(size.X), rng.IntN(size.Y))
			radius := float64(size.X+size.Y) / 3 / math.Pow(float64(1+diskIndex), 0.6)
			fillDisk(images[i], center, radius, fill)
		}
	}
	return images
}

func generateColor(rng *rand.Rand) color.NRGBA {
	return color.NRGBA{R: uint8(rng.UintN(256)), G: uint8(rng.UintN(256)), B: uint8(rng.UintN(256)), A: 255}
}

func fillDisk(canvas *image.NRGBA, center image.Point, radius float64, fill color.NRGBA) {
	bounds := image.Rectangle{Min: center, Max: center}.Inset(-int(radius) - 1).Intersect(canvas.Rect)
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		for x := bounds.Min.X; x < bounds.Max.X; x++ {
			if math.Hypot(float64(x-center.X), float64(y-center.Y)) < radius {
				canvas.SetNRGBA(x, y, fill)
			}
		}
	}
}
