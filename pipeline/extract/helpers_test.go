package extract_test

import (
	"image"
	"path/filepath"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline/extract"
)

// newLocal returns an extractor with an empty cache, which is closed at the end of the test.
func newLocal(t *testing.T, options extract.LocalOptions) *extract.Local {
	t.Setenv("SETSPAN_CACHE", t.TempDir())
	local := extract.NewLocal(options)
	t.Cleanup(func() { testenv.RequireNoError(t, local.Close()) })
	return local
}

// newFaceSettings extracts the gray levels of at most maxFrames faces, or of all if that is 0.
func newFaceSettings(maxFrames int) extract.Extraction {
	return extract.Extraction{
		Backbone: extract.PixelsBackbone,
		Width:    24,
		Height:   24,
		Detect:   extract.DetectFace,
		Margin:   0.1,
		Frames:   maxFrames,
	}
}

// extractSet returns the result for one set of the files at paths.
func extractSet(t *testing.T, local *extract.Local, settings extract.Extraction, paths ...string) extract.Extracted {
	t.Helper()
	var results []extract.Extracted
	for result, err := range local.Extract(t.Context(), settings, []extract.Set{{Name: "set", Files: paths}}) {
		testenv.RequireNoError(t, err)
		results = append(results, result)
	}
	if len(results) != 1 {
		t.Fatalf("%d results, expected 1", len(results))
	}
	return results[0]
}

// writeClip returns the path of a new video of portrait.NewPerson(personID).
func writeClip(t *testing.T, personID int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "clip.mp4")
	testenv.RequireNoError(t, portrait.WriteClip(path, personID, 1))
	return path
}

func writeVideo(t *testing.T, frameCount int, drawFrame func(frameIndex int) *image.RGBA) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "video.mp4")
	testenv.RequireNoError(t, portrait.WriteVideo(path, frameCount, drawFrame))
	return path
}

func writeJPEG(t *testing.T, content image.Image) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.jpg")
	testenv.RequireNoError(t, imaging.Save(content, path))
	return path
}

func newSquare(left, top, side int) image.Rectangle {
	return image.Rect(left, top, left+side, top+side)
}

func getCenter(box image.Rectangle) image.Point {
	return box.Min.Add(box.Max).Div(2)
}

type settingsChange func(*extract.Extraction)

// applyTo returns a changed copy of settings, with its own ONNX signature.
func (change settingsChange) applyTo(settings extract.Extraction) extract.Extraction {
	if settings.ONNX != nil {
		settings.ONNX = new(*settings.ONNX)
	}
	change(&settings)
	return settings
}
