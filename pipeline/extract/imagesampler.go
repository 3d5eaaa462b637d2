package extract

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/internal/media"
	"github.com/setspan/setspan/internal/sampling"
)

// imageSampler reads the images of one set, on all the cores that are free.
type imageSampler struct {
	job        *extractionJob
	paths      []string
	detections *frameDetections
	// readErrors has an element for each path.
	readErrors []error
}

func (s *setSampler) sampleImages(ctx context.Context, paths []string) error {
	sampler := &imageSampler{
		job:        s.job,
		paths:      paths,
		detections: s.addGroup(false),
		readErrors: make([]error, len(paths)),
	}
	getFrameCount := func() int { return len(paths) }
	err := s.increaseSampleRate(sampler.detections, getFrameCount, func(sampleCount int) error {
		return sampler.runPass(ctx, sampleCount)
	})
	for _, readError := range sampler.readErrors {
		if readError != nil {
			s.skipped = append(s.skipped, readError)
		}
	}
	return err
}

func (s *imageSampler) runPass(ctx context.Context, sampleCount int) error {
	indexes := slices.DeleteFunc(sampling.ListUniformIndexes(len(s.paths), sampleCount), func(i int) bool {
		return s.detections.isSampled(int64(i))
	})
	if err := s.processChunks(ctx, indexes, 1, detect.StandardSearch); err != nil {
		return err
	}
	faceless := slices.DeleteFunc(indexes, func(i int) bool {
		return s.detections.hasDetection(int64(i)) || s.readErrors[i] != nil
	})
	return s.processChunks(ctx, faceless, 1+detect.FallbackBackoff, detect.FallbackSearch)
}

// processChunks processes chunks of indexes concurrently, and abandons a chunk at its first image with no detection.
func (s *imageSampler) processChunks(ctx context.Context, indexes []int, chunkSize int, search detect.Search) error {
	var workers errgroup.Group
	workers.SetLimit(s.job.cpuLimiter.GetCapacity())
	for chunk := range slices.Chunk(indexes, chunkSize) {
		workers.Go(func() error {
			for _, index := range chunk {
				if err := s.processImage(ctx, index, search); err != nil {
					return err
				}
				if !s.detections.hasDetection(int64(index)) {
					break
				}
			}
			return nil
		})
	}
	return workers.Wait()
}

func (s *imageSampler) processImage(ctx context.Context, index int, search detect.Search) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	slot := s.job.cpuLimiter.Acquire()
	defer slot.Release()
	observations, err := s.readFaces(ctx, s.paths[index], search)
	if isFatal(err) {
		return err
	}
	s.readErrors[index] = err
	if err := s.job.enqueueCrops(ctx, slot, observations); err != nil {
		return err
	}
	s.detections.addFrame(int64(index), observations)
	return nil
}

func (s *imageSampler) readFaces(ctx context.Context, path string, search detect.Search) ([]faceObservation, error) {
	endDecode := s.job.startStage("decode")
	decoded, err := media.ReadImage(path, s.job.spec.getMinImageSide())
	endDecode()
	if err != nil {
		return nil, err
	}
	defer decoded.Close()

	detections, err := s.detectFaces(ctx, decoded, search)
	if err != nil {
		return nil, fatalError{err}
	}
	return s.job.cropDetections(decoded, path, detections)
}

func (s *imageSampler) detectFaces(
	ctx context.Context, decoded media.Frame, search detect.Search,
) ([]detect.Detection, error) {
	detector, release, err := s.job.detectors.acquireDetector(ctx, s.job.spec)
	if err != nil {
		return nil, err
	}
	defer release()
	defer s.job.startStage("detect")()
	return detect.FindFaces(detector, decoded, search)
}
