package media

import (
	"context"
	"time"

	"github.com/setspan/setspan/internal/media/mediakind"
)

// FrameSource yields frames by timestamp. A consumer that asks for increasing timestamps does not depend on
// seeking or on a known length. It is not safe for concurrent use.
type FrameSource interface {
	// ReadFrame returns the first frame shown at or after timestamp, or io.EOF. It may return a frame up to
	// tolerance earlier if that is cheaper. The frame is valid until the next call.
	ReadFrame(ctx context.Context, timestamp, tolerance time.Duration) (Frame, error)
	// ComputeDuration returns how long frameCount frames last at the mean frame rate.
	ComputeDuration(frameCount float64) time.Duration
	// Close frees the decoder.
	Close()
}

// OpenFrameSource opens a video, or an image as a source that shows it at every timestamp. minImageSide is
// as for [ReadImage].
func OpenFrameSource(ctx context.Context, path string, minImageSide int) (FrameSource, error) {
	if mediakind.DetectKind(path) != mediakind.Image {
		video, err := OpenVideo(ctx, path, 1)
		if err != nil {
			return nil, err
		}
		return video, nil
	}
	frame, err := ReadImage(path, minImageSide)
	if err != nil {
		return nil, err
	}
	return stillSource{frame}, nil
}

type stillSource struct{ frame Frame }

func (s stillSource) ReadFrame(context.Context, time.Duration, time.Duration) (Frame, error) {
	return s.frame, nil
}

func (stillSource) ComputeDuration(float64) time.Duration { return 0 }

func (s stillSource) Close() { s.frame.Close() }
