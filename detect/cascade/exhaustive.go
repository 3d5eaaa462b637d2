package cascade

import (
	"image"
	"time"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/internal/geometry"
)

const (
	// maxROIAge is how long a lost face is still searched for at its last position.
	maxROIAge = time.Second
	// supersedeIoU is the overlap above which a detection replaces an older ROI.
	supersedeIoU = 0.25
	// The minimum time between two searches for small faces, after a cut and after gradual change.
	fineSearchIntervalAfterCut = 500 * time.Millisecond
	fineSearchInterval         = 3 * time.Second
)

// exhaustiveDetector implements [detect.ExhaustiveMode] for faces down to a twentieth of the shorter side. It
// searches the whole frame whenever the background changes, so a new face is found in its first frame.
type exhaustiveDetector struct {
	detector *Detector
	rois     []roi

	previousScene        scene
	previousChangedCells int
	coarseSearchScene    scene
	fineSearchScene      scene
	// hasPendingCut is set from a cut until the next search for small faces.
	hasPendingCut bool
}

// DetectFrame implements [detect.FrameDetector].
func (e *exhaustiveDetector) DetectFrame(frame detect.Image, timestamp time.Duration) ([]detect.Detection, error) {
	boxes, static := e.detector.redetectFaces(frame, timestamp, e.rois)
	boxes = e.addNewFaces(frame, timestamp, boxes)

	detections, rois := static.buildDetections(frame, timestamp, boxes)
	for _, previous := range e.rois {
		if timestamp-previous.detectedAt <= maxROIAge && !overlapsAny(previous.box, boxes, supersedeIoU) {
			rois = append(rois, previous)
		}
	}
	e.rois = rois
	return detections, nil
}

func (e *exhaustiveDetector) addNewFaces(
	frame detect.Image, timestamp time.Duration, boxes []image.Rectangle,
) []image.Rectangle {
	current := newScene(frame, timestamp)
	changedCells := current.countChangedCells(e.previousScene, boxes)
	if changedCells > 3*e.previousChangedCells+minChangedCells {
		e.hasPendingCut = true
	}
	e.previousScene = current
	e.previousChangedCells = changedCells

	isCoarseSearchDue := timestamp-e.coarseSearchScene.timestamp >= fullSearchInterval
	if isCoarseSearchDue || current.hasChangedSince(e.coarseSearchScene, boxes) {
		e.coarseSearchScene = current
		boxes = e.detector.addFaces(frame, coarseLevel, boxes)
	}
	if e.isFineSearchDue(current) && current.hasChangedSince(e.fineSearchScene, boxes) {
		e.fineSearchScene = current
		e.hasPendingCut = false
		boxes = e.detector.addFaces(frame, fineLevels[0], boxes)
	}
	return boxes
}

func (e *exhaustiveDetector) isFineSearchDue(current scene) bool {
	if geometry.GetShortSide(current.bounds) <= coarseLevel.shortSidePixels {
		return false
	}
	elapsed := current.timestamp - e.fineSearchScene.timestamp
	isFirstSearch := e.fineSearchScene.levels == nil
	return isFirstSearch || elapsed >= fineSearchInterval || e.hasPendingCut && elapsed >= fineSearchIntervalAfterCut
}
