package media

import (
	"bytes"
	"encoding/binary"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/media/ffmpeg"
)

// The TIFF tags, which EXIF shares.
const (
	tagImageWidth  = 0x0100
	tagImageLength = 0x0101
	tagOrientation = 0x0112
)

// chunkHeaderBytes is the size of a chunk's type and length fields, in both PNG and WebP.
const chunkHeaderBytes = 8

// exifOrientations maps the values of the orientation tag to transformations. Any other value is the identity.
var exifOrientations = map[int]ffmpeg.Orientation{
	2: {FlipX: true},
	3: {FlipX: true, FlipY: true},
	4: {FlipY: true},
	5: {Transpose: true},
	6: {Transpose: true, FlipX: true},
	7: {Transpose: true, FlipX: true, FlipY: true},
	8: {Transpose: true, FlipY: true},
}

// applyOrientation transforms mat in place.
func applyOrientation(mat *gocv.Mat, orientation ffmpeg.Orientation) {
	const (
		flipCodeReverseRows    = 0
		flipCodeReverseColumns = 1
	)
	if orientation.Transpose {
		gocv.Transpose(*mat, mat)
	}
	if orientation.FlipX {
		gocv.Flip(*mat, mat, flipCodeReverseColumns)
	}
	if orientation.FlipY {
		gocv.Flip(*mat, mat, flipCodeReverseRows)
	}
}

// readEXIFOrientation returns the orientation of a TIFF, PNG or WebP file, or the identity if it has none.
// format is the name that [image.Decode] returns.
func readEXIFOrientation(content []byte, format string) ffmpeg.Orientation {
	var exif []byte
	switch format {
	case "tiff":
		exif = content
	case "png":
		exif = findPNGChunk(content, "eXIf")
	case "webp":
		exif = findWebPChunk(content, "EXIF")
	}
	exif = bytes.TrimPrefix(exif, []byte("Exif\x00\x00")) // Some encoders keep the prefix of JPEG's APP1 segment.
	return exifOrientations[readTIFFTag(exif, tagOrientation)]
}

// findPNGChunk returns content from the payload of the first chunk of chunkType to the end of the file, or nil.
func findPNGChunk(content []byte, chunkType string) []byte {
	const (
		signatureBytes = 8
		checksumBytes  = 4
	)
	for offset := signatureBytes; offset+chunkHeaderBytes <= len(content); {
		chunk := content[offset:]
		if string(chunk[4:8]) == chunkType {
			return chunk[chunkHeaderBytes:]
		}
		payloadBytes := int(binary.BigEndian.Uint32(chunk))
		offset += chunkHeaderBytes + payloadBytes + checksumBytes
	}
	return nil
}

// findWebPChunk returns content from the payload of the first chunk of chunkType to the end of the file, or nil.
func findWebPChunk(content []byte, chunkType string) []byte {
	const riffHeaderBytes = 12
	for offset := riffHeaderBytes; offset+chunkHeaderBytes <= len(content); {
		chunk := content[offset:]
		if string(chunk[:4]) == chunkType {
			return chunk[chunkHeaderBytes:]
		}
		payloadBytes := int(binary.LittleEndian.Uint32(chunk[4:]))
		paddingBytes := payloadBytes % 2
		offset += chunkHeaderBytes + payloadBytes + paddingBytes
	}
	return nil
}

// readTIFFTag returns the SHORT or LONG value of tag in the first image file directory (IFD) of TIFF or EXIF data.
// It returns 0 if the tag is absent or the data is truncated.
func readTIFFTag(data []byte, tag uint16) int {
	const (
		headerBytes = 8
		entryBytes  = 12
		typeLong    = 4
	)
	if len(data) < headerBytes {
		return 0
	}
	var byteOrder binary.ByteOrder = binary.LittleEndian
	if data[0] == 'M' {
		byteOrder = binary.BigEndian
	}
	ifdOffset := int(byteOrder.Uint32(data[4:]))
	if ifdOffset+2 > len(data) {
		return 0
	}
	entries := data[ifdOffset+2:]
	entryCount := min(int(byteOrder.Uint16(data[ifdOffset:])), len(entries)/entryBytes)
	for i := range entryCount {
		// An entry is a tag (2 bytes), a type (2), a count (4) and a value (4).
		entry := entries[i*entryBytes:]
		if byteOrder.Uint16(entry) != tag {
			continue
		}
		if byteOrder.Uint16(entry[2:]) == typeLong {
			return int(byteOrder.Uint32(entry[8:]))
		}
		return int(byteOrder.Uint16(entry[8:]))
	}
	return 0
}
