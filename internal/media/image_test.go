package media_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/internal/media"
	"github.com/setspan/setspan/internal/testenv"
)

func TestImageFormatsMatchFFmpeg(t *testing.T) {
	for name, pixelFormat := range map[string]string{
		"a.jpg":       "yuvj444p",
		"a.png":       "rgb24",
		"16.png":      "rgb48be",
		"palette.png": "pal8",
		"a.bmp":       "bgr24",
		"a.tiff":      "rgb24",
		"a.gif":       "pal8",
		"a.ppm":       "rgb24",
		"a.pgm":       "gray",
		"16.pgm":      "gray16be",
		"a.webp":      "yuv420p",
	} {
		t.Run(name, func(t *testing.T) {
			path := encodeImage(t, name, "-pix_fmt", pixelFormat)
			requireMatchesFFmpeg(t, readImagePixels(t, path), 3, "-i", path)

			content := testenv.ReadFile(t, path)
			testenv.WriteFile(t, path, content[:len(content)/4])
			assertImageRejected(t, path, "") // The cause depends on the decoder.
		})
	}
}

// buildEXIF returns big-endian EXIF data whose only tag is the orientation.
func buildEXIF(orientation byte) []byte {
	return slices.Concat(
		[]byte("MM\x00\x2a\x00\x00\x00\x08"),       // Byte order, magic number, offset of the directory.
		[]byte("\x00\x01"),                         // Entry count.
		[]byte("\x01\x12\x00\x03\x00\x00\x00\x01"), // Orientation tag, type SHORT, count 1.
		[]byte{0, orientation, 0, 0},               // Value.
		[]byte{0, 0, 0, 0},                         // Offset of the next directory: none.
	)
}

// insertJPEGEXIF inserts an APP1 segment after the start-of-image marker.
func insertJPEGEXIF(content, exif []byte) []byte {
	const startOfImageBytes = 2
	payload := slices.Concat([]byte("Exif\x00\x00"), exif)
	header := binary.BigEndian.AppendUint16([]byte("\xff\xe1"), uint16(2+len(payload)))
	return slices.Insert(content, startOfImageBytes, slices.Concat(header, payload)...)
}

// insertPNGEXIF inserts an eXIf chunk after the IHDR chunk.
func insertPNGEXIF(content, exif []byte) []byte {
	const ihdrEndOffset = 33
	typeAndPayload := slices.Concat([]byte("eXIf"), exif)
	chunk := binary.BigEndian.AppendUint32(nil, uint32(len(exif)))
	chunk = append(chunk, typeAndPayload...)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(typeAndPayload))
	return slices.Insert(content, ihdrEndOffset, chunk...)
}

func TestEXIFOrientationIsApplied(t *testing.T) {
	uprightPath := encodeImage(t, "upright.png")
	// Each filter is the inverse of the orientation.
	filtersByOrientation := map[byte]string{
		1: "null",
		2: "hflip",
		3: "hflip,vflip",
		4: "vflip",
		5: "transpose=cclock_flip",
		6: "transpose=cclock",
		7: "transpose=clock_flip",
		8: "transpose=clock",
	}
	formats := []struct {
		name        string
		pixelFormat string
		insertEXIF  func(content, exif []byte) []byte
	}{
		{"a.jpg", "yuvj444p", insertJPEGEXIF},
		{"a.png", "rgb24", insertPNGEXIF},
	}
	for orientation, filter := range filtersByOrientation {
		for _, format := range formats {
			t.Run(fmt.Sprintf("%s with orientation %d", format.name, orientation), func(t *testing.T) {
				path := encodeImage(t, format.name,
					"-q:v", "1", "-vf", "format=rgb24,"+filter, "-pix_fmt", format.pixelFormat)
				testenv.WriteFile(t, path, format.insertEXIF(testenv.ReadFile(t, path), buildEXIF(orientation)))
				requireMatchesFFmpeg(t, readImagePixels(t, path), 3, "-i", uprightPath)
			})
		}
	}
}

func TestWebPOrientationIsApplied(t *testing.T) {
	actual := readImagePixels(t, testenv.GetDataPath(t, "formats/pillow/hopper_orientation_6.webp"))
	requireMatchesFFmpeg(t, actual, 6, "-i", testenv.GetDataPath(t, "formats/pillow/hopper.ppm"))
}

func TestLargeJPEGIsDownscaledByDecoder(t *testing.T) {
	path := encodeImage(t, "a.jpg", "-pix_fmt", "yuvj444p")
	frame, err := media.ReadImage(path, 50)
	testenv.RequireNoError(t, err)
	defer frame.Close()
	if frame.Reduction != 2 {
		t.Fatalf("Reduction = %d, expected 2", frame.Reduction)
	}
	requireMatchesFFmpeg(t, cropWholeFrame(t, frame), 4, "-i", path, "-vf", "scale=80:60:flags=area")
}

func TestLowBitDepthIn16BitSamplesIsNormalized(t *testing.T) {
	for name, pixelFormat := range map[string]string{
		"a.png":   "gray16be",
		"rgb.png": "rgb48be",
		"a.tiff":  "gray16le",
		"a.pgm":   "gray16be",
		"a.ppm":   "rgb48be",
	} {
		fullRangePath := encodeImage(t, name, "-pix_fmt", pixelFormat)
		for _, bitDepth := range []int{12, 10} {
			divisor := 1 << (16 - bitDepth)
			filter := fmt.Sprintf("lutrgb=r=val/%d:g=val/%[1]d:b=val/%[1]d", divisor)
			if strings.HasPrefix(pixelFormat, "gray") {
				filter = fmt.Sprintf("lut=c0=val/%d", divisor)
			}
			path := encodeImage(t, name, "-vf", "format="+pixelFormat+","+filter, "-pix_fmt", pixelFormat)
			requireMatchesFFmpeg(t, readImagePixels(t, path), 1.5, "-i", fullRangePath)
		}
	}
}

func TestTransparencyIsWhiteAndPaddingIsMeanColor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "transparent.png")
	testenv.RequireNoError(t, imaging.Save(imaging.New(4, 4, color.NRGBA{R: 200}), path))
	frame, err := media.ReadImage(path, 4)
	testenv.RequireNoError(t, err)
	defer frame.Close()

	crop, err := frame.CropRegion(image.Rect(-2, 0, 2, 4), image.Pt(4, 4))
	testenv.RequireNoError(t, err)

	expectedPadding := color.NRGBA{R: 124, G: 116, B: 104, A: 255}
	if actual := crop.NRGBAAt(1, 0); actual != expectedPadding {
		t.Errorf("pixel outside the image = %v, expected %v", actual, expectedPadding)
	}
	expectedBackground := color.NRGBA{R: 255, G: 255, B: 255, A: 255}
	if actual := crop.NRGBAAt(2, 0); actual != expectedBackground {
		t.Errorf("transparent pixel = %v, expected %v", actual, expectedBackground)
	}
}

func TestInvalidImagesAreRejectedWithCause(t *testing.T) {
	jpeg := testenv.ReadFile(t, encodeImage(t, "a.jpg"))
	oversizedJPEG := slices.Clone(jpeg)
	sizeOffset := bytes.Index(oversizedJPEG, []byte{0xff, 0xc0}) + 5 // The height and width in the SOF0 segment.
	binary.BigEndian.PutUint32(oversizedJPEG[sizeOffset:], 40000<<16|40000)

	for cause, content := range map[string][]byte{
		"is empty":          {},
		"not a JPEG":        []byte("<html>not found</html>"),
		"truncated":         jpeg[:len(jpeg)-100],
		"40000×40000":       oversizedJPEG,
		"exceeds the limit": []byte("P5 90000 90000 255\n"),
	} {
		assertImageRejected(t, testenv.WriteFile(t, filepath.Join(t.TempDir(), "invalid.jpg"), content), cause)
	}
}

// FuzzImage covers the parsers of JPEG, EXIF, Netpbm and container headers, and the decoders.
func FuzzImage(f *testing.F) {
	seedImage := imaging.New(8, 6, image.White)
	for _, format := range []imaging.Format{imaging.JPEG, imaging.PNG, imaging.GIF, imaging.TIFF, imaging.BMP} {
		var content bytes.Buffer
		testenv.RequireNoError(f, imaging.Encode(&content, seedImage, format))
		f.Add(content.Bytes())
	}
	f.Add([]byte("P5 2 1 65535\n\x01\x02\x03\x04"))
	f.Add([]byte("P3 1 1 15 1 2 3\n"))
	f.Add(slices.Concat([]byte("\x00\x00\x00\x10ftypheic\x00\x00\x00\x00\x00\x00\x00\x10meta"), make([]byte, 8)))

	path := filepath.Join(f.TempDir(), "image")
	f.Fuzz(func(t *testing.T, content []byte) {
		frame, err := media.ReadImage(testenv.WriteFile(t, path, content), 4)
		if err != nil {
			return
		}
		defer frame.Close()
		if _, err := frame.CropRegion(frame.Bounds(), image.Pt(4, 4)); err != nil {
			t.Errorf("CropRegion of a decoded image failed: %v", err)
		}
	})
}
