package extract

import (
	"context"
	"errors"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/internal/media"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/pipeline/internal/inference"
)

// extractionJob holds what the sets of one call share.
type extractionJob struct {
	spec       FeatureSpec
	sampling   samplingOptions
	networkKey inference.NetworkKey

	cpuLimiter parallel.Semaphore
	startStage func(name string) (end func())
	detectors  detectorPools
	// decoders is needed only for windows.
	decoders *decoderPool
	// getBatcher is nil if crops are to be kept instead of embedded.
	getBatcher    func() (*inference.Batcher, error)
	coresPerVideo int
}

// faceObservation is one detection on its way to the backbone. It holds its crop until it has a request.
type faceObservation struct {
	frame    Frame
	isReused bool
	crop     unresizedCrop
	request  *inference.Request
}

// fatalError marks an error that is not the fault of the set, and so ends the call.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func isFatal(err error) bool {
	_, ok := errors.AsType[fatalError](err)
	return ok
}

func (l *Local) newJob(settings Extraction) *extractionJob {
	return &extractionJob{
		spec:          settings.GetFeatureSpec(),
		sampling:      settings.getSamplingOptions(),
		networkKey:    settings.getNetwork().GetKey(),
		cpuLimiter:    l.cpuLimiter,
		startStage:    l.options.StartStage,
		detectors:     l.detectors,
		coresPerVideo: 1,
	}
}

// startSet decodes a set and enqueues its crops.
func (j *extractionJob) startSet(ctx context.Context, set Set) pendingResult {
	switch {
	case set.Window != nil:
		return j.startWindow(ctx, set)
	case len(set.Frames) > 0:
		return j.startFrames(ctx, set.Frames)
	}
	sampler := &setSampler{job: j}
	if err := sampler.sampleFiles(ctx, set.Files); err != nil {
		return newCompletedResult(Extracted{}, err)
	}
	return func() (Extracted, error) { return sampler.collectResult(set) }
}

// startFrames enqueues the exact frames that a set names.
func (j *extractionJob) startFrames(ctx context.Context, frames []Frame) pendingResult {
	slot := j.cpuLimiter.Acquire()
	defer slot.Release()
	batcher, err := j.getBatcher()
	if err != nil {
		return newCompletedResult(Extracted{}, err)
	}

	reader := cropReader{spec: j.spec}
	defer reader.closeSource()
	observations := make([]faceObservation, len(frames))
	for i, frame := range frames {
		crop, err := reader.readCrop(ctx, frame)
		if err != nil {
			return newCompletedResult(Extracted{Err: err}, nil)
		}
		observations[i] = faceObservation{frame: frame, request: batcher.EnqueueCrop(ctx, slot, crop)}
	}
	return func() (Extracted, error) { return waitForFeatures(observations) }
}

// cropDetections copies the pixels of each detection out of a decoded frame.
func (j *extractionJob) cropDetections(
	decoded media.Frame, source string, detections []detect.Detection,
) ([]faceObservation, error) {
	defer j.startStage("crop")()
	observations := make([]faceObservation, len(detections))
	for i, detection := range detections {
		frame := j.spec.locateCrop(decoded, source, detection)
		crop, err := j.spec.cropFrame(decoded, frame)
		if err != nil {
			return nil, err
		}
		observations[i] = faceObservation{frame: frame, isReused: detection.IsReused, crop: crop}
	}
	return observations, nil
}

// enqueueCrops replaces each observation's crop by a request. Its errors are fatal.
func (j *extractionJob) enqueueCrops(ctx context.Context, slot parallel.Slot, observations []faceObservation) error {
	if j.getBatcher == nil || len(observations) == 0 {
		return nil
	}
	batcher, err := j.getBatcher()
	if err != nil {
		return fatalError{err}
	}
	for i := range observations {
		observations[i].request = batcher.EnqueueCrop(ctx, slot, observations[i].crop)
		observations[i].crop = unresizedCrop{}
	}
	return nil
}

// detectFrame times a detector on a video frame. Its errors are fatal.
func (j *extractionJob) detectFrame(detector detect.FrameDetector, decoded media.Frame) ([]detect.Detection, error) {
	defer j.startStage("detect")()
	detections, err := detector.DetectFrame(decoded, decoded.Time)
	if err != nil {
		return nil, fatalError{err}
	}
	return detections, nil
}

func (j *extractionJob) openVideo(ctx context.Context, path string) (*media.Video, error) {
	defer j.startStage("decode")()
	return media.OpenVideo(ctx, path, j.coresPerVideo)
}

// waitForFeatures returns the frames of observations with their features.
func waitForFeatures(observations []faceObservation) (Extracted, error) {
	var result Extracted
	for _, observation := range observations {
		vector, err := observation.request.WaitForFeatures()
		if err != nil {
			return Extracted{}, err
		}
		result.Frames = append(result.Frames, observation.frame)
		result.Features = append(result.Features, vector)
	}
	return result, nil
}
