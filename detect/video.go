package detect

import "time"

// VideoMode selects which faces of a video must be found.
type VideoMode int

const (
	// SubjectMode needs the most prominent faces. A new face may be found a second late.
	SubjectMode VideoMode = iota
	// ExhaustiveMode needs every face, from its first frame. Timestamps must increase.
	ExhaustiveMode
)

// FrameDetector finds the faces in successive frames of one video. It is not safe for concurrent use.
type FrameDetector interface {
	// DetectFrame returns the detections of the frame shown at timestamp, largest first.
	DetectFrame(frame Image, timestamp time.Duration) ([]Detection, error)
}

// VideoDetector is a [Detector] that saves work by keeping state between the frames of a video.
type VideoDetector interface {
	Detector
	// StartVideo returns the state for one video. It uses the detector, which must stay open.
	StartVideo(mode VideoMode) FrameDetector
}

// StartVideo returns a [FrameDetector] for one video. Unless detector is a [VideoDetector], it runs
// [StandardSearch] on every frame.
func StartVideo(detector Detector, mode VideoMode) FrameDetector {
	if videoDetector, ok := detector.(VideoDetector); ok {
		return videoDetector.StartVideo(mode)
	}
	return statelessDetector{detector}
}

type statelessDetector struct{ detector Detector }

func (d statelessDetector) DetectFrame(frame Image, _ time.Duration) ([]Detection, error) {
	return FindFaces(d.detector, frame, StandardSearch)
}
