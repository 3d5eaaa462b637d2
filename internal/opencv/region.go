package opencv

import (
	"image"
	"image/color"

	"gocv.io/x/gocv"
)

// PaddingColor fills the area outside an image. It is the mean color of ImageNet.
var PaddingColor = color.RGBA{R: 124, G: 116, B: 104, A: 255}

// NewMatView returns a Mat that aliases pixels, which has 1 byte (grayscale) or 4 bytes per pixel.
// The caller must keep pixels alive until it closes the Mat.
func NewMatView(pixels []byte, size image.Point) gocv.Mat {
	matType := gocv.MatTypeCV8UC4
	if len(pixels) == size.X*size.Y {
		matType = gocv.MatTypeCV8U
	}
	view, _ := gocv.NewMatFromBytes(size.Y, size.X, matType, pixels) // It fails only if pixels is empty.
	return view
}

// PadImage copies the grayscale or RGBA image source into destination, padded to box. box is in the coordinates of
// source, and box.Min must not be positive. With [gocv.BorderConstant], the padding is [PaddingColor].
func PadImage(source gocv.Mat, box image.Rectangle, borderType gocv.BorderType, destination *gocv.Mat) {
	top := -box.Min.Y
	bottom := max(0, box.Max.Y-source.Rows())
	left := -box.Min.X
	right := max(0, box.Max.X-source.Cols())
	// gocv assumes BGR and swaps red and blue, so they are swapped here to give RGBA.
	swappedColor := color.RGBA{R: PaddingColor.B, G: PaddingColor.G, B: PaddingColor.R, A: PaddingColor.A}
	gocv.CopyMakeBorder(source, destination, top, bottom, left, right, borderType, swappedColor)
}

// GetBounds returns the bounds of mat, with the origin at (0, 0).
func GetBounds(mat gocv.Mat) image.Rectangle {
	return image.Rect(0, 0, mat.Cols(), mat.Rows())
}

// ResizeRegion returns a new Mat with the region box of source, scaled up or down to size. box must be within source.
// It downsamples by 2 while the result is at least size, and then interpolates bilinearly:
// OpenCV's area interpolation is several times faster for a factor of 2 than for other factors.
func ResizeRegion(source gocv.Mat, box image.Rectangle, size image.Point) gocv.Mat {
	halfSize := box.Size().Div(2)
	if halfSize.X < size.X || halfSize.Y < size.Y {
		return interpolateRegion(source, box, size, gocv.InterpolationLinear)
	}
	evenBox := image.Rectangle{Min: box.Min, Max: box.Min.Add(halfSize.Mul(2))}
	downsampled := interpolateRegion(source, evenBox, halfSize, gocv.InterpolationArea)
	if halfSize == size {
		return downsampled
	}
	defer downsampled.Close()
	return ResizeRegion(downsampled, GetBounds(downsampled), size)
}

// interpolateRegion returns a new Mat with the region box of source, scaled to size in one step.
func interpolateRegion(
	source gocv.Mat, box image.Rectangle, size image.Point, method gocv.InterpolationFlags,
) gocv.Mat {
	region := source.Region(box)
	defer region.Close()
	resized := gocv.NewMat()
	gocv.Resize(region, &resized, size, 0, 0, method)
	return resized
}
