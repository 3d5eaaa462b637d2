package extract

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/setspan/setspan/internal/media/mediakind"
)

// maxSampledFrames ends the search for more faces, unless more than a quarter of it are requested.
const maxSampledFrames = 256

// setSampler reads one set. It enqueues every face at once, since holding crops would cost memory, and selects the
// subject when the features have arrived.
type setSampler struct {
	job *extractionJob
	// groups has an element for each video, and one for all images.
	groups  []*frameDetections
	skipped []error
}

// frameDetections holds what was detected in the sampled frames of one video, or in the images of a set. It is safe
// for concurrent use.
type frameDetections struct {
	isVideo bool
	mutex   sync.Mutex
	// byPosition has an entry for each sampled frame, by timestamp or by image index.
	byPosition map[int64][]faceObservation
	// usableCount is the number of frames with a detection.
	usableCount int
}

// sampleFiles returns only errors that are not the fault of the set.
func (s *setSampler) sampleFiles(ctx context.Context, paths []string) error {
	var imagePaths []string
	for _, path := range paths {
		if mediakind.DetectKind(path) == mediakind.Image {
			imagePaths = append(imagePaths, path)
		} else if err := s.sampleVideo(ctx, path); err != nil {
			return err
		}
	}
	if len(imagePaths) > 0 {
		return s.sampleImages(ctx, imagePaths)
	}
	return ctx.Err()
}

func (s *setSampler) addGroup(isVideo bool) *frameDetections {
	group := &frameDetections{isVideo: isVideo, byPosition: map[int64][]faceObservation{}}
	s.groups = append(s.groups, group)
	return group
}

// increaseSampleRate runs a pass over sampleCount evenly spaced frames, where 0 is all. It doubles sampleCount
// while fewer than three quarters of the requested frames are usable.
func (s *setSampler) increaseSampleRate(
	group *frameDetections, getFrameCount func() int, runPass func(sampleCount int) error,
) error {
	options := s.job.sampling
	for sampleCount := options.MaxFrames; ; sampleCount *= 2 {
		isLastPass := options.SinglePass || sampleCount == 0 || sampleCount >= getFrameCount() ||
			sampleCount >= max(maxSampledFrames, 4*options.MaxFrames)
		if err := runPass(sampleCount); err != nil {
			return err
		}
		if isLastPass || 4*group.usableCount >= 3*options.MaxFrames {
			return nil
		}
	}
}

func (d *frameDetections) addFrame(position int64, observations []faceObservation) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.byPosition[position] = observations
	if len(observations) > 0 {
		d.usableCount++
	}
}

func (d *frameDetections) isSampled(position int64) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	_, exists := d.byPosition[position]
	return exists
}

func (d *frameDetections) hasDetection(position int64) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return len(d.byPosition[position]) > 0
}

// listFrames returns the observations of each sampled frame, in order.
func (d *frameDetections) listFrames() [][]faceObservation {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var frames [][]faceObservation
	for _, position := range slices.Sorted(maps.Keys(d.byPosition)) {
		frames = append(frames, d.byPosition[position])
	}
	return frames
}
