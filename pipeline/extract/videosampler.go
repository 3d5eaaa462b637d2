package extract

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/internal/media"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/sampling"
)

// minSeekTolerance is the tolerance from which a key frame may replace the frame that was due.
const minSeekTolerance = time.Second

// videoSampler reads evenly spaced frames of one video, while it holds a CPU slot.
type videoSampler struct {
	job        *extractionJob
	slot       parallel.Slot
	path       string
	video      *media.Video
	detector   detect.Detector
	detections *frameDetections
	// readError ends the sampling. The frames before it are kept.
	readError error
}

func (s *setSampler) sampleVideo(ctx context.Context, path string) error {
	slot := s.job.cpuLimiter.Acquire()
	defer slot.Release()
	detector, release, err := s.job.detectors.acquireDetector(ctx, s.job.spec)
	if err != nil {
		return err
	}
	defer release()
	video, err := s.job.openVideo(ctx, path)
	if err != nil {
		s.skipped = append(s.skipped, err)
		return nil
	}
	defer video.Close()

	sampler := &videoSampler{
		job:        s.job,
		slot:       slot,
		path:       path,
		video:      video,
		detector:   detector,
		detections: s.addGroup(true),
	}
	err = s.increaseSampleRate(sampler.detections, video.GetFrameCount, func(sampleCount int) error {
		return sampler.runPass(ctx, sampleCount)
	})
	if sampler.readError != nil {
		s.skipped = append(s.skipped, sampler.readError)
	}
	return err
}

func (s *videoSampler) runPass(ctx context.Context, sampleCount int) error {
	frameCount := s.video.GetFrameCount()
	isSparse := sampleCount > 0 && sampleCount < frameCount
	stepCount := sampleCount
	switch {
	case sampleCount == 0:
		stepCount = math.MaxInt
	case !isSparse:
		stepCount = 2 * sampleCount // The header's frame count can be too low.
	}

	detector := detect.StartVideo(s.detector, detect.SubjectMode)
	var timestamp, tolerance time.Duration
	for step := 0; step < stepCount && s.readError == nil; step++ {
		if isSparse {
			timestamp, tolerance = s.locateSample(frameCount, sampleCount, step)
		}
		endDecode := s.job.startStage("decode")
		decoded, err := s.video.ReadFrame(ctx, timestamp, tolerance)
		endDecode()
		if err == io.EOF || ctx.Err() != nil { //nolint:errorlint // A wrapped EOF is a decoder error.
			break
		}
		if err == nil {
			timestamp = decoded.Time + 1
			err = s.processFrame(ctx, detector, decoded)
		}
		if isFatal(err) {
			return err
		}
		s.readError = err
	}
	return ctx.Err()
}

// locateSample returns the timestamp of one of sampleCount evenly spaced frames, and how much earlier it may be.
func (s *videoSampler) locateSample(frameCount, sampleCount, step int) (timestamp, tolerance time.Duration) {
	frameIndex := sampling.GetUniformIndex(frameCount, sampleCount, step)
	timestamp = s.video.ComputeDuration(float64(frameIndex) - 0.5)
	tolerance = s.video.ComputeDuration(float64(frameCount) / float64(2*sampleCount))
	if tolerance < minSeekTolerance {
		return timestamp, 0
	}
	return timestamp, tolerance
}

func (s *videoSampler) processFrame(ctx context.Context, detector detect.FrameDetector, decoded media.Frame) error {
	if s.detections.isSampled(int64(decoded.Time)) {
		return nil
	}
	detections, err := s.job.detectFrame(detector, decoded)
	if err != nil {
		return err
	}
	observations, err := s.job.cropDetections(decoded, s.path, detections)
	if err != nil {
		return err
	}
	if err := s.job.enqueueCrops(ctx, s.slot, observations); err != nil {
		return err
	}
	s.detections.addFrame(int64(decoded.Time), observations)
	return nil
}
