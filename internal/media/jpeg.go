package media

import (
	"bytes"
	"encoding/binary"
	"image"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/opencv"
)

// jpegSignature is the start-of-image marker.
const jpegSignature = "\xff\xd8"

// The JPEG markers, with their abbreviations in ITU-T T.81. Each follows a markerPrefix byte.
const (
	markerPrefix = 0xff
	markerTEM    = 0x01
	markerSOF0   = 0xc0
	markerDHT    = 0xc4
	markerJPG    = 0xc8
	markerDAC    = 0xcc
	markerSOF15  = 0xcf
	markerRST0   = 0xd0
	markerSOI    = 0xd8
	markerEOI    = 0xd9
)

// reducedReadFlags select downscaling by 2, 4 and 8 in the JPEG decoder.
var reducedReadFlags = []gocv.IMReadFlag{gocv.IMReadReducedColor2, gocv.IMReadReducedColor4, gocv.IMReadReducedColor8}

// decodeJPEG decodes at the smallest scale whose shorter side is at least minSide. OpenCV applies the EXIF orientation.
func (s *stillImage) decodeJPEG(content []byte, minSide int) error {
	size, err := scanJPEGSegments(content)
	if err != nil {
		return err
	}
	if err := validateSize(size.X, size.Y); err != nil {
		return err
	}
	flags := gocv.IMReadColor
	for _, reducedFlags := range reducedReadFlags {
		if min(size.X, size.Y)/(2*s.reduction) >= minSide {
			flags = reducedFlags
			s.reduction *= 2
		}
	}
	if !opencv.DecodeImage(content, flags, &s.mat) {
		return errCorruptImage
	}
	return nil
}

// scanJPEGSegments returns the image size in the first frame header, or zero if there is none. It returns errTruncated
// if content has no end-of-image marker: OpenCV fills the missing rows with gray and reports no error.
func scanJPEGSegments(content []byte) (image.Point, error) {
	var size image.Point
	remaining := content[len(jpegSignature):]
	for {
		prefixIndex := bytes.IndexByte(remaining, markerPrefix)
		if prefixIndex < 0 || prefixIndex+1 == len(remaining) {
			return image.Point{}, errTruncated
		}
		remaining = remaining[prefixIndex+1:]
		marker := remaining[0]
		if marker == markerEOI {
			return size, nil
		}
		if !hasSegment(marker) {
			continue
		}
		segment, ok := readSegment(remaining[1:])
		if !ok {
			return image.Point{}, errTruncated
		}
		// A frame header starts with its length (2 bytes), the precision (1), the height (2) and the width (2).
		if isStartOfFrame(marker) && len(segment) >= 7 && size.X == 0 {
			size.Y = int(binary.BigEndian.Uint16(segment[3:]))
			size.X = int(binary.BigEndian.Uint16(segment[5:]))
		}
		remaining = remaining[1+len(segment):]
	}
}

// hasSegment reports whether a length field follows marker.
// It is false for a stuffed zero, a fill byte, and the standalone markers TEM, RSTn and SOI.
func hasSegment(marker byte) bool {
	isRestartOrStart := marker >= markerRST0 && marker <= markerSOI
	return marker > markerTEM && marker != markerPrefix && !isRestartOrStart
}

func isStartOfFrame(marker byte) bool {
	if marker == markerDHT || marker == markerJPG || marker == markerDAC {
		return false
	}
	return marker >= markerSOF0 && marker <= markerSOF15
}

// readSegment returns the segment at the start of data, including its length field. ok is false if it is truncated.
func readSegment(data []byte) (segment []byte, ok bool) {
	if len(data) < 2 {
		return nil, false
	}
	length := int(binary.BigEndian.Uint16(data))
	if length > len(data) {
		return nil, false
	}
	return data[:length], true
}
