package ffmpeg

// #include <libavutil/frame.h>
import "C"

import (
	"image"
	"unsafe"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/opencv"
)

const yuvPlaneCount = 3

// downsampleFrame returns a new frame of half the width and height, which the caller frees. That reduces the cost of
// color conversion by a factor of 4. It returns nil unless frame is 8-bit YUV 4:2:0 with sides divisible by 4.
func downsampleFrame(frame *C.AVFrame) *C.AVFrame {
	isYUV420 := frame.format == C.AV_PIX_FMT_YUV420P || frame.format == C.AV_PIX_FMT_YUVJ420P
	if !isYUV420 || frame.width%4 != 0 || frame.height%4 != 0 {
		return nil
	}
	downsampled := C.av_frame_alloc()
	downsampled.format = frame.format
	downsampled.width = frame.width / 2
	downsampled.height = frame.height / 2
	downsampled.colorspace = frame.colorspace
	downsampled.color_range = frame.color_range
	if C.av_frame_get_buffer(downsampled, 0) < 0 {
		C.av_frame_free(&downsampled)
		return nil
	}
	for i := range yuvPlaneCount {
		source := newPlaneView(frame, i)
		destination := newPlaneView(downsampled, i)
		gocv.Resize(source, &destination, opencv.GetBounds(destination).Max, 0, 0, gocv.InterpolationArea)
		source.Close()
		destination.Close()
	}
	return downsampled
}

// newPlaneView returns a Mat that aliases one plane of a YUV 4:2:0 frame.
func newPlaneView(frame *C.AVFrame, planeIndex int) gocv.Mat {
	size := getFrameSize(frame)
	if planeIndex > 0 { // The chroma planes are subsampled.
		size = size.Div(2)
	}
	stride := int(frame.linesize[planeIndex])
	pixels := unsafe.Slice((*byte)(frame.data[planeIndex]), stride*size.Y)
	paddedPlane := opencv.NewMatView(pixels, image.Pt(stride, size.Y))
	defer paddedPlane.Close()
	return paddedPlane.Region(image.Rectangle{Max: size})
}
