package media_test

import (
	"image"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/internal/media"
	"github.com/setspan/setspan/internal/testenv"
)

// testPattern is an animated FFmpeg source with no rotational or mirror symmetry.
const testPattern = "testsrc2=size=160x120:rate=25"

// fullResolution is a minSide for [media.ReadImage] that is larger than every test image.
const fullResolution = 1000

// encodeVideo encodes testPattern to a temporary file with ffmpeg's outputArgs, and returns the path.
func encodeVideo(t *testing.T, name string, outputArgs ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	inputArgs := []string{"-f", "lavfi", "-i", testPattern}
	testenv.RunFFmpeg(t, slices.Concat(inputArgs, outputArgs, []string{"file:" + path})...)
	return path
}

// encodeImage is like encodeVideo, for the first frame only.
func encodeImage(t *testing.T, name string, outputArgs ...string) string {
	t.Helper()
	return encodeVideo(t, name, slices.Concat([]string{"-frames:v", "1"}, outputArgs)...)
}

// readImagePixels decodes an image file at full resolution.
func readImagePixels(t *testing.T, path string) *image.NRGBA {
	t.Helper()
	frame, err := media.ReadImage(path, fullResolution)
	testenv.RequireNoError(t, err)
	defer frame.Close()
	return cropWholeFrame(t, frame)
}

func cropWholeFrame(t *testing.T, frame media.Frame) *image.NRGBA {
	t.Helper()
	pixels, err := frame.CropRegion(frame.Bounds(), frame.Bounds().Size())
	testenv.RequireNoError(t, err)
	return pixels
}

func openVideo(t *testing.T, path string) *media.Video {
	t.Helper()
	video, err := media.OpenVideo(t.Context(), path, 1)
	testenv.RequireNoError(t, err)
	t.Cleanup(video.Close)
	return video
}

// readFrameAt returns the first frame at or after target.
func readFrameAt(t *testing.T, video *media.Video, target time.Duration) media.Frame {
	t.Helper()
	frame, err := video.ReadFrame(t.Context(), target, 0)
	testenv.RequireNoError(t, err)
	return frame
}

func readFirstFrame(t *testing.T, path string) media.Frame {
	t.Helper()
	return readFrameAt(t, openVideo(t, path), 0)
}

// requireMatchesFFmpeg compares actual with the first frame that ffmpeg outputs for ffmpegArgs.
// tolerance is the maximum mean absolute difference of the 8-bit RGBA samples.
func requireMatchesFFmpeg(t *testing.T, actual *image.NRGBA, tolerance float64, ffmpegArgs ...string) {
	t.Helper()
	expectedPath := filepath.Join(t.TempDir(), "expected.png")
	testenv.RunFFmpeg(t, slices.Concat(ffmpegArgs, []string{"-frames:v", "1", expectedPath})...)
	decoded, err := imaging.Open(expectedPath)
	testenv.RequireNoError(t, err)
	expected := imaging.Clone(decoded)
	if actual.Rect != expected.Rect {
		t.Fatalf("bounds = %v, expected %v", actual.Rect, expected.Rect)
	}
	var totalDifference float64
	for i := range expected.Pix {
		totalDifference += math.Abs(float64(actual.Pix[i]) - float64(expected.Pix[i]))
	}
	meanDifference := totalDifference / float64(len(expected.Pix))
	if meanDifference > tolerance {
		t.Fatalf("mean absolute difference from ffmpeg %q = %.2f, expected at most %g",
			ffmpegArgs, meanDifference, tolerance)
	}
}

// assertImageRejected checks that [media.ReadImage] fails with a message that contains path and cause.
func assertImageRejected(t *testing.T, path, cause string) {
	t.Helper()
	_, err := media.ReadImage(path, fullResolution)
	testenv.AssertErrorContains(t, err, path+": ", cause)
}

// assertVideoRejected checks that [media.OpenVideo] fails with a message that contains path and cause.
func assertVideoRejected(t *testing.T, path, cause string) {
	t.Helper()
	_, err := media.OpenVideo(t.Context(), path, 1)
	testenv.AssertErrorContains(t, err, path+": ", cause)
}
