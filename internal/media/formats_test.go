package media_test

import (
	"encoding/binary"
	"image"
	"path/filepath"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/internal/testenv"
)

func TestThirdPartyImages(t *testing.T) {
	testCases := []struct {
		name          string
		referenceName string
		tolerance     float64
	}{
		{"pillow/pil_sample_cmyk.jpg", "pillow/pil_sample_rgb.jpg", 8},
		{"pillow/hopper.gif", "pillow/hopper.ppm", 8},
		{"pillow/hopper.webp", "pillow/hopper.ppm", 6},
		{"go-x-image/video-001-16bit.tiff", "go-x-image/video-001.png", 1},
		{"go-x-image/video-001.bmp", "go-x-image/video-001.png", 1},
	}
	for _, testCase := range testCases {
		t.Run(testCase.name, func(t *testing.T) {
			actual := readImagePixels(t, testenv.GetDataPath(t, "formats/"+testCase.name))
			referencePath := testenv.GetDataPath(t, "formats/"+testCase.referenceName)
			requireMatchesFFmpeg(t, actual, testCase.tolerance, "-i", referencePath)
		})
	}
}

func TestHEICAndAVIF(t *testing.T) {
	sourcePath := encodeImage(t, "a.png")
	for name, formatArgs := range map[string][]string{"a.heic": nil, "a.avif": {"--avif"}} {
		path := filepath.Join(t.TempDir(), name)
		testenv.RunProgram(t, "heif-enc", append(formatArgs, "-q", "95", "-p", "chroma=444", "-o", path, sourcePath)...)
		requireMatchesFFmpeg(t, readImagePixels(t, path), 3, "-i", sourcePath)

		content := testenv.ReadFile(t, path)
		testenv.WriteFile(t, path, content[:len(content)*2/3])
		assertImageRejected(t, path, "truncated")
	}
}

// Go's decoder does not support 16-bit BMP, so this covers the fallback to OpenCV.
func TestRGB565BMP(t *testing.T) {
	path := encodeImage(t, "a.bmp", "-pix_fmt", "rgb565le")
	requireMatchesFFmpeg(t, readImagePixels(t, path), 4, "-i", path)

	const sizeOffset = 18
	content := testenv.ReadFile(t, path)
	binary.LittleEndian.PutUint64(content[sizeOffset:], 30000<<32|30000)
	testenv.WriteFile(t, path, content)
	assertImageRejected(t, path, "exceeds the limit")
}

func TestVideoCodecs(t *testing.T) {
	for name, args := range map[string][]string{
		"hevc.mov":   {"-c:v", "libx265", "-x265-params", "log-level=none", "-pix_fmt", "yuv420p10le"},
		"vp9.webm":   {"-c:v", "libvpx-vp9", "-deadline", "realtime"},
		"prores.mov": {"-c:v", "prores_ks"},
		"gray.mkv":   {"-pix_fmt", "gray"},
		"mjpeg.avi":  {"-c:v", "mjpeg"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const selectFilter = `select=eq(n\,20)`
			path := encodeVideo(t, name, append(args, "-t", "1")...)
			video := openVideo(t, path)
			frame := readFrameAt(t, video, video.ComputeDuration(19.5))
			requireMatchesFFmpeg(t, cropWholeFrame(t, frame), 2.5, "-i", path, "-vf", selectFilter, "-pix_fmt", "rgb24")

			grayMat := frame.ReadGray(frame.Bounds(), image.Pt(40, 30))
			defer grayMat.Close()
			gray := &image.Gray{Pix: grayMat.ToBytes(), Stride: 40, Rect: image.Rect(0, 0, 40, 30)}
			requireMatchesFFmpeg(t, imaging.Clone(gray), 10,
				"-i", path, "-vf", selectFilter+",scale=40:30:flags=area", "-pix_fmt", "gray")
		})
	}
}

func TestInterlacedFieldsAreBlended(t *testing.T) {
	// The luma of the rows alternates between 50 and 200.
	const filter = `geq=lum='if(mod(Y\,2)\,200\,50)':cb=128:cr=128,setfield=tff`
	path := encodeVideo(t, "interlaced.mkv", "-t", "0.2", "-vf", filter, "-flags", "+ildct+ilme", "-crf", "5")
	pixels := cropWholeFrame(t, readFirstFrame(t, path))
	evenRowLevel := pixels.NRGBAAt(50, 50).G
	oddRowLevel := pixels.NRGBAAt(50, 51).G
	if max(evenRowLevel, oddRowLevel)-min(evenRowLevel, oddRowLevel) > 10 {
		t.Errorf("levels of adjacent rows = %d and %d, expected a difference of at most 10", evenRowLevel, oddRowLevel)
	}
}

func TestThirdPartyVideos(t *testing.T) {
	for _, name := range []string{
		"video-decord/video_0.mov",
		"video-decord/video_90.mov",
		"video-decord/video_180.mov",
		"video-decord/video_270.mov",
		"video-mediabunny/edts.mp4",
	} {
		path := testenv.GetDataPath(t, "formats/"+name)
		requireMatchesFFmpeg(t, cropWholeFrame(t, readFirstFrame(t, path)), 2, "-i", path)
	}
}

func TestTruncatedStreamsAreRejected(t *testing.T) {
	for name, args := range map[string][]string{
		"a.mpg":    nil,
		"a.vob":    nil,
		"a.ts":     nil,
		"a.m2ts":   nil,
		"live.mkv": {"-live", "1"},
	} {
		path := encodeVideo(t, name, append(args, "-t", "4", "-q:v", "2")...)
		openVideo(t, path) // The complete file must open.

		content := testenv.ReadFile(t, path)
		testenv.WriteFile(t, path, content[:len(content)/2+77]) // The offset avoids a packet boundary.
		assertVideoRejected(t, path, "truncated")
	}
}

func TestZeroFilledVideoIsReportedAsTruncated(t *testing.T) {
	path := encodeVideo(t, "zeros.mp4", "-t", "4", "-movflags", "faststart")
	content := testenv.ReadFile(t, path)
	clear(content[len(content)/2:])
	video := openVideo(t, testenv.WriteFile(t, path, content))
	_, err := video.ReadFrame(t.Context(), video.ComputeDuration(90), 0)
	testenv.AssertErrorContains(t, err, path+": ", "truncated")
}

func TestOversizedFramesAreRejectedBeforeDecoding(t *testing.T) {
	header := []byte("YUV4MPEG2 W16100 H16100 F25:1 Ip C420\nFRAME\n")
	path := testenv.WriteFile(t, filepath.Join(t.TempDir(), "oversized.y4m"), header)
	assertVideoRejected(t, path, "exceeds the limit")
}
