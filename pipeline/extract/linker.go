package extract

import (
	"image"
	"slices"
	"time"

	"github.com/setspan/setspan/detect/track"
	"github.com/setspan/setspan/internal/sampling"
)

const (
	// maxTrackGap is how long a face may go undetected within one track.
	maxTrackGap = time.Second
	// maxTrackFrames bounds the embedded frames that a track keeps.
	maxTrackFrames = 32
)

// Track is one face, or for whole images one shot, followed through a video.
type Track struct {
	// Index counts the tracks of a video from 0, in order of their starts.
	Index int
	Start time.Duration
	End   time.Duration
	// FirstBox is the detection at Start.
	FirstBox image.Rectangle
	// DetectionCount is the number of sampled frames that showed the face.
	DetectionCount int
	// Frames is an evenly spaced sample of up to 32 embedded frames, and Features has a row for each.
	Frames   []Frame
	Features [][]float32
}

// IdentityMatcher decides whether two tracklets, given as rows of features, can show one person.
type IdentityMatcher interface {
	// IdentifyTracklet returns a label, or "" for none. Two labeled tracklets match if their labels are equal.
	IdentifyTracklet(features [][]float32) string
	// AreSimilar decides where a label is missing.
	AreSimilar(a, b [][]float32) bool
}

// trackletLinker links the tracklets of one video into tracks.
type trackletLinker struct {
	options TrackOptions
	tracker *track.Tracker[time.Duration, trackState]
}

type trackState struct {
	track *Track
	// The track keeps every stride-th of its embeddedCount frames.
	embeddedCount int
	stride        int
	// lastFeatures are those of the last tracklet, and label that of the last tracklet that had one.
	lastFeatures [][]float32
	label        string
}

type embeddedTracklet struct {
	Tracklet
	frames   []Frame
	features [][]float32
	label    string
}

func newTrackletLinker(options TrackOptions) *trackletLinker {
	settings := track.Settings[time.Duration]{MaxAge: maxTrackGap}
	return &trackletLinker{options: options, tracker: track.NewTracker[time.Duration, trackState](settings)}
}

// addWindow links the tracklets of a window that ends at end, and returns the tracks that are then finished.
func (l *trackletLinker) addWindow(window Extracted, end time.Duration) []*Track {
	var finished []*Track
	for remaining := l.listTracklets(window); len(remaining) > 0; {
		start := remaining[0].Start
		count := 1
		for count < len(remaining) && remaining[count].Start == start {
			count++
		}
		finished = append(finished, l.finishTracks(start)...)
		l.linkTracklets(remaining[:count])
		remaining = remaining[count:]
	}
	return append(finished, l.finishTracks(end)...)
}

func (l *trackletLinker) listTracklets(window Extracted) []embeddedTracklet {
	tracklets := make([]embeddedTracklet, len(window.Window.Tracklets))
	for i, frame := range window.Frames {
		tracklet := &tracklets[frame.Track]
		tracklet.frames = append(tracklet.frames, frame)
		tracklet.features = append(tracklet.features, window.Features[i])
	}
	for i := range tracklets {
		tracklets[i].Tracklet = window.Window.Tracklets[i]
		if l.options.Matcher != nil && tracklets[i].features != nil {
			tracklets[i].label = l.options.Matcher.IdentifyTracklet(tracklets[i].features)
		}
	}
	return slices.DeleteFunc(tracklets, func(tracklet embeddedTracklet) bool { return tracklet.features == nil })
}

// linkTracklets assigns tracklets that start at the same time.
func (l *trackletLinker) linkTracklets(tracklets []embeddedTracklet) {
	start := tracklets[0].Start
	boxes := make([]image.Rectangle, len(tracklets))
	for i, tracklet := range tracklets {
		boxes[i] = tracklet.FirstBox
	}
	canContinue := func(candidate *track.Track[time.Duration, trackState], i int) bool {
		hasEnded := candidate.LastSeen <= start+l.options.Interval/2
		return hasEnded && l.isSamePerson(candidate.Data, tracklets[i])
	}

	for i, assigned := range l.tracker.Update(start, boxes, canContinue) {
		tracklet := tracklets[i]
		if assigned.Data.track == nil {
			created := &Track{Index: assigned.ID, Start: start, FirstBox: tracklet.FirstBox}
			assigned.Data = trackState{track: created, stride: 1}
		}
		assigned.Data.addTracklet(tracklet)
		assigned.Box = tracklet.LastBox
		assigned.LastSeen = tracklet.End
	}
}

func (l *trackletLinker) isSamePerson(state trackState, tracklet embeddedTracklet) bool {
	switch {
	case l.options.Matcher == nil:
		return true
	case tracklet.label != "" && state.label != "":
		return tracklet.label == state.label
	}
	return l.options.Matcher.AreSimilar(tracklet.features, state.lastFeatures)
}

// finishTracks returns the tracks that no tracklet from now on can continue.
func (l *trackletLinker) finishTracks(now time.Duration) []*Track {
	var finished []*Track
	for _, expired := range l.tracker.ExpireTracks(now) {
		finished = append(finished, expired.Data.track)
	}
	return finished
}

func (s *trackState) addTracklet(tracklet embeddedTracklet) {
	s.track.End = tracklet.End
	s.track.DetectionCount += tracklet.DetectionCount
	s.lastFeatures = tracklet.features
	if tracklet.label != "" {
		s.label = tracklet.label
	}
	for i, frame := range tracklet.frames {
		if s.embeddedCount%s.stride == 0 {
			s.track.Frames = append(s.track.Frames, frame)
			// A row that was not copied would keep its whole window in memory.
			s.track.Features = append(s.track.Features, slices.Clone(tracklet.features[i]))
		}
		s.embeddedCount++
		if len(s.track.Frames) > maxTrackFrames {
			s.track.Frames = sampling.SampleUniformly(s.track.Frames, maxTrackFrames/2)
			s.track.Features = sampling.SampleUniformly(s.track.Features, maxTrackFrames/2)
			s.stride *= 2
		}
	}
}
