package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/detect/track"
	"github.com/setspan/setspan/internal/media"
	"github.com/setspan/setspan/internal/parallel"
)

const (
	// maxTrackletDuration lets the features reveal a gradual change of person, as in a dissolve.
	maxTrackletDuration = 3 * time.Second
	// embedInterval spaces the faces of a tracklet that are embedded, which is most of a scan's cost.
	embedInterval = 750 * time.Millisecond
)

// trackletBuilder turns the frames of one window into tracklets, while it holds a CPU slot.
type trackletBuilder struct {
	job       *extractionJob
	slot      parallel.Slot
	path      string
	window    Window
	detector  detect.FrameDetector
	segmenter *track.Segmenter

	tracklets    []Tracklet
	observations []faceObservation
	// active holds, by track ID, the tracklets that the last frame showed.
	active map[int]activeTracklet
}

type activeTracklet struct {
	index          int
	lastEmbeddedAt time.Duration
}

func (j *extractionJob) startWindow(ctx context.Context, set Set) pendingResult {
	if len(set.Files) != 1 {
		err := fmt.Errorf("%s: a window needs one video, but the set has %d files", set.Name, len(set.Files))
		return newCompletedResult(Extracted{}, err)
	}
	slot := j.cpuLimiter.Acquire()
	defer slot.Release()
	if set.Window.Interval <= 0 {
		return newCompletedResult(j.measureVideo(ctx, set.Files[0]), ctx.Err())
	}

	detector, release, err := j.detectors.acquireDetector(ctx, j.spec)
	if err != nil {
		return newCompletedResult(Extracted{}, err)
	}
	defer release()
	builder := &trackletBuilder{
		job:       j,
		slot:      slot,
		path:      set.Files[0],
		window:    *set.Window,
		detector:  detect.StartVideo(detector, detect.ExhaustiveMode),
		segmenter: track.NewSegmenter(),
	}
	err = builder.readVideo(ctx)
	switch {
	case isFatal(err):
		return newCompletedResult(Extracted{}, err)
	case err != nil || ctx.Err() != nil:
		return newCompletedResult(Extracted{Err: err}, ctx.Err())
	}
	return func() (Extracted, error) {
		result, err := waitForFeatures(builder.observations)
		result.Window = &WindowResult{Tracklets: builder.tracklets}
		return result, err
	}
}

func (j *extractionJob) measureVideo(ctx context.Context, path string) Extracted {
	video, err := j.openVideo(ctx, path)
	if err != nil {
		return Extracted{Err: err}
	}
	defer video.Close()
	isSequential, err := video.MeasureLength(ctx)
	if err != nil {
		return Extracted{Err: err}
	}
	duration := video.ComputeDuration(float64(video.GetFrameCount()))
	return Extracted{Window: &WindowResult{Duration: duration, IsSequential: isSequential}}
}

func (b *trackletBuilder) readVideo(ctx context.Context) error {
	video := b.job.decoders.takeDecoder(b.path, b.window.Start)
	if video == nil {
		opened, err := b.job.openVideo(ctx, b.path)
		if err != nil {
			return err
		}
		video = opened
	}
	if b.window.IsSequential {
		video.DisableSeeking()
	}
	if err := b.readFrames(ctx, video); err != nil {
		video.Close()
		return err
	}
	b.job.decoders.putDecoder(b.path, b.window.End, video)
	return nil
}

// readFrames samples the middle of each interval, and takes its detections to last until the next sample.
func (b *trackletBuilder) readFrames(ctx context.Context, source media.FrameSource) error {
	interval := b.window.Interval
	halfFrame := source.ComputeDuration(0.5)
	for start := b.window.Start; start < b.window.End; start += interval {
		endDecode := b.job.startStage("decode")
		decoded, err := source.ReadFrame(ctx, start+max(0, interval/2-halfFrame), 0)
		endDecode()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}

		// At a low frame rate, an interval may have no frame of its own, and still shows the previous one.
		start = max(start, decoded.Time-decoded.Time%interval)
		for _, tracklet := range b.active {
			b.tracklets[tracklet.index].End = min(start, b.window.End)
		}
		if start >= b.window.End {
			return nil
		}
		end := min(start+max(interval, 2*halfFrame), b.window.End)
		if err := b.processFrame(ctx, decoded, start, end); err != nil {
			return err
		}
	}
	return nil
}

// processFrame adds the detections of a frame that stands for the time from start to end.
func (b *trackletBuilder) processFrame(ctx context.Context, decoded media.Frame, start, end time.Duration) error {
	detections, err := b.job.detectFrame(b.detector, decoded)
	if err != nil {
		return err
	}
	endTrack := b.job.startStage("track")
	trackIDs := b.segmenter.AssignTrackIDs(decoded, detections)
	endTrack()

	stillActive := map[int]activeTracklet{}
	for i, detection := range detections {
		current, exists := b.active[trackIDs[i]]
		if !exists || start-b.tracklets[current.index].Start >= maxTrackletDuration {
			current = activeTracklet{index: len(b.tracklets), lastEmbeddedAt: start - embedInterval}
			b.tracklets = append(b.tracklets, Tracklet{Start: start, FirstBox: detection.Box})
		}
		if start-current.lastEmbeddedAt >= embedInterval {
			if err := b.embedDetection(ctx, decoded, detection, current.index); err != nil {
				return err
			}
			current.lastEmbeddedAt = start
		}
		tracklet := &b.tracklets[current.index]
		tracklet.End = end
		tracklet.LastBox = detection.Box
		tracklet.DetectionCount++
		stillActive[trackIDs[i]] = current
	}
	b.active = stillActive
	return nil
}

func (b *trackletBuilder) embedDetection(
	ctx context.Context, decoded media.Frame, detection detect.Detection, trackletIndex int,
) error {
	observations, err := b.job.cropDetections(decoded, b.path, []detect.Detection{detection})
	if err != nil {
		return err
	}
	if err := b.job.enqueueCrops(ctx, b.slot, observations); err != nil {
		return err
	}
	observations[0].frame.Track = trackletIndex
	b.observations = append(b.observations, observations[0])
	return nil
}
