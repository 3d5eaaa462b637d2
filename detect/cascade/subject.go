package cascade

import (
	"image"
	"time"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/internal/geometry"
)

// subjectDetector implements [detect.SubjectMode]. It searches the whole frame when a face is lost, and every
// fullSearchInterval for new faces of at least half the size of the known ones.
type subjectDetector struct {
	detector       *Detector
	rois           []roi
	lastFullSearch time.Duration
	// fallbackBackoff counts down the faceless frames until small faces are searched for again.
	fallbackBackoff int
}

// DetectFrame implements [detect.FrameDetector].
func (s *subjectDetector) DetectFrame(frame detect.Image, timestamp time.Duration) ([]detect.Detection, error) {
	boxes, static := s.detector.redetectFaces(frame, timestamp, s.rois)
	switch {
	case len(boxes) == 0 || len(boxes) < len(s.rois):
		s.lastFullSearch = timestamp
		boxes = s.detector.addFaces(frame, coarseLevel, boxes)
	case (timestamp - s.lastFullSearch).Abs() >= fullSearchInterval:
		s.lastFullSearch = timestamp
		boxes = s.detectOtherFaces(frame, boxes)
	}
	if len(boxes) == 0 {
		boxes = s.detectSmallFaces(frame)
	}

	detections, rois := static.buildDetections(frame, timestamp, boxes)
	s.rois = rois
	return detections, nil
}

// detectOtherFaces adds faces at least half as wide as the last, and smallest, of known. Most of a search's cost
// is in the sizes below that.
func (s *subjectDetector) detectOtherFaces(frame detect.Image, known []image.Rectangle) []image.Rectangle {
	level := coarseLevel
	shortSide := geometry.GetShortSide(frame.Bounds())
	scaledWidth := known[len(known)-1].Dx() * min(level.shortSidePixels, shortSide) / shortSide
	level.minFacePixels = max(level.minFacePixels, scaledWidth/2)
	return s.detector.addFaces(frame, level, known)
}

func (s *subjectDetector) detectSmallFaces(frame detect.Image) []image.Rectangle {
	if s.fallbackBackoff > 0 {
		s.fallbackBackoff--
		return nil
	}
	boxes := s.detector.detectSmallFaces(frame)
	if len(boxes) == 0 {
		s.fallbackBackoff = detect.FallbackBackoff
	}
	return boxes
}
