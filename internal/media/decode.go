package media

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/draw"
	_ "image/gif" // Registers the GIF decoder.
	_ "image/png" // Registers the PNG decoder.
	"io"
	"runtime"

	"gocv.io/x/gocv"
	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	_ "golang.org/x/image/webp" // Registers the WebP decoder.

	"github.com/setspan/setspan/internal/media/heif"
	"github.com/setspan/setspan/internal/opencv"
)

// decodeWithImagePackage decodes PNG, GIF, WebP, TIFF and BMP with Go's decoders.
// For these formats, OpenCV drops the alpha channel, writes to standard error or has no decoder.
func (s *stillImage) decodeWithImagePackage(content []byte) (err error) {
	defer func() {
		// Some decoders return out-of-range palette indexes, which panic when the image is drawn.
		if recover() != nil {
			err = errCorruptImage
		}
	}()
	if isAnimatedWebP(content) {
		return errors.New("animated WebP is unsupported: save one frame as an image, or all frames as a video")
	}
	if err := validateImageHeader(content); err != nil {
		return err
	}

	decoded, format, err := image.Decode(bytes.NewReader(content))
	if isUnsupportedVariant(err) && opencv.DecodeImage(content, gocv.IMReadColor, &s.mat) {
		return nil
	}
	if err != nil {
		return wrapDecodeError(err)
	}
	normalizeBitDepth(decoded)
	if format == "webp" {
		expandLimitedRange(decoded)
	}
	if err := s.compositeOnWhite(decoded); err != nil {
		return err
	}
	applyOrientation(&s.mat, readEXIFOrientation(content, format))
	return nil
}

// isAnimatedWebP reports whether content has an extended WebP header with the animation flag.
func isAnimatedWebP(content []byte) bool {
	const (
		flagsOffset   = 20
		animationFlag = 0x02
	)
	if len(content) <= flagsOffset || string(content[8:16]) != "WEBPVP8X" {
		return false
	}
	return content[flagsOffset]&animationFlag != 0
}

// validateImageHeader checks the size in the header, before any pixels are allocated.
func validateImageHeader(content []byte) error {
	config, format, err := image.DecodeConfig(bytes.NewReader(content))
	switch {
	case err == nil:
		return validateSize(config.Width, config.Height)
	case !isUnsupportedVariant(err):
		return wrapDecodeError(err)
	case format == "tiff":
		return validateSize(readTIFFTag(content, tagImageWidth), readTIFFTag(content, tagImageLength))
	}
	return validateSize(readBMPSize(content))
}

// isUnsupportedVariant reports whether err is for a TIFF or BMP variant, such as JPEG compression,
// that Go does not decode and OpenCV may.
func isUnsupportedVariant(err error) bool {
	_, isUnsupportedTIFF := errors.AsType[tiff.UnsupportedError](err)
	return isUnsupportedTIFF || errors.Is(err, bmp.ErrUnsupported)
}

// readBMPSize returns the absolute values of the size in a BITMAPINFOHEADER, where a negative height means top-down
// rows. It panics if content is shorter than 26 bytes.
func readBMPSize(content []byte) (width, height int) {
	width = int(int32(binary.LittleEndian.Uint32(content[18:])))
	height = int(int32(binary.LittleEndian.Uint32(content[22:])))
	return max(width, -width), max(height, -height)
}

func (s *stillImage) decodeHEIF(content []byte) error {
	if isContainerTruncated(bytes.NewReader(content), int64(len(content))) { // HEIF has the box structure of MP4.
		return errTruncated
	}
	decoded, err := heif.Decode(content, validateSize)
	if err != nil {
		return wrapDecodeError(err)
	}
	return s.compositeOnWhite(decoded)
}

// compositeOnWhite sets s.mat to decoded, alpha-blended over a white background.
func (s *stillImage) compositeOnWhite(decoded image.Image) error {
	opaque := image.NewRGBA(decoded.Bounds())
	if opaque.Rect.Empty() {
		return fmt.Errorf("%w: its bounds %v are empty", errCorruptImage, opaque.Rect)
	}
	draw.Draw(opaque, opaque.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(opaque, opaque.Rect, decoded, opaque.Rect.Min, draw.Over)
	view := opencv.NewMatView(opaque.Pix, opaque.Rect.Size())
	defer view.Close()
	gocv.CvtColor(view, &s.mat, gocv.ColorRGBAToBGR)
	runtime.KeepAlive(opaque)
	return nil
}

// expandLimitedRange converts a YCbCr image in place from limited range (luma 16 to 235, chroma 16 to 240), which lossy
// WebP uses, to the full range that [image.YCbCr] assumes. It leaves other images unchanged.
func expandLimitedRange(decoded image.Image) {
	var planes *image.YCbCr
	switch decoded := decoded.(type) {
	case *image.YCbCr:
		planes = decoded
	case *image.NYCbCrA:
		planes = &decoded.YCbCr
	default:
		return
	}
	rescalePlane(planes.Y, 16, 219, 0)
	rescalePlane(planes.Cb, 128, 224, 128)
	rescalePlane(planes.Cr, 128, 224, 128)
}

// rescalePlane maps each sample to (sample − inputOffset)·255/inputRange + outputOffset, rounded and clamped.
func rescalePlane(plane []uint8, inputOffset, inputRange, outputOffset float32) {
	for i, sample := range plane {
		rescaled := (float32(sample)-inputOffset)*255/inputRange + outputOffset
		plane[i] = uint8(min(max(rescaled+0.5, 0), 255))
	}
}

func wrapDecodeError(err error) error {
	switch {
	case errors.Is(err, image.ErrFormat):
		return errors.New("not a JPEG, PNG, HEIC, AVIF, WebP, TIFF, BMP, GIF, PGM or PPM image")
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errTruncated
	}
	return fmt.Errorf("cannot decode the image: %w", err)
}
