package media

import (
	"encoding/binary"
	"image"
	"math"
	"math/bits"
)

// inferWhiteLevel returns 2ⁿ − 1 for the smallest n in {8, 10, 12, 14, 16} that can represent maxSample. Cameras
// store 8 to 14 bits in 16-bit samples without declaring the depth, and such an image would decode as nearly black.
func inferWhiteLevel(maxSample int) int {
	bitCount := bits.Len(uint(maxSample))
	bitDepth := max(8, bitCount+bitCount%2)
	return 1<<bitDepth - 1
}

// normalizeBitDepth scales the color channels of a 16-bit image in place, so that
// the level from [inferWhiteLevel] becomes 65535. It leaves other images unchanged.
func normalizeBitDepth(decoded image.Image) {
	switch decoded := decoded.(type) {
	case *image.Gray16:
		normalizeSamples(decoded.Pix, false)
	case *image.RGBA64:
		normalizeSamples(decoded.Pix, true)
	case *image.NRGBA64:
		normalizeSamples(decoded.Pix, true)
	}
}

// normalizeSamples scales big-endian 16-bit samples. If hasAlpha is true, it skips every fourth sample.
func normalizeSamples(samples []byte, hasAlpha bool) {
	const alphaChannel = 3
	sampleCount := len(samples) / 2
	maxSample := 0
	for i := range sampleCount {
		if !hasAlpha || i%4 != alphaChannel {
			maxSample = max(maxSample, int(binary.BigEndian.Uint16(samples[2*i:])))
		}
	}
	whiteLevel := inferWhiteLevel(maxSample)
	if whiteLevel == math.MaxUint16 {
		return
	}
	for i := range sampleCount {
		if !hasAlpha || i%4 != alphaChannel {
			sample := int(binary.BigEndian.Uint16(samples[2*i:]))
			binary.BigEndian.PutUint16(samples[2*i:], uint16(sample*math.MaxUint16/whiteLevel))
		}
	}
}
