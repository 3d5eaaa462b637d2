package media_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/testenv"
)

// frameInterval is that of testPattern.
const frameInterval = 40 * time.Millisecond

func TestReadFrameReturnsRequestedFrames(t *testing.T) {
	for name, args := range map[string][]string{
		"a:b.mp4":         {"-g", "50"},
		"open gop.mkv":    {"-g", "50", "-x264-params", "open-gop=1"},
		"a.avi":           nil,
		"a.ts":            {"-c:v", "libx264", "-g", "100"},
		"a.mpg":           {"-c:v", "mpeg2video", "-bf", "2"},
		"no duration.mkv": {"-live", "1"},
		"no header.h264":  nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := encodeVideo(t, name, append(args, "-t", "16")...)
			video := openVideo(t, path)
			if frameCount := video.GetFrameCount(); frameCount < 398 || frameCount > 400 {
				t.Fatalf("frame count = %d, expected 398 to 400", frameCount)
			}
			// The indexes cover sequential decoding, a repeated read, a forward seek and backward seeks.
			for _, index := range []int{3, 3, 349, 399, 20, 0} {
				frame := readFrameAt(t, video, video.ComputeDuration(float64(index)-0.5))
				expectedTime := time.Duration(index) * frameInterval
				if frame.Index != index || frame.Time != expectedTime {
					t.Fatalf("frame = %d at %v, expected %d at %v", frame.Index, frame.Time, index, expectedTime)
				}
				filter := fmt.Sprintf(`select=eq(n\,%d)`, index)
				requireMatchesFFmpeg(t, cropWholeFrame(t, frame), 1.5, "-i", "file:"+path, "-vf", filter)
			}
			if _, err := video.ReadFrame(t.Context(), video.ComputeDuration(399.5), 0); !errors.Is(err, io.EOF) {
				t.Errorf("error after the last frame = %v, expected %v", err, io.EOF)
			}
		})
	}
}

func TestReadFrameReturnsKeyFrameWithinTolerance(t *testing.T) {
	// The key frames are 4 seconds apart.
	video := openVideo(t, encodeVideo(t, "a.mp4", "-t", "16", "-g", "100", "-sc_threshold", "0"))
	testCases := []struct {
		target       time.Duration
		expectedTime time.Duration
	}{
		{target: 5 * time.Second, expectedTime: 4 * time.Second},
		{target: 15 * time.Second, expectedTime: 15 * time.Second},
	}
	for _, testCase := range testCases {
		frame, err := video.ReadFrame(t.Context(), testCase.target, 2*time.Second)
		testenv.RequireNoError(t, err)
		if frame.Time != testCase.expectedTime {
			t.Errorf("frame time for target %v = %v, expected %v", testCase.target, frame.Time, testCase.expectedTime)
		}
	}
}

// countConsecutiveFrames reads a video sequentially, until an error or a frame with an unexpected index.
func countConsecutiveFrames(t *testing.T, path string) int {
	t.Helper()
	video := openVideo(t, path)
	var target time.Duration
	for frameCount := 0; ; frameCount++ {
		frame, err := video.ReadFrame(t.Context(), target, 0)
		if err != nil || frame.Index != frameCount {
			return frameCount
		}
		target = frame.Time + time.Nanosecond
	}
}

func TestSequentialReadingReturnsEachFrameOnce(t *testing.T) {
	variableRatePath := encodeVideo(t, "variable rate.mp4",
		"-t", "4", "-vf", `select=lt(n\,30)+not(mod(n\,10))`, "-fps_mode", "vfr")
	stream := testenv.ReadFile(t, encodeVideo(t, "a.ts", "-t", "2"))
	concatenatedPath := filepath.Join(t.TempDir(), "concatenated.ts")
	testenv.WriteFile(t, concatenatedPath, slices.Concat(stream, stream))

	for path, expected := range map[string]int{variableRatePath: 37, concatenatedPath: 100} {
		if actual := countConsecutiveFrames(t, path); actual != expected {
			t.Errorf("%s: frame count = %d, expected %d", path, actual, expected)
		}
	}
}

func TestCroppedRegionsMatchFFmpeg(t *testing.T) {
	for name, args := range map[string][]string{
		"bt709.mp4":      {"-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"},
		"full range.mkv": {"-pix_fmt", "yuvj420p"},
		"10 bits.mp4":    {"-pix_fmt", "yuv420p10le"},
		"rgb.avi":        {"-c:v", "rawvideo", "-pix_fmt", "bgr24"},
		"packed.avi":     {"-c:v", "rawvideo", "-pix_fmt", "yuyv422"},
		"odd size.webm":  {"-s", "157x119"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := encodeVideo(t, name, append(args, "-frames:v", "2")...)
			frame := readFirstFrame(t, path)
			box := image.Rect(42, 36, 154, 116)
			for downscaleFactor, tolerance := range map[int]float64{1: 1.5, 2: 6} {
				size := box.Size().Div(downscaleFactor)
				crop, err := frame.CropRegion(box, size)
				testenv.RequireNoError(t, err)
				filter := fmt.Sprintf("format=rgb24,crop=112:80:42:36,scale=%d:%d:flags=area", size.X, size.Y)
				requireMatchesFFmpeg(t, crop, tolerance, "-i", path, "-vf", filter)
			}
		})
	}
}

// setMP4Rotation overwrites the display matrix in the track header. ffmpeg's options for that differ between versions.
func setMP4Rotation(content []byte, degrees int) {
	const matrixOffset = 44
	matrix := content[bytes.Index(content, []byte("tkhd"))+matrixOffset:]
	sin, cos := math.Sincos(float64(degrees) * math.Pi / 180)
	for index, value := range map[int]float64{0: cos, 1: sin, 3: -sin, 4: cos} {
		fixedPointValue := int32(math.Round(value)) << 16
		binary.BigEndian.PutUint32(matrix[4*index:], uint32(fixedPointValue))
	}
}

func TestVideoRotationIsApplied(t *testing.T) {
	unrotatedPath := encodeVideo(t, "unrotated.mp4", "-t", "0.2")
	for _, degrees := range []int{90, 180, 270} {
		content := testenv.ReadFile(t, unrotatedPath)
		setMP4Rotation(content, degrees)
		path := testenv.WriteFile(t, filepath.Join(t.TempDir(), fmt.Sprintf("rotated %d.mp4", degrees)), content)

		frame := readFirstFrame(t, path)
		requireMatchesFFmpeg(t, cropWholeFrame(t, frame), 2, "-i", path)
		crop, err := frame.CropRegion(image.Rect(10, 20, 70, 100), image.Pt(60, 80))
		testenv.RequireNoError(t, err)
		requireMatchesFFmpeg(t, crop, 2, "-i", path, "-vf", "crop=60:80:10:20")
	}
}

func TestPixelAspectRatioIsCorrected(t *testing.T) {
	path := encodeVideo(t, "anamorphic.mp4", "-t", "0.2", "-vf", "setsar=2")
	requireMatchesFFmpeg(t, cropWholeFrame(t, readFirstFrame(t, path)), 3, "-i", path, "-vf", "scale=320:120")
}

func TestTruncatedContainersAreRejected(t *testing.T) {
	for name, args := range map[string][]string{
		"a.mp4":         nil,
		"faststart.mp4": {"-movflags", "faststart"},
		"a.mov":         nil,
		"a.mkv":         nil,
		"a.avi":         nil,
	} {
		path := encodeVideo(t, name, append(args, "-t", "2")...)
		content := testenv.ReadFile(t, path)
		testenv.WriteFile(t, path, content[:len(content)*2/3])
		assertVideoRejected(t, path, "truncated")
	}
}

func TestInvalidVideosAreRejectedWithCause(t *testing.T) {
	directory := filepath.Dir(encodeVideo(t, "valid.mp4", "-t", "1"))
	assertVideoRejected(t, filepath.Join(directory, "missing.mp4"), "no such file")

	testCases := []struct {
		name    string
		content string
		cause   string
	}{
		{"empty.mp4", "", "is empty"},
		{"text.mp4", "plain text content", "not a video"},
		{"playlist.mp4", "ffconcat version 1.0\nfile valid.mp4\n", "not a video"},
	}
	for _, testCase := range testCases {
		path := testenv.WriteFile(t, filepath.Join(directory, testCase.name), []byte(testCase.content))
		assertVideoRejected(t, path, testCase.cause)
	}

	audioPath := filepath.Join(directory, "audio.mp4")
	testenv.RunFFmpeg(t, "-f", "lavfi", "-i", "sine=duration=0.2", audioPath)
	assertVideoRejected(t, audioPath, "no video stream")
}
