package extract_test

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline/extract"
)

const sampleInterval = 200 * time.Millisecond

// readTracks calls [extract.ReadTracks] with sampleInterval, on the extractor's videos of those names.
func readTracks(
	t *testing.T, extractor *fakeExtractor, options extract.TrackOptions, videoNames ...string,
) iter.Seq2[extract.TrackEvent, error] {
	var videos []extract.Set
	for _, name := range videoNames {
		videos = append(videos, extract.Set{Name: name, Files: []string{name}})
	}
	options.Interval = sampleInterval
	return extract.ReadTracks(t.Context(), extractor, newFaceSettings(0), videos, options)
}

// newFourWindowVideo returns a video of 40 s. Each of its windows has one track, from 2 s to 4 s after a multiple
// of 10 s.
func newFourWindowVideo() fakeVideo {
	video := fakeVideo{duration: 40 * time.Second}
	for _, startSeconds := range []float64{2, 12, 22, 32} {
		video.tracklets = append(video.tracklets, newTracklet(startSeconds, startSeconds+2, leftBox))
	}
	return video
}

func describeEvent(event extract.TrackEvent, err error) string {
	switch {
	case err != nil:
		return "error: " + err.Error()
	case event.Track != nil:
		return fmt.Sprintf("track %d at %v", event.Track.Index, event.Track.Start)
	case event.Err != nil:
		return "end: " + event.Err.Error()
	}
	return "end"
}

// assertEvents compares the events, as [describeEvent] formats them, with expected.
func assertEvents(t *testing.T, events iter.Seq2[extract.TrackEvent, error], expected ...string) {
	t.Helper()
	var actual []string
	for event, err := range events {
		actual = append(actual, describeEvent(event, err))
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("events = %q, expected %q", actual, expected)
	}
}

func TestReadTracksYieldsTracksWhenTheyEnd(t *testing.T) {
	extractor := &fakeExtractor{videos: map[string]fakeVideo{
		"nested": {
			duration: 8 * time.Second,
			tracklets: []fakeTracklet{
				newTracklet(0, 8, leftBox), newTracklet(1, 2, rightBox), newTracklet(5, 6, rightBox),
			},
		},
		"empty": {duration: time.Second},
		"short": {duration: time.Second, tracklets: []fakeTracklet{newTracklet(0, 1, leftBox)}},
	}}
	// Track 0 of the first video is still open when track 1 ends. The last two end with the video, the newest first.
	assertEvents(t, readTracks(t, extractor, extract.TrackOptions{}, "nested", "empty", "short"),
		"track 1 at 1s", "track 2 at 5s", "track 0 at 0s", "end",
		"end",
		"track 0 at 0s", "end",
	)
}

func TestReadTracksRequestsContiguousWindows(t *testing.T) {
	for _, duration := range []time.Duration{0, time.Second, 40 * time.Second, time.Hour + time.Millisecond} {
		extractor := &fakeExtractor{videos: map[string]fakeVideo{"video": {duration: duration}}}
		var lastTotal int
		options := extract.TrackOptions{Progress: func(_, total int) { lastTotal = total }}
		assertEvents(t, readTracks(t, extractor, options, "video"), "end")

		var previousEnd time.Duration
		for _, window := range extractor.windows {
			if window.Start != previousEnd || window.Start%sampleInterval != 0 || window.Interval != sampleInterval {
				t.Errorf("video of %v: window = %+v, expected a start at %v, on a multiple of its interval %v",
					duration, window, previousEnd, sampleInterval)
			}
			previousEnd = window.End
		}
		if previousEnd != math.MaxInt64 { // The duration in a header can be too low.
			t.Errorf("video of %v: the last window ends at %v, expected no limit", duration, previousEnd)
		}
		if lastTotal != len(extractor.windows) {
			t.Errorf("video of %v: progress total = %d, expected %d", duration, lastTotal, len(extractor.windows))
		}
	}
}

func TestReadTracksContinuesAfterFailedWindow(t *testing.T) {
	corrupt := newFourWindowVideo()
	corrupt.readErrors = map[time.Duration]error{
		12 * time.Second: errors.New("first read error"),
		22 * time.Second: errors.New("second read error"),
	}
	extractor := &fakeExtractor{videos: map[string]fakeVideo{"corrupt": corrupt, "intact": newFourWindowVideo()}}
	assertEvents(t, readTracks(t, extractor, extract.TrackOptions{}, "corrupt", "intact"),
		"track 0 at 2s", "track 1 at 32s", "end: first read error",
		"track 0 at 2s", "track 1 at 12s", "track 2 at 22s", "track 3 at 32s", "end",
	)
}

func TestReadTracksContinuesAfterUnreadableVideo(t *testing.T) {
	extractor := &fakeExtractor{videos: map[string]fakeVideo{
		"missing": {openError: errors.New("open error")},
		"short":   {duration: time.Second, tracklets: []fakeTracklet{newTracklet(0, 1, leftBox)}},
	}}
	assertEvents(t, readTracks(t, extractor, extract.TrackOptions{}, "missing", "short"),
		"end: open error", "track 0 at 0s", "end",
	)
}

func TestReadTracksRefusesImplausibleDuration(t *testing.T) {
	extractor := &fakeExtractor{videos: map[string]fakeVideo{"long.mp4": {duration: 31 * 24 * time.Hour}}}
	var errs []error
	for event, err := range readTracks(t, extractor, extract.TrackOptions{}, "long.mp4") {
		testenv.RequireNoError(t, err)
		errs = append(errs, event.Err)
	}
	testenv.AssertErrorContains(t, errors.Join(errs...), "long.mp4", "30 days")
	if len(extractor.windows) != 0 {
		t.Errorf("%d windows were read, expected none", len(extractor.windows))
	}
}

func TestReadTracksEndsAtExtractorError(t *testing.T) {
	failsInWindow := newFourWindowVideo()
	failsInWindow.readErrors = map[time.Duration]error{12 * time.Second: errExtractorFailure}
	extractor := &fakeExtractor{videos: map[string]fakeVideo{
		"fails in window":   failsInWindow,
		"fails when opened": {openError: errExtractorFailure},
		"intact":            newFourWindowVideo(),
	}}
	assertEvents(t, readTracks(t, extractor, extract.TrackOptions{}, "fails in window", "intact"),
		"track 0 at 2s", "error: extractor failure",
	)
	assertEvents(t, readTracks(t, extractor, extract.TrackOptions{}, "fails when opened", "intact"),
		"error: extractor failure",
	)
}

func TestReadTracksStopsExtractorAfterBreak(t *testing.T) {
	videoNames := slices.Repeat([]string{"video"}, 100) // More than one batch of videos.
	// The fifth event is the end of the first video.
	for eventCount, expectedWindowCount := range map[int]int{1: 1, 2: 2, 5: 4} {
		extractor := &fakeExtractor{videos: map[string]fakeVideo{"video": newFourWindowVideo()}}
		remainingCount := eventCount
		for _, err := range readTracks(t, extractor, extract.TrackOptions{}, videoNames...) {
			testenv.RequireNoError(t, err)
			remainingCount--
			if remainingCount == 0 {
				break
			}
		}
		if len(extractor.windows) != expectedWindowCount || extractor.activeCallCount != 0 {
			t.Errorf("after %d events, %d windows were read and %d calls are active, expected %d and 0",
				eventCount, len(extractor.windows), extractor.activeCallCount, expectedWindowCount)
		}
	}
}
