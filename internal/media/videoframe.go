package media

import (
	"image"
	"math"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/media/ffmpeg"
	"github.com/setspan/setspan/internal/opencv"
)

// The pixel aspect ratio is corrected if |log₂ ratio| is in (minLogAspectRatio, maxLogAspectRatio].
// A smaller value is negligible, and a larger one is invalid metadata.
const (
	minLogAspectRatio = 0.02
	maxLogAspectRatio = 2
)

// videoFrame is the [regionReader] of a decoder's current frame. It converts and orients only the requested regions.
type videoFrame struct {
	decoder     *ffmpeg.Decoder
	orientation ffmpeg.Orientation
	// displaySize is the size with square pixels and the orientation applied.
	displaySize image.Point
}

func newVideoFrame(decoder *ffmpeg.Decoder, orientation ffmpeg.Orientation) Frame {
	displaySize := decoder.GetFrameSize()
	aspectRatio := decoder.GetPixelAspectRatio()
	logAspectRatio := math.Abs(math.Log2(aspectRatio))
	if logAspectRatio > minLogAspectRatio && logAspectRatio <= maxLogAspectRatio {
		displaySize.X = max(1, int(math.Round(float64(displaySize.X)*aspectRatio)))
	}
	if orientation.Transpose {
		displaySize = transposePoint(displaySize)
	}
	pixels := videoFrame{decoder: decoder, orientation: orientation, displaySize: displaySize}
	return Frame{Reduction: 1, size: displaySize, pixels: pixels}
}

func transposePoint(point image.Point) image.Point {
	return image.Pt(point.Y, point.X)
}

func (f videoFrame) readRegion(box image.Rectangle, size image.Point, format ffmpeg.PixelFormat) (gocv.Mat, error) {
	storedBox := f.mapToStoredBox(box)
	if f.orientation.Transpose {
		size = transposePoint(size)
	}
	buffer, err := f.decoder.ConvertRegion(storedBox, size, format)
	if err != nil {
		return gocv.Mat{}, err
	}
	bufferView := opencv.NewMatView(buffer.Pixels, buffer.Size)
	defer bufferView.Close()
	region := opencv.ResizeRegion(bufferView, buffer.Box, size)

	// A vertical blur deinterlaces by blending the two fields. Downsampling by 2 or more has already blended them.
	if f.decoder.IsInterlaced() && 2*size.Y > storedBox.Dy() {
		gocv.GaussianBlur(region, &region, image.Pt(1, 3), 0, 0, gocv.BorderReplicate)
	}
	applyOrientation(&region, f.orientation)
	return region, nil
}

// mapToStoredBox maps box from display coordinates to those of the stored frame,
// by inverting the orientation and the aspect ratio correction. It rounds outward.
func (f videoFrame) mapToStoredBox(box image.Rectangle) image.Rectangle {
	size := f.displaySize
	if f.orientation.FlipX {
		box.Min.X, box.Max.X = size.X-box.Max.X, size.X-box.Min.X
	}
	if f.orientation.FlipY {
		box.Min.Y, box.Max.Y = size.Y-box.Max.Y, size.Y-box.Min.Y
	}
	if f.orientation.Transpose {
		box = image.Rectangle{Min: transposePoint(box.Min), Max: transposePoint(box.Max)}
		size = transposePoint(size)
	}
	storedWidth := f.decoder.GetFrameSize().X
	box.Min.X = box.Min.X * storedWidth / size.X
	box.Max.X = (box.Max.X*storedWidth + size.X - 1) / size.X
	return box
}

// close has no effect, because the decoder owns the pixels.
func (videoFrame) close() {}
