package cascade

import (
	"image"
	"time"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/detect/internal/appearance"
)

const (
	// fullSearchInterval is the maximum time between two searches of the whole frame.
	fullSearchInterval = time.Second
	// A box is reused, for up to maxReuseDuration, while its thumbnail is within maxStaticDistance of the one that
	// the cascade confirmed. That allows a shift of about 2% of its width, which is the cascade's own jitter.
	maxStaticDistance = 0.02
	maxReuseDuration  = 300 * time.Millisecond
)

// roi is a face that the next frame is searched around.
type roi struct {
	box image.Rectangle
	// confirmedAt and thumbnail are from the last frame in which the cascade measured box.
	confirmedAt time.Duration
	thumbnail   appearance.Descriptor
	// detectedAt is the last frame in which box was measured or reused.
	detectedAt time.Duration
}

// staticROIs holds, by box, the faces that have not moved since the cascade confirmed them.
type staticROIs map[image.Rectangle]roi

// redetectFaces returns the current boxes of the faces in rois, largest first. It runs the cascade only
// around those that moved.
func (d *Detector) redetectFaces(
	frame detect.Image, timestamp time.Duration, rois []roi,
) ([]image.Rectangle, staticROIs) {
	var boxes, moved []image.Rectangle
	static := staticROIs{}
	for _, face := range rois {
		if face.isStatic(frame, timestamp) {
			boxes = append(boxes, face.box)
			static[face.box] = face
		} else {
			moved = append(moved, face.box)
		}
	}
	return suppressOverlaps(append(boxes, d.confirmBoxes(frame, moved)...)), static
}

func (r roi) isStatic(frame detect.Image, timestamp time.Duration) bool {
	if (timestamp - r.confirmedAt).Abs() >= maxReuseDuration {
		return false
	}
	return r.thumbnail.ComputeDistance(appearance.DescribeRegion(frame, r.box)) < maxStaticDistance
}

// buildDetections returns the detection of each box, and its ROI for the next frame.
func (s staticROIs) buildDetections(
	frame detect.Image, timestamp time.Duration, boxes []image.Rectangle,
) ([]detect.Detection, []roi) {
	var detections []detect.Detection
	var rois []roi
	for _, box := range boxes {
		face, isReused := s[box]
		if !isReused {
			face = roi{box: box, confirmedAt: timestamp, thumbnail: appearance.DescribeRegion(frame, box)}
		}
		face.detectedAt = timestamp
		rois = append(rois, face)
		detections = append(detections, detect.Detection{Box: box, Score: 1, IsReused: isReused})
	}
	return detections, rois
}
