// Package mediakind classifies files as images or videos by signature and extension. It uses no native code.
package mediakind

import (
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/setspan/setspan/internal/userfile"
)

// Kind is the media type of a file.
type Kind int

// The values of [Kind].
const (
	Other Kind = iota
	Image
	Video
)

// headerBytes is the length of the file prefix that is compared with the signatures.
const headerBytes = 16

// A signature is a file prefix in which '?' matches any byte, as in [image.RegisterFormat].
var (
	heifSignatures = []string{
		"????ftypheic", "????ftypheix", "????ftypheim", "????ftypheis", "????ftypmif1", "????ftypavif",
	}
	imageSignatures = []string{
		"\xff\xd8\xff",           // JPEG
		"\x89PNG",                // PNG
		"GIF87a",                 // GIF
		"GIF89a",                 // GIF
		"RIFF????WEBP",           // WebP
		"II*\x00",                // Little-endian TIFF
		"MM\x00*",                // Big-endian TIFF
		"BM????\x00\x00\x00\x00", // BMP
	}
	videoSignatures = []string{
		"????ftyp",         // MP4, MOV
		"????moov",         // MOV
		"????mdat",         // MOV
		"????wide",         // MOV
		"\x1a\x45\xdf\xa3", // Matroska, WebM
		"RIFF????AVI ",     // AVI
		"\x00\x00\x01\xba", // MPEG program stream
		"\x00\x00\x01\xb3", // MPEG elementary stream
		"FLV\x01",          // FLV
	}
	// netpbmPattern matches PGM and PPM, whose magic number is followed by any whitespace.
	netpbmPattern = regexp.MustCompile(`^P[2356]\s+[\d#]`)
)

var (
	imageExtensions = []string{
		".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".pgm", ".ppm", ".pnm",
		".heic", ".heif", ".hif", ".avif",
	}
	videoExtensions = []string{
		".mp4", ".m4v", ".mov", ".qt", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts",
		".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv", ".h264", ".h265", ".y4m",
	}
	// formatExtensionPattern matches an extension that contains a letter, unlike the ".24" of "photo 12.03.24".
	formatExtensionPattern = regexp.MustCompile(`^\.\w*[a-z]\w*$`)
)

// ClassifyListedFile returns the kind of a file in a directory listing. A file with a non-media extension is [Other]
// regardless of its content, because cameras write thumbnails and proxy videos with extensions such as .thm and .lrv.
func ClassifyListedFile(path string) Kind {
	extension := getExtension(path)
	if formatExtensionPattern.MatchString(extension) && classifyExtension(extension) == Other {
		return Other
	}
	return DetectKind(path)
}

// DetectKind returns the kind of a file by its signature. If the file is unreadable
// or has no known signature, the extension determines the kind.
func DetectKind(path string) Kind {
	header := readHeader(path)
	switch {
	case IsHEIF(header), hasAnySignature(header, imageSignatures), netpbmPattern.Match(header):
		return Image
	case hasAnySignature(header, videoSignatures): // HEIF also matches the MP4 signature, so it is tested first.
		return Video
	}
	return classifyExtension(getExtension(path))
}

// IsHEIF reports whether content starts with the signature of a HEIC or AVIF image.
func IsHEIF(content []byte) bool {
	return hasAnySignature(content, heifSignatures)
}

// readHeader returns the first headerBytes of a file. Bytes that cannot be read are zero.
func readHeader(path string) []byte {
	header := make([]byte, headerBytes)
	file, _, err := userfile.OpenFile(path)
	if err != nil {
		return header
	}
	defer file.Close()
	_, _ = io.ReadFull(file, header)
	return header
}

func hasAnySignature(content []byte, signatures []string) bool {
	return slices.ContainsFunc(signatures, func(signature string) bool {
		return hasSignature(content, signature)
	})
}

func hasSignature(content []byte, signature string) bool {
	if len(content) < len(signature) {
		return false
	}
	for i := range len(signature) {
		if signature[i] != '?' && signature[i] != content[i] {
			return false
		}
	}
	return true
}

// getExtension returns the extension of path in lowercase.
func getExtension(path string) string {
	return strings.ToLower(filepath.Ext(path))
}

func classifyExtension(extension string) Kind {
	switch {
	case slices.Contains(imageExtensions, extension):
		return Image
	case slices.Contains(videoExtensions, extension):
		return Video
	}
	return Other
}
