package features

import (
	"encoding/binary"
	"image"
	"math"

	"github.com/x448/float16"

	"github.com/setspan/setspan/internal/onnxrt"
	"github.com/setspan/setspan/models/onnxgraph"
)

// elementWriters holds, for each input element type, the function that encodes one value at the start of destination.
var elementWriters = map[onnxrt.ElementType]func(destination []byte, value float32){
	onnxrt.Uint8: func(destination []byte, value float32) {
		destination[0] = uint8(value + 0.5)
	},
	onnxrt.Float16: func(destination []byte, value float32) {
		binary.NativeEndian.PutUint16(destination, float16.Fromfloat32(value).Bits())
	},
	onnxrt.Float32: func(destination []byte, value float32) {
		binary.NativeEndian.PutUint32(destination, math.Float32bits(value))
	},
	onnxrt.Float64: func(destination []byte, value float32) {
		binary.NativeEndian.PutUint64(destination, math.Float64bits(float64(value)))
	},
}

// getImageShape returns the shape of the input tensor without its batch axis.
func (s Signature) getImageShape() []int {
	switch s.Layout {
	case layoutNCHW:
		return []int{s.Channels, s.Size.Y, s.Size.X}
	case layoutNHWC:
		return []int{s.Size.Y, s.Size.X, s.Channels}
	default:
		return []int{s.Size.Y, s.Size.X}
	}
}

// packImage writes source to the start of destination in the layout, element type, channel order and scaling of s.
func (s Signature) packImage(destination []byte, source *image.NRGBA) {
	elementType := s.getElementType()
	if elementType == onnxrt.Uint8 && s.Layout == layoutNHWC && s.Channels == 3 && !s.BGR {
		onnxgraph.RGBFormat{}.PackImage(destination, source)
		return
	}
	scaling := s.Scaling
	if elementType == onnxrt.Uint8 {
		scaling = Scaling{Deviation: [3]float32{1, 1, 1}}
	}

	// The strides are in bytes.
	pixelCount := s.Size.X * s.Size.Y
	elementByteCount := elementType.GetByteCount()
	pixelStride := s.Channels * elementByteCount
	channelStride := elementByteCount
	if s.Layout == layoutNCHW {
		pixelStride = elementByteCount
		channelStride = pixelCount * elementByteCount
	}
	writeElement := elementWriters[elementType]
	for channel := range s.Channels {
		sourceChannel := channel
		if s.BGR {
			sourceChannel = 2 - channel
		}
		plane := destination[channel*channelStride:]
		for i := range pixelCount {
			value := float32(source.Pix[4*i+sourceChannel])
			if s.Channels == 1 {
				value = computeLuma(source.Pix[4*i:])
			}
			writeElement(plane[i*pixelStride:], (value-scaling.Mean[channel])/scaling.Deviation[channel])
		}
	}
}
