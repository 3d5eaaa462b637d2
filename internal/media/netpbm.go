package media

import (
	"fmt"
	"math"
	"regexp"
	"strconv"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/opencv"
)

// netpbmSeparator matches whitespace and comments.
const netpbmSeparator = `(?:\s|#.*\n)+`

// netpbmHeaderPattern captures the digit of the magic number, the width, the height and the maximum sample value.
var netpbmHeaderPattern = regexp.MustCompile(
	`^P([2356])` + netpbmSeparator + `(\d{1,9})` + netpbmSeparator + `(\d{1,9})` + netpbmSeparator + `(\d{1,5})\s`)

// netpbmHeader is the header of a PGM or PPM file.
type netpbmHeader struct {
	// isBinary is true for P5 and P6, and false for the ASCII formats P2 and P3.
	isBinary     bool
	channelCount int
	width        int
	height       int
	maxValue     int
	// byteCount is the length of the header.
	byteCount int
}

// parseNetpbmHeader returns false if content does not start with a PGM or PPM header.
func parseNetpbmHeader(content []byte) (netpbmHeader, bool) {
	match := netpbmHeaderPattern.FindSubmatch(content)
	if match == nil {
		return netpbmHeader{}, false
	}
	formatDigit := match[1][0]
	header := netpbmHeader{
		isBinary:     formatDigit == '5' || formatDigit == '6',
		channelCount: 1,
		byteCount:    len(match[0]),
	}
	if formatDigit == '3' || formatDigit == '6' {
		header.channelCount = 3
	}
	// Atoi cannot fail, because the pattern matches at most 9 digits.
	header.width, _ = strconv.Atoi(string(match[2]))
	header.height, _ = strconv.Atoi(string(match[3]))
	header.maxValue, _ = strconv.Atoi(string(match[4]))
	return header, true
}

func (s *stillImage) decodeNetpbm(content []byte, header netpbmHeader) error {
	if err := validateSize(header.width, header.height); err != nil {
		return err
	}
	sampleCount := header.width * header.height * header.channelCount
	if len(content)-header.byteCount < sampleCount { // Each sample takes at least one byte.
		return errTruncated
	}
	if header.maxValue == 0 {
		return fmt.Errorf("%w: the maximum sample value in the header is 0, expected at least 1", errCorruptImage)
	}
	if !opencv.DecodeImage(content, gocv.IMReadColor|gocv.IMReadAnyDepth, &s.mat) {
		return errCorruptImage
	}

	whiteLevel := header.maxValue
	if whiteLevel == math.MaxUint16 {
		whiteLevel = inferWhiteLevel(findMaxMatSample(s.mat))
	}
	// OpenCV scales by the header's maximum value only for 8-bit ASCII files.
	if header.isBinary || s.mat.Type() != gocv.MatTypeCV8UC3 {
		s.mat.ConvertToWithParams(&s.mat, gocv.MatTypeCV8U, 255/float32(whiteLevel), 0)
	}
	return nil
}

// findMaxMatSample returns the maximum over all pixels and channels of mat.
func findMaxMatSample(mat gocv.Mat) int {
	samples := mat.Reshape(1, 0)
	defer samples.Close()
	_, maxSample, _, _ := gocv.MinMaxLoc(samples)
	return int(maxSample)
}
