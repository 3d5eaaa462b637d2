package detect

import (
	"image"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/opencv"
)

// Image is a detector's input. Pixels are converted on demand, so a detector pays only for the regions and
// resolutions that it reads.
type Image interface {
	Bounds() image.Rectangle
	// ReadGray returns a new 8-bit Mat of region, which lies within the bounds, resized to size.
	ReadGray(region image.Rectangle, size image.Point) gocv.Mat
}

// BGR wraps an 8-bit BGR Mat as an [Image]. A Mat of any other type has empty bounds.
func BGR(mat gocv.Mat) Image { return bgrImage{mat} }

type bgrImage struct{ mat gocv.Mat }

func (b bgrImage) Bounds() image.Rectangle {
	if b.mat.Type() != gocv.MatTypeCV8UC3 {
		return image.Rectangle{}
	}
	return opencv.GetBounds(b.mat)
}

func (b bgrImage) ReadGray(region image.Rectangle, size image.Point) gocv.Mat {
	resized := opencv.ResizeRegion(b.mat, region, size)
	gocv.CvtColor(resized, &resized, gocv.ColorBGRToGray)
	return resized
}
