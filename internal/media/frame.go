// Package media decodes images and videos, and applies their orientation metadata.
// Errors from opening and decoding include the file's path.
package media

import (
	"fmt"
	"image"
	"runtime"
	"time"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/media/ffmpeg"
	"github.com/setspan/setspan/internal/opencv"
)

// MaxPixels is the maximum width × height of an image or a video frame.
const MaxPixels = 256_000_000

// Frame is a decoded image or video frame. Its coordinates are those after orientation.
type Frame struct {
	// Reduction is the downscaling factor of the decoder on each axis: 1, or 2, 4 or 8 for a large JPEG.
	Reduction int
	// Index is the frame's index in its video. After a seek, it is estimated from Time and the mean frame rate.
	Index int
	// Time is the presentation time relative to the video's first frame.
	Time time.Duration

	size   image.Point
	pixels regionReader
}

// regionReader converts regions of a frame on demand.
type regionReader interface {
	// readRegion returns a new Mat with the region box, scaled to size. box must be within the frame.
	readRegion(box image.Rectangle, size image.Point, format ffmpeg.PixelFormat) (gocv.Mat, error)
	close()
}

// IsStillImage reports whether [ReadImage] returned the frame.
func (f Frame) IsStillImage() bool {
	_, ok := f.pixels.(*stillImage)
	return ok
}

// Bounds returns the frame's bounds, with the origin at (0, 0).
func (f Frame) Bounds() image.Rectangle {
	return image.Rectangle{Max: f.size}
}

// ReadGray returns a new grayscale Mat with the region box, scaled to size. box must be within the frame.
// If the conversion fails, the Mat is black; [Frame.CropRegion] returns such errors.
func (f Frame) ReadGray(box image.Rectangle, size image.Point) gocv.Mat {
	gray, err := f.pixels.readRegion(box, size, ffmpeg.Gray)
	if err != nil {
		return gocv.Zeros(size.Y, size.X, gocv.MatTypeCV8U)
	}
	return gray
}

// CropRegion returns a copy of the region box, downscaled by the largest power of two that keeps it at least minSize.
// The area outside the frame is [opencv.PaddingColor]. It is an error if box does not overlap the frame.
func (f Frame) CropRegion(box image.Rectangle, minSize image.Point) (*image.NRGBA, error) {
	visibleBox := box.Intersect(f.Bounds())
	if visibleBox.Empty() {
		return nil, fmt.Errorf("the box %v is outside the frame bounds %v", box, f.Bounds())
	}
	factor := computeDownscaleFactor(box.Size(), visibleBox.Size(), minSize)
	region, err := f.pixels.readRegion(visibleBox, visibleBox.Size().Div(factor), ffmpeg.RGBA)
	if err != nil {
		return nil, err
	}
	defer region.Close()

	crop := image.NewNRGBA(image.Rectangle{Max: box.Size().Div(factor)})
	cropView := opencv.NewMatView(crop.Pix, crop.Rect.Max)
	defer cropView.Close()
	// The padding is constant, because replicated edge pixels form streaks that would affect the embedding.
	regionOffset := visibleBox.Min.Sub(box.Min).Div(factor)
	opencv.PadImage(region, crop.Rect.Sub(regionOffset), gocv.BorderConstant, &cropView)
	runtime.KeepAlive(crop)
	return crop, nil
}

// computeDownscaleFactor returns the largest power of two, at least 1, for which
// boxSize / factor ≥ minSize and visibleSize / factor ≥ 1 on both axes.
func computeDownscaleFactor(boxSize, visibleSize, minSize image.Point) int {
	factor := 1
	for {
		next := 2 * factor
		if boxSize.X < next*minSize.X || boxSize.Y < next*minSize.Y || min(visibleSize.X, visibleSize.Y) < next {
			return factor
		}
		factor = next
	}
}

// Close frees a frame from [ReadImage]. It has no effect on a video frame.
func (f Frame) Close() {
	f.pixels.close()
}

// validateSize returns an error unless width × height is in [1, MaxPixels].
func validateSize(width, height int) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("invalid size %d×%d: expected at least 1×1 pixels", width, height)
	}
	if width > MaxPixels/height {
		return fmt.Errorf("the size %d×%d exceeds the limit of %d megapixels", width, height, MaxPixels/1_000_000)
	}
	return nil
}
