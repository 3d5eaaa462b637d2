package pipeline_test

import (
	"fmt"
	"image"
	"image/draw"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// The tiles of [writeSegmentVideo].
const (
	leftTile  = 0
	rightTile = 1
)

// segment is the appearance of one person in one tile of a video.
type segment struct {
	// label is one of clipLabels.
	label       string
	tile        int
	startSecond int
	endSecond   int
}

// writeSegmentVideo returns the path of a video of two tiles, each black except during its segments.
func writeSegmentVideo(t *testing.T, durationSeconds int, segments []segment) string {
	t.Helper()
	const frameRate, clipFrameCount = 25, 50
	drawFrame := func(frameIndex int) *image.RGBA {
		frame := image.NewRGBA(image.Rect(0, 0, 2*portrait.ClipSize.X, portrait.ClipSize.Y))
		for _, current := range segments {
			if frameIndex < frameRate*current.startSecond || frameIndex >= frameRate*current.endSecond {
				continue
			}
			tile := portrait.DrawClipFrame(slices.Index(clipLabels, current.label), 0, frameIndex%clipFrameCount)
			origin := image.Pt(current.tile*portrait.ClipSize.X, 0)
			draw.Draw(frame, tile.Rect.Add(origin), tile, image.Point{}, draw.Src)
		}
		return frame
	}
	path := filepath.Join(t.TempDir(), "segments.mp4")
	testenv.RequireNoError(t, portrait.WriteVideo(path, frameRate*durationSeconds, drawFrame))
	return path
}

func scanInputs(t *testing.T, p *pipeline.Pipeline, model *pipeline.Model, inputs ...string) []pipeline.Appearance {
	t.Helper()
	var appearances []pipeline.Appearance
	for appearance, err := range p.Scan(t.Context(), model, inputs, pipeline.ScanOptions{}) {
		testenv.RequireNoError(t, err)
		appearances = append(appearances, appearance)
	}
	return appearances
}

func matchesSegment(appearance pipeline.Appearance, expected segment) bool {
	const tolerance = 300 * time.Millisecond
	startError := appearance.Start - time.Duration(expected.startSecond)*time.Second
	endError := appearance.End - time.Duration(expected.endSecond)*time.Second
	tile := appearance.Box.Min.X / portrait.ClipSize.X
	return appearance.Label == expected.label && tile == expected.tile &&
		startError.Abs() <= tolerance && endError.Abs() <= tolerance
}

func assertAppearances(t *testing.T, appearances []pipeline.Appearance, expected []segment) {
	t.Helper()
	if slices.EqualFunc(appearances, expected, matchesSegment) {
		return
	}
	var listing strings.Builder
	for _, appearance := range appearances {
		fmt.Fprintln(&listing, appearance.Status, appearance.Label, appearance.Start, appearance.End, appearance.Box)
	}
	t.Errorf("appearances:\n%sexpected %+v", &listing, expected)
}

func TestScanReportsLabelsAndTimes(t *testing.T) {
	t.Parallel()
	const durationSeconds = 16
	segments := []segment{
		{"red", leftTile, 0, 3},
		{"black", rightTile, 1, 5},
		{"blond", leftTile, 3, 6},  // A cut to another person at the same position.
		{"black", leftTile, 6, 12}, // A track that spans two windows.
		{"red", rightTile, 10, 12},
		{"red", rightTile, 14, 16}, // The same person and position, after a gap.
	}
	model := getSmallResNetModel(t)
	videoPath := writeSegmentVideo(t, durationSeconds, segments)
	p := newPipeline(t, pipeline.Options{})

	withImpostor := slices.Clone(segments)
	withImpostor[2].label = ""
	assertAppearances(t, scanInputs(t, p, forgetClass(t, p, model, "blond"), videoPath), withImpostor)

	// The features do not depend on the head, so the cache has every window of the second scan.
	before := p.ReadCounters()
	assertAppearances(t, scanInputs(t, p, model, videoPath), segments)
	after := p.ReadCounters()
	assertEqual(t, "decoded sets in the second scan", after.DecodedSets-before.DecodedSets, 0)
	assertAtLeast(t, "cached sets in the second scan", after.CachedSets-before.CachedSets, 2)

	t.Run("Predict reports mixed labels", func(t *testing.T) {
		mixedLabels := predictInputs(t, p, model, videoPath)[0].Mixed
		assertAtLeast(t, "len(Prediction.Mixed) for three people", len(mixedLabels), 2)
		mixedLabels = predictInputs(t, p, model, filepath.Join(trainDirectory, "red"))[0].Mixed
		if mixedLabels != nil {
			t.Errorf("Prediction.Mixed for one person = %q, expected nil", mixedLabels)
		}
	})

	// The timestamps of concatenated MPEG transport streams restart, so seeking in them is not possible.
	t.Run("concatenated transport streams", func(t *testing.T) {
		content := slices.Repeat(encodeTransportStream(t, videoPath), 2)
		concatenatedPath := testenv.WriteFile(t, filepath.Join(t.TempDir(), "concatenated.ts"), content)
		expected := slices.Clone(segments)
		for _, repeated := range segments {
			repeated.startSecond += durationSeconds
			repeated.endSecond += durationSeconds
			expected = append(expected, repeated)
		}
		assertAppearances(t, scanInputs(t, p, model, concatenatedPath), expected)
	})
}

func encodeTransportStream(t *testing.T, videoPath string) []byte {
	t.Helper()
	outputPath := filepath.Join(t.TempDir(), "video.ts")
	testenv.RunFFmpeg(t, "-i", videoPath, "-c:v", "mpeg2video", "-q:v", "2", outputPath)
	return testenv.ReadFile(t, outputPath)
}

func TestScanContinuesAfterUnusableInputs(t *testing.T) {
	t.Parallel()
	model := getSmallResNetModel(t)
	noFacePath := writeSegmentVideo(t, 1, nil)
	truncatedContent := encodeTransportStream(t, noFacePath)[:100]
	truncatedPath := testenv.WriteFile(t, filepath.Join(t.TempDir(), "truncated.ts"), truncatedContent)
	inputs := []string{"missing.mp4", noFacePath, truncatedPath, filepath.Join(trainDirectory, "red")}

	var statuses []pipeline.Status
	for _, appearance := range scanInputs(t, newPipeline(t, pipeline.Options{}), model, inputs...) {
		statuses = append(statuses, appearance.Status)
	}
	if expected := []pipeline.Status{"error", "no-face", "error", "ok"}; !slices.Equal(statuses, expected) {
		t.Errorf("statuses = %v, expected %v", statuses, expected)
	}
}

const (
	gridClipDuration = 3 * time.Second
	mosaicTileCount  = 3
)

// getMosaicStartTime returns the start of a clip in [writeMosaicVideo]. The tiles are offset by 720 ms.
func getMosaicStartTime(clipIndex int) time.Duration {
	tileOffset := time.Duration(clipIndex%mosaicTileCount) * 720 * time.Millisecond
	return time.Duration(clipIndex/mosaicTileCount)*gridClipDuration + tileOffset
}

// writeMosaicVideo returns the path and the duration of a 720p video in which tile i mod 3 plays clipPaths[i].
func writeMosaicVideo(t *testing.T, clipPaths []string) (string, time.Duration) {
	t.Helper()
	duration := getMosaicStartTime(len(clipPaths)-1) + gridClipDuration
	args := []string{"-f", "lavfi", "-i", fmt.Sprint("color=gray:1280x720:25:d=", duration.Seconds())}
	var filterGraph strings.Builder
	filterGraph.WriteString("[0:v]null")
	for i, clipPath := range clipPaths {
		tile := i % mosaicTileCount
		args = append(args, "-i", clipPath)
		fmt.Fprintf(&filterGraph, "[base];[%d:v]scale=384:384,setpts=PTS-STARTPTS+%v/TB[clip];",
			i+1, getMosaicStartTime(i).Seconds())
		fmt.Fprintf(&filterGraph, "[base][clip]overlay=%d:%d:eof_action=pass", 20+426*tile, 40+120*tile)
	}
	path := filepath.Join(t.TempDir(), "mosaic.mp4")
	args = append(args, "-filter_complex", filterGraph.String(), "-an", "-preset", "veryfast", path)
	testenv.RunFFmpeg(t, args...)
	return path, duration
}

// listInterleavedGRIDClips returns the test and impostor clips, ordered so that no clip follows one of the same person.
func listInterleavedGRIDClips(t *testing.T) []string {
	t.Helper()
	const stride = 10 // It is coprime to the number of clips, 23.
	dataDirectory := testenv.GetDataPath(t, "grid")
	sortedPaths := slices.Concat(
		globPaths(t, dataDirectory, "test", "*", "*"),
		globPaths(t, dataDirectory, gridImpostorDirectory, "*"),
	)
	paths := make([]string, len(sortedPaths))
	for i := range paths {
		paths[i] = sortedPaths[i*stride%len(sortedPaths)]
	}
	return paths
}

func TestAccuracyScanOnGRID(t *testing.T) {
	if testing.Short() { // Only the full run reports a meaningful speed.
		t.Parallel()
	}
	clipPaths := listInterleavedGRIDClips(t)
	videoPath, duration := writeMosaicVideo(t, clipPaths)
	p := newDefaultPipeline(t)
	model := getGRIDModel(t)
	testenv.RequireNoError(t, p.Warm(t.Context(), model))

	start := time.Now()
	appearances := scanInputs(t, p, model, videoPath)
	t.Logf("scan: %.1f times real time", duration.Seconds()/time.Since(start).Seconds())
	if len(appearances) != len(clipPaths) {
		t.Fatalf("%d tracks, expected one for each of %d clips", len(appearances), len(clipPaths))
	}

	var truePositives, wrongLabels, rejectedImpostors, falseRejections int
	var maxTimeError time.Duration
	for i, appearance := range appearances {
		startError := appearance.Start - getMosaicStartTime(i)
		endError := appearance.End - getMosaicStartTime(i) - gridClipDuration
		maxTimeError = max(maxTimeError, startError.Abs(), endError.Abs())
		expectedLabel := filepath.Base(filepath.Dir(clipPaths[i]))
		switch {
		case appearance.Label == expectedLabel:
			truePositives++
		case appearance.Label != "":
			wrongLabels++
		case expectedLabel == gridImpostorDirectory:
			rejectedImpostors++
		default:
			falseRejections++
		}
	}
	t.Logf("scan: %d true positives, %d wrong labels, %d rejected impostors, %d false rejections, times within %v",
		truePositives, wrongLabels, rejectedImpostors, falseRejections, maxTimeError)
	assertAtLeast(t, "true positives", truePositives, 13)
	if wrongLabels > 1 {
		t.Errorf("%d wrong labels, expected at most 1", wrongLabels)
	}
	if maxTimeError > 500*time.Millisecond {
		t.Errorf("maximum error of a start or end = %v, expected at most 500ms", maxTimeError)
	}
}
