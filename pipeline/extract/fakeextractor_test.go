package extract_test

import (
	"context"
	"errors"
	"image"
	"iter"
	"strconv"
	"time"

	"github.com/setspan/setspan/pipeline/extract"
)

// fakeTracklet is a face that is detected at every sampleInterval, and embedded at every full second after its start.
type fakeTracklet struct {
	start time.Duration
	end   time.Duration
	box   image.Rectangle
	// motion is the displacement of the box from start to end.
	motion image.Point
	// personID is the first feature of each embedded frame. The second is the frame's time in seconds.
	personID int
}

type fakeVideo struct {
	duration time.Duration
	// tracklets are ordered by start. A window returns those that start in it.
	tracklets []fakeTracklet
	// openError is the result of measuring the duration.
	openError error
	// readErrors maps a time to the result of the window that contains it.
	readErrors map[time.Duration]error
}

// errExtractorFailure ends the sequence of a [fakeExtractor], if it is one of a video's errors.
var errExtractorFailure = errors.New("extractor failure")

// fakeExtractor implements [extract.Extractor] for windows of videos, which it finds by the name of the set.
type fakeExtractor struct {
	videos map[string]fakeVideo
	// windows lists the windows that were read.
	windows []extract.Window
	// activeCallCount counts the sequences that have started and not returned.
	activeCallCount int
}

func (f *fakeExtractor) Extract(
	_ context.Context, _ extract.Extraction, sets []extract.Set,
) iter.Seq2[extract.Extracted, error] {
	return func(yield func(extract.Extracted, error) bool) {
		f.activeCallCount++
		defer func() { f.activeCallCount-- }()
		for _, set := range sets {
			result := f.extractWindow(f.videos[set.Name], *set.Window)
			if errors.Is(result.Err, errExtractorFailure) {
				yield(extract.Extracted{}, result.Err)
				return
			}
			if !yield(result, nil) {
				return
			}
		}
	}
}

func (f *fakeExtractor) extractWindow(video fakeVideo, window extract.Window) extract.Extracted {
	if video.openError != nil {
		return extract.Extracted{Err: video.openError}
	}
	if window.Interval == 0 {
		return extract.Extracted{Window: &extract.WindowResult{Duration: video.duration}}
	}

	f.windows = append(f.windows, window)
	for errorTime, err := range video.readErrors {
		if window.Start <= errorTime && errorTime < window.End {
			return extract.Extracted{Err: err}
		}
	}
	result := extract.Extracted{Window: &extract.WindowResult{}}
	for _, tracklet := range video.tracklets {
		if window.Start <= tracklet.start && tracklet.start < window.End {
			appendTracklet(&result, tracklet)
		}
	}
	return result
}

func appendTracklet(result *extract.Extracted, tracklet fakeTracklet) {
	trackletIndex := len(result.Window.Tracklets)
	result.Window.Tracklets = append(result.Window.Tracklets, extract.Tracklet{
		Start:          tracklet.start,
		End:            tracklet.end,
		FirstBox:       tracklet.box,
		LastBox:        tracklet.box.Add(tracklet.motion),
		DetectionCount: int((tracklet.end - tracklet.start) / sampleInterval),
	})
	for frameTime := tracklet.start; frameTime < tracklet.end; frameTime += time.Second {
		result.Frames = append(result.Frames, extract.Frame{Time: frameTime, Box: tracklet.box, Track: trackletIndex})
		result.Features = append(result.Features, []float32{float32(tracklet.personID), float32(frameTime.Seconds())})
	}
}

// fakeMatcher implements [extract.IdentityMatcher] for the features of [fakeTracklet].
type fakeMatcher struct {
	// areSimilar is the answer for every pair of tracklets.
	areSimilar bool
}

// unknownPerson is the personID to which [fakeMatcher] gives no label.
const unknownPerson = 0

func (fakeMatcher) IdentifyTracklet(features [][]float32) string {
	personID := int(features[0][0])
	if personID == unknownPerson {
		return ""
	}
	return strconv.Itoa(personID)
}

func (m fakeMatcher) AreSimilar(_, _ [][]float32) bool { return m.areSimilar }
