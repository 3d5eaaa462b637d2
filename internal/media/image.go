package media

import (
	"bytes"
	"errors"
	"image"
	"slices"
	"sync"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/media/ffmpeg"
	"github.com/setspan/setspan/internal/media/mediakind"
	"github.com/setspan/setspan/internal/opencv"
	"github.com/setspan/setspan/internal/userfile"
)

const maxImageBytes = 1 << 30

var fileBufferPool = sync.Pool{New: func() any { return new([]byte) }}

var errCorruptImage = errors.New("the image is corrupt")

// ReadImage decodes an image file. The content determines the format, regardless of the extension. A JPEG is
// downscaled by 2, 4 or 8 if its shorter side remains at least minSide pixels. The caller must close the frame.
func ReadImage(path string, minSide int) (Frame, error) {
	decoded := &stillImage{mat: gocv.NewMat(), reduction: 1}
	if err := decoded.readFile(path, minSide); err != nil {
		decoded.close()
		return Frame{}, userfile.WrapWithPath(path, err)
	}
	return Frame{Reduction: decoded.reduction, size: opencv.GetBounds(decoded.mat).Max, pixels: decoded}, nil
}

// stillImage is the [regionReader] of an image file.
type stillImage struct {
	// mat is 8-bit BGR, with the orientation applied.
	mat gocv.Mat
	// reduction is the value of [Frame.Reduction].
	reduction int
}

func (s *stillImage) readRegion(box image.Rectangle, size image.Point, format ffmpeg.PixelFormat) (gocv.Mat, error) {
	resized := opencv.ResizeRegion(s.mat, box, size)
	defer resized.Close()
	conversion := gocv.ColorBGRToGray
	if format == ffmpeg.RGBA {
		conversion = gocv.ColorBGRToRGBA
	}
	converted := gocv.NewMat()
	gocv.CvtColor(resized, &converted, conversion)
	return converted, nil
}

func (s *stillImage) close() {
	s.mat.Close()
}

func (s *stillImage) readFile(path string, minSide int) error {
	buffer := fileBufferPool.Get().(*[]byte)
	defer fileBufferPool.Put(buffer)
	content, err := userfile.ReadFileIntoBuffer(*buffer, path, maxImageBytes)
	if err != nil {
		return err
	}
	*buffer = content
	// Clipping the capacity prevents a parser from reslicing into the bytes of a previous file.
	return s.decodeContent(slices.Clip(content), minSide)
}

func (s *stillImage) decodeContent(content []byte, minSide int) error {
	if bytes.HasPrefix(content, []byte(jpegSignature)) {
		return s.decodeJPEG(content, minSide)
	}
	if header, ok := parseNetpbmHeader(content); ok {
		return s.decodeNetpbm(content, header)
	}
	if mediakind.IsHEIF(content) {
		return s.decodeHEIF(content)
	}
	return s.decodeWithImagePackage(content)
}
