package extract_test

import (
	"image"
	"slices"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline/extract"
)

// These boxes do not overlap.
var (
	leftBox  = newSquare(0, 0, 100)
	rightBox = newSquare(300, 0, 100)
)

// timeSpan is the start and the end of a track.
type timeSpan struct {
	start time.Duration
	end   time.Duration
}

func newSpan(startSeconds, endSeconds float64) timeSpan {
	convertSeconds := func(seconds float64) time.Duration {
		return time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
	}
	return timeSpan{start: convertSeconds(startSeconds), end: convertSeconds(endSeconds)}
}

func newTracklet(startSeconds, endSeconds float64, box image.Rectangle) fakeTracklet {
	span := newSpan(startSeconds, endSeconds)
	return fakeTracklet{start: span.start, end: span.end, box: box}
}

// linkTracklets returns the tracks of one video, ordered by [extract.Track.Index].
func linkTracklets(t *testing.T, matcher extract.IdentityMatcher, tracklets ...fakeTracklet) []*extract.Track {
	t.Helper()
	video := fakeVideo{duration: tracklets[len(tracklets)-1].end, tracklets: tracklets}
	extractor := &fakeExtractor{videos: map[string]fakeVideo{"video": video}}
	var tracks []*extract.Track
	for event, err := range readTracks(t, extractor, extract.TrackOptions{Matcher: matcher}, "video") {
		testenv.RequireNoError(t, err)
		testenv.RequireNoError(t, event.Err)
		if event.Track != nil {
			tracks = append(tracks, event.Track)
		}
	}
	slices.SortFunc(tracks, func(a, b *extract.Track) int { return a.Index - b.Index })
	return tracks
}

func assertTrackSpans(t *testing.T, tracks []*extract.Track, expected []timeSpan) {
	t.Helper()
	var actual []timeSpan
	for i, track := range tracks {
		actual = append(actual, timeSpan{start: track.Start, end: track.End})
		if track.Index != i {
			t.Errorf("Track.Index = %d, expected %d", track.Index, i)
		}
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("track spans in nanoseconds = %v, expected %v", actual, expected)
	}
}

func TestLinkerUsesTimeAndPosition(t *testing.T) {
	movingRight := newTracklet(0, 2, leftBox)
	movingRight.motion = rightBox.Min.Sub(leftBox.Min)
	for _, testCase := range []struct {
		name      string
		tracklets []fakeTracklet
		expected  []timeSpan
	}{
		{
			name:      "a gap of one second is bridged",
			tracklets: []fakeTracklet{newTracklet(0, 2, leftBox), newTracklet(3, 4, leftBox)},
			expected:  []timeSpan{newSpan(0, 4)},
		},
		{
			name:      "a longer gap ends the track",
			tracklets: []fakeTracklet{newTracklet(0, 2, leftBox), newTracklet(3.2, 4, leftBox)},
			expected:  []timeSpan{newSpan(0, 2), newSpan(3.2, 4)},
		},
		{
			name:      "a gap is bridged across windows",
			tracklets: []fakeTracklet{newTracklet(8, 10, leftBox), newTracklet(10.6, 20, leftBox)},
			expected:  []timeSpan{newSpan(8, 20)},
		},
		{
			name:      "another position starts a track",
			tracklets: []fakeTracklet{newTracklet(0, 2, leftBox), newTracklet(2, 4, rightBox)},
			expected:  []timeSpan{newSpan(0, 2), newSpan(2, 4)},
		},
		{
			name:      "the last box of a tracklet is matched",
			tracklets: []fakeTracklet{movingRight, newTracklet(2, 4, rightBox)},
			expected:  []timeSpan{newSpan(0, 4)},
		},
		{
			name:      "tracklets that overlap in time are not linked",
			tracklets: []fakeTracklet{newTracklet(0, 2, leftBox), newTracklet(1, 3, leftBox)},
			expected:  []timeSpan{newSpan(0, 2), newSpan(1, 3)},
		},
		{
			name: "simultaneous tracklets continue separate tracks",
			tracklets: []fakeTracklet{
				newTracklet(0, 2, leftBox), newTracklet(0, 2, rightBox),
				newTracklet(2, 3, rightBox), newTracklet(2, 5, leftBox),
			},
			expected: []timeSpan{newSpan(0, 5), newSpan(0, 3)},
		},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			assertTrackSpans(t, linkTracklets(t, nil, testCase.tracklets...), testCase.expected)
		})
	}
}

// Tracklet i lasts from 2i to 2i + 2 seconds, and all have the same box.
func TestLinkerUsesLabelsBeforeSimilarity(t *testing.T) {
	for _, testCase := range []struct {
		name       string
		personIDs  []int
		areSimilar bool
		expected   []timeSpan
	}{
		{"equal labels", []int{1, 1}, false, []timeSpan{newSpan(0, 4)}},
		{"conflicting labels", []int{1, 2}, true, []timeSpan{newSpan(0, 2), newSpan(2, 4)}},
		{"unlabeled and similar", []int{1, unknownPerson}, true, []timeSpan{newSpan(0, 4)}},
		{"unlabeled and dissimilar", []int{unknownPerson, 1}, false, []timeSpan{newSpan(0, 2), newSpan(2, 4)}},
		{"conflict after unlabeled", []int{1, unknownPerson, 2}, true, []timeSpan{newSpan(0, 4), newSpan(4, 6)}},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			var tracklets []fakeTracklet
			for i, personID := range testCase.personIDs {
				tracklet := newTracklet(float64(2*i), float64(2*i+2), leftBox)
				tracklet.personID = personID
				tracklets = append(tracklets, tracklet)
			}
			tracks := linkTracklets(t, fakeMatcher{areSimilar: testCase.areSimilar}, tracklets...)
			assertTrackSpans(t, tracks, testCase.expected)
		})
	}
}

func TestTrackKeepsBoundedUniformSampleOfFrames(t *testing.T) {
	const maxSampleSize = 32
	for _, frameCount := range []int{1, maxSampleSize, maxSampleSize + 1, 100, 1000} {
		var tracklets []fakeTracklet
		for i := range frameCount { // Each has one embedded frame, and its box moves by one pixel.
			tracklets = append(tracklets, newTracklet(float64(i), float64(i+1), leftBox.Add(image.Pt(i, 0))))
		}
		tracks := linkTracklets(t, nil, tracklets...)
		assertTrackSpans(t, tracks, []timeSpan{newSpan(0, float64(frameCount))})

		track := tracks[0]
		expectedDetectionCount := frameCount * int(time.Second/sampleInterval)
		if track.DetectionCount != expectedDetectionCount || track.FirstBox != leftBox {
			t.Errorf("DetectionCount = %d and FirstBox = %v, expected %d and %v",
				track.DetectionCount, track.FirstBox, expectedDetectionCount, leftBox)
		}
		minSize := frameCount
		if frameCount > maxSampleSize {
			minSize = maxSampleSize / 2
		}
		sampleSize := len(track.Frames)
		if sampleSize < minSize || sampleSize > maxSampleSize || len(track.Features) != sampleSize {
			t.Fatalf("the sample of %d frames has %d frames and %d rows, expected equal counts in [%d, %d]",
				frameCount, sampleSize, len(track.Features), minSize, maxSampleSize)
		}
		assertUniformSample(t, track)
	}
}

// assertUniformSample checks that the frames are in order, match their rows, and leave no gap of more than twice the
// mean spacing, at either end of the track too.
func assertUniformSample(t *testing.T, track *extract.Track) {
	t.Helper()
	times := []time.Duration{track.Start}
	for i, frame := range track.Frames {
		times = append(times, frame.Time)
		if rowSeconds := float64(track.Features[i][1]); rowSeconds != frame.Time.Seconds() {
			t.Errorf("row %d belongs to the frame at %v s, expected %v", i, rowSeconds, frame.Time)
		}
	}
	times = append(times, track.End)

	maxGap := 2 * (track.End - track.Start) / time.Duration(len(track.Frames))
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap < 0 || gap > maxGap {
			t.Fatalf("times %v have a gap of %v, expected 0 to %v", times, gap, maxGap)
		}
	}
}
