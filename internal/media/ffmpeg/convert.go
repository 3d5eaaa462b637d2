package ffmpeg

/*
#cgo pkg-config: libswscale
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

static int is_interlaced(const AVFrame *frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
	return frame->flags & AV_FRAME_FLAG_INTERLACED;
#else
	return frame->interlaced_frame;
#endif
}

// Converts frame into one packed plane at pixels. Returns a negative value on failure.
static int convert_frame(struct SwsContext *scaler, const AVFrame *frame, uint8_t *pixels, int stride) {
	uint8_t *planes[4] = {pixels};
	int strides[4] = {stride};
	return sws_scale(scaler, (const uint8_t *const *)frame->data, frame->linesize, 0, frame->height, planes, strides);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"unsafe"
)

// regionAlignment is the multiple, in pixels, to which converted regions are expanded. It keeps the planes aligned
// in memory, and limits the number of distinct sizes, each of which needs a new scaler.
const regionAlignment = 32

// PixelFormat is the output format of [Decoder.ConvertRegion].
type PixelFormat int

// The values of [PixelFormat].
const (
	// Gray has 1 byte per pixel.
	Gray PixelFormat = iota
	// RGBA has 4 bytes per pixel.
	RGBA
)

// PixelBuffer is a packed image that contains a requested region of a frame.
type PixelBuffer struct {
	Pixels []byte
	// Size is the size of the image in Pixels, including any padding.
	Size image.Point
	// Box is the requested region, in the coordinates of this buffer.
	Box image.Rectangle
}

// GetFrameSize returns the stored size of the current frame.
func (d *Decoder) GetFrameSize() image.Point {
	return getFrameSize(d.frame)
}

// IsInterlaced reports whether the current frame is interlaced.
func (d *Decoder) IsInterlaced() bool {
	return C.is_interlaced(d.frame) != 0
}

// GetPixelAspectRatio returns pixel width / pixel height for the current frame, or 0 if it is unknown.
func (d *Decoder) GetPixelAspectRatio() float64 {
	return float64(C.av_q2d(C.av_guess_sample_aspect_ratio(d.formatContext, d.stream, d.frame)))
}

// ConvertRegion converts the region box of the current frame to format. It may downsample the region by 2 if the
// result is at least minSize. The returned pixels are read-only, and valid until the next call to the decoder.
func (d *Decoder) ConvertRegion(box image.Rectangle, minSize image.Point, format PixelFormat) (PixelBuffer, error) {
	descriptor := C.av_pix_fmt_desc_get(int32(d.frame.format))
	if descriptor == nil {
		return PixelBuffer{}, fmt.Errorf("the frame has the unknown pixel format %d", d.frame.format)
	}
	frameBounds := image.Rectangle{Max: d.GetFrameSize()}
	alignedBox := image.Rectangle{Min: alignDown(box.Min), Max: alignUp(box.Max)}.Intersect(frameBounds)
	if alignedBox.Empty() {
		return PixelBuffer{}, fmt.Errorf("the box %v is outside the frame bounds %v", box, frameBounds)
	}
	if format == Gray && hasLumaPlane(d.frame, descriptor) {
		return getLumaPlane(d.frame, box), nil
	}
	if descriptor.flags&C.AV_PIX_FMT_FLAG_BITSTREAM != 0 { // FFmpeg cannot crop bit-packed pixels on the left.
		alignedBox = frameBounds
	}

	cropped := C.av_frame_clone(d.frame) // The clone references the same pixels.
	if cropped == nil {
		return PixelBuffer{}, errors.New("FFmpeg cannot allocate a frame")
	}
	defer C.av_frame_free(&cropped)
	if err := cropFrame(cropped, alignedBox); err != nil {
		return PixelBuffer{}, err
	}
	box = box.Sub(alignedBox.Min)

	halfSize := box.Size().Div(2)
	if halfSize.X >= minSize.X && halfSize.Y >= minSize.Y {
		downsampled := downsampleFrame(cropped)
		if downsampled != nil {
			defer C.av_frame_free(&downsampled)
			halfBox := image.Rectangle{Max: halfSize}.Add(box.Min.Div(2))
			return d.converter.convertFrame(downsampled, halfBox, format)
		}
	}
	return d.converter.convertFrame(cropped, box, format)
}

func getFrameSize(frame *C.AVFrame) image.Point {
	return image.Pt(int(frame.width), int(frame.height))
}

func alignDown(point image.Point) image.Point {
	return point.Div(regionAlignment).Mul(regionAlignment)
}

func alignUp(point image.Point) image.Point {
	return alignDown(point.Add(image.Pt(regionAlignment-1, regionAlignment-1)))
}

// hasLumaPlane reports whether the first plane of frame is top-down 8-bit luma, which needs no conversion to [Gray].
func hasLumaPlane(frame *C.AVFrame, descriptor *C.AVPixFmtDescriptor) bool {
	const nonLumaFlags = C.AV_PIX_FMT_FLAG_RGB | C.AV_PIX_FMT_FLAG_PAL | C.AV_PIX_FMT_FLAG_BITSTREAM
	luma := descriptor.comp[0]
	return descriptor.flags&nonLumaFlags == 0 && luma.depth == 8 && luma.step == 1 && frame.linesize[0] > 0
}

// getLumaPlane returns a buffer that aliases the first plane of frame.
func getLumaPlane(frame *C.AVFrame, box image.Rectangle) PixelBuffer {
	paddedSize := image.Pt(int(frame.linesize[0]), int(frame.height))
	pixels := unsafe.Slice((*byte)(frame.data[0]), paddedSize.X*paddedSize.Y)
	return PixelBuffer{Pixels: pixels, Size: paddedSize, Box: box}
}

// cropFrame restricts frame to the region box, in place. It copies no pixels.
func cropFrame(frame *C.AVFrame, box image.Rectangle) error {
	size := getFrameSize(frame)
	frame.crop_left = C.size_t(box.Min.X)
	frame.crop_right = C.size_t(size.X - box.Max.X)
	frame.crop_top = C.size_t(box.Min.Y)
	frame.crop_bottom = C.size_t(size.Y - box.Max.Y)
	if C.av_frame_apply_cropping(frame, C.AV_FRAME_CROP_UNALIGNED) < 0 {
		return fmt.Errorf("FFmpeg cannot crop a %d×%d frame to %v", size.X, size.Y, box)
	}
	return nil
}

// colorConverter caches one libswscale context per [PixelFormat], and reuses one output buffer.
type colorConverter struct {
	scalers      [2]*C.struct_SwsContext
	scalerKeys   [2]scalerKey
	outputBuffer []byte
}

// scalerKey contains every property of the input frame that a scaler depends on.
type scalerKey struct {
	width       C.int
	height      C.int
	pixelFormat C.int
	colorSpace  C.int
	colorRange  C.int
}

// convertFrame converts all of frame to format. box is returned unchanged, as [PixelBuffer.Box].
func (c *colorConverter) convertFrame(frame *C.AVFrame, box image.Rectangle, format PixelFormat) (PixelBuffer, error) {
	scaler := c.getScaler(frame, format)
	if scaler == nil {
		return PixelBuffer{}, fmt.Errorf("libswscale does not support the pixel format %s", getPixelFormatName(frame))
	}
	// libswscale's SIMD code writes whole blocks of pixels, so the rows are padded and one extra row is allocated.
	paddedSize := getFrameSize(frame)
	paddedSize.X = alignUp(paddedSize).X
	stride := paddedSize.X
	if format == RGBA {
		stride *= 4
	}
	c.outputBuffer = slices.Grow(c.outputBuffer[:0], stride*(paddedSize.Y+1))[:stride*paddedSize.Y]
	if C.convert_frame(scaler, frame, (*C.uint8_t)(unsafe.SliceData(c.outputBuffer)), C.int(stride)) < 0 {
		return PixelBuffer{}, fmt.Errorf("libswscale failed to convert a %s frame", getPixelFormatName(frame))
	}
	return PixelBuffer{Pixels: c.outputBuffer, Size: paddedSize, Box: box}, nil
}

func getPixelFormatName(frame *C.AVFrame) string {
	return C.GoString(C.av_get_pix_fmt_name(int32(frame.format)))
}

// getScaler returns the cached scaler for format, after replacing it if it does not match frame. It can be nil.
func (c *colorConverter) getScaler(frame *C.AVFrame, format PixelFormat) *C.struct_SwsContext {
	key := scalerKey{
		width:       frame.width,
		height:      frame.height,
		pixelFormat: frame.format,
		colorSpace:  C.int(frame.colorspace),
		colorRange:  C.int(frame.color_range),
	}
	if c.scalerKeys[format] != key {
		C.sws_freeContext(c.scalers[format])
		c.scalers[format] = newScaler(key, format)
		c.scalerKeys[format] = key
	}
	return c.scalers[format]
}

// newScaler returns a scaler that changes the pixel format but not the size, or nil if the conversion is unsupported.
func newScaler(input scalerKey, format PixelFormat) *C.struct_SwsContext {
	outputFormat := int32(C.AV_PIX_FMT_GRAY8)
	if format == RGBA {
		outputFormat = C.AV_PIX_FMT_RGB0
	}
	scaler := C.sws_getContext(
		input.width, input.height, int32(input.pixelFormat),
		input.width, input.height, outputFormat,
		C.SWS_BICUBIC, nil, nil, nil)
	if scaler != nil && format == RGBA {
		setInputColorSpace(scaler, input)
	}
	return scaler
}

// setInputColorSpace applies the frame's YUV matrix and range. libswscale's default is limited-range BT.601.
func setInputColorSpace(scaler *C.struct_SwsContext, input scalerKey) {
	var inputTable, outputTable *C.int
	var inputRange, outputRange, brightness, contrast, saturation C.int
	C.sws_getColorspaceDetails(
		scaler, &inputTable, &inputRange, &outputTable, &outputRange, &brightness, &contrast, &saturation)
	inputTable = C.sws_getCoefficients(input.colorSpace)
	if input.colorRange == C.AVCOL_RANGE_JPEG {
		inputRange = 1 // Full range.
	}
	C.sws_setColorspaceDetails(
		scaler, inputTable, inputRange, outputTable, outputRange, brightness, contrast, saturation)
}

func (c *colorConverter) freeScalers() {
	for _, scaler := range c.scalers {
		C.sws_freeContext(scaler)
	}
}
