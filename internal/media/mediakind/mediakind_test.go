package mediakind_test

import (
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/media/mediakind"
	"github.com/setspan/setspan/internal/testenv"
)

const (
	jpegHeader = "\xff\xd8\xff\xe0\x00\x10JFIF\x00"
	mp4Header  = "\x00\x00\x00\x20ftypisom"
	heicHeader = "\x00\x00\x00\x18ftypheic"
	avifHeader = "\x00\x00\x00\x1cftypavif"
)

func writeTempFile(t *testing.T, name, content string) string {
	t.Helper()
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), name), []byte(content))
}

func TestDetectKindBySignature(t *testing.T) {
	headersByKind := map[mediakind.Kind][]string{
		mediakind.Image: {
			jpegHeader, heicHeader, avifHeader, "\x00\x00\x00\x18ftypmif1", "\x89PNG\r\n\x1a\n", "GIF87a", "GIF89a",
			"RIFF\n\xff\x80\x00WEBPVP8 ", "II*\x00\x08", "MM\x00*\x00", "BM\xf6\xc3\xa9\x00\x00\x00\x00\x006",
			"P5\n160 120\n255\n", "P6 2 1 255\n", "P2\r\n# comment",
		},
		mediakind.Video: {
			mp4Header, "\x00\x00\x10\x00moov", "\x00\x00\x10\x00mdat", "\x00\x00\x00\x08wide", "\x1a\x45\xdf\xa3\x9f",
			"RIFF\xc3\xa9\x00\x00AVI LIST", "\x00\x00\x01\xba\x44", "\x00\x00\x01\xb3\x0a", "FLV\x01\x05",
		},
		mediakind.Other: {
			"", "\xff", "path,label\n", "BMW and other cars", "P5 is a camera", "RIFF\x24\x00\x00\x00WAVEfmt ",
			`<svg xmlns="http://www.w3.org/2000/svg"/>`,
		},
	}
	for expected, headers := range headersByKind {
		for _, header := range headers {
			if actual := mediakind.DetectKind(writeTempFile(t, "file", header)); actual != expected {
				t.Errorf("kind of header %q = %d, expected %d", header, actual, expected)
			}
		}
	}
}

func TestPrecedenceOfSignatureAndExtension(t *testing.T) {
	testCases := []struct {
		name               string
		content            string
		expectedKind       mediakind.Kind
		expectedListedKind mediakind.Kind
	}{
		{"misnamed.mp4", jpegHeader, mediakind.Image, mediakind.Image},
		{"misnamed.jpg", mp4Header, mediakind.Video, mediakind.Video},
		{"corrupt.JPG", "text", mediakind.Image, mediakind.Image},
		{"empty.m2ts", "", mediakind.Video, mediakind.Video},
		{"thumbnail.THM", jpegHeader, mediakind.Image, mediakind.Other},
		{"proxy.lrv", mp4Header, mediakind.Video, mediakind.Other},
		{"no extension", mp4Header, mediakind.Video, mediakind.Video},
		{"photo 12.03.24", jpegHeader, mediakind.Image, mediakind.Image},
		{"notes.txt", "text", mediakind.Other, mediakind.Other},
	}
	for _, testCase := range testCases {
		path := writeTempFile(t, testCase.name, testCase.content)
		if actual := mediakind.DetectKind(path); actual != testCase.expectedKind {
			t.Errorf("DetectKind(%q) = %d, expected %d", testCase.name, actual, testCase.expectedKind)
		}
		if actual := mediakind.ClassifyListedFile(path); actual != testCase.expectedListedKind {
			t.Errorf("ClassifyListedFile(%q) = %d, expected %d", testCase.name, actual, testCase.expectedListedKind)
		}
	}
}

func TestDetectKindOfMissingFileUsesExtension(t *testing.T) {
	if actual := mediakind.DetectKind(filepath.Join(t.TempDir(), "missing.png")); actual != mediakind.Image {
		t.Errorf("kind of missing.png = %d, expected %d", actual, mediakind.Image)
	}
}

func TestIsHEIF(t *testing.T) {
	for content, expected := range map[string]bool{
		heicHeader:      true,
		avifHeader:      true,
		mp4Header:       false,
		heicHeader[:11]: false,
		"":              false,
	} {
		if actual := mediakind.IsHEIF([]byte(content)); actual != expected {
			t.Errorf("IsHEIF(%q) = %t, expected %t", content, actual, expected)
		}
	}
}
