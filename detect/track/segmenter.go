package track

import (
	"image"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/detect/internal/appearance"
	"github.com/setspan/setspan/internal/geometry"
)

// minCutDistance is the distance between successive head thumbnails from which they may show different people.
const minCutDistance = 0.03

// Segmenter runs a [Tracker] on successive video frames, and ends a track as soon as its face is missed or its
// pixels change abruptly. Each track therefore shows one person, or for whole images one shot.
type Segmenter struct {
	tracker    *Tracker[int, appearance.Descriptor]
	frameIndex int
}

// NewSegmenter starts on a video.
func NewSegmenter() *Segmenter {
	return &Segmenter{tracker: NewTracker[int, appearance.Descriptor](Settings[int]{MaxAge: 1})}
}

// AssignTrackIDs returns the track ID of each detection of the next frame.
func (s *Segmenter) AssignTrackIDs(frame detect.Image, detections []detect.Detection) []int {
	boxes := make([]image.Rectangle, len(detections))
	thumbnails := make([]appearance.Descriptor, len(detections))
	for i, detection := range detections {
		boxes[i] = detection.Box
		thumbnails[i] = describeHead(frame, detection.Box)
	}
	isContinuous := func(candidate *Track[int, appearance.Descriptor], boxIndex int) bool {
		// The second comparison is at the old box, where the detector's jitter has no effect.
		return candidate.Data.ComputeDistance(thumbnails[boxIndex]) < minCutDistance ||
			candidate.Data.ComputeDistance(describeHead(frame, candidate.Box)) < minCutDistance
	}

	s.frameIndex++
	trackIDs := make([]int, len(detections))
	for i, assigned := range s.tracker.Update(s.frameIndex, boxes, isContinuous) {
		assigned.Data = thumbnails[i]
		trackIDs[i] = assigned.ID
	}
	return trackIDs
}

func describeHead(frame detect.Image, face image.Rectangle) appearance.Descriptor {
	return appearance.DescribeRegion(frame, geometry.ExpandToHead(face))
}
