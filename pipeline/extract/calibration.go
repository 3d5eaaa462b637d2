package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/crc32"
	"image"
	"path/filepath"
	"slices"

	"github.com/setspan/setspan/internal/fileid"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline/internal/inference"
)

// maxCalibrationKeys is the number of sets under which a calibration is cached.
const maxCalibrationKeys = 64

// CalibrateINT8 returns a calibration of the backbone on sets, or nil if they have no usable frame.
//
// New ranges would invalidate every cached INT8 feature. So it keeps the ranges that are cached for some of the sets,
// and evaluates them again once most of the sets are new.
func (l *Local) CalibrateINT8(ctx context.Context, settings Extraction, sets []Set) (*Calibration, error) {
	if err := l.validateRequest(settings); err != nil {
		return nil, err
	}
	if l.options.NoCache {
		return l.measureCalibration(ctx, settings, sets, nil)
	}
	keys := computeCalibrationCacheKeys(ctx, settings.GetFeatureSpec(), sets)
	cached, hitCount := l.cache.getCalibration(keys)
	if cached != nil && 2*hitCount >= len(keys) {
		return cached, nil
	}
	calibration, err := l.measureCalibration(ctx, settings, sets, cached)
	if calibration == nil || err != nil {
		return nil, err
	}
	l.cache.putCalibration(keys, calibration)
	return calibration, nil
}

func (l *Local) measureCalibration(
	ctx context.Context, settings Extraction, sets []Set, previous *Calibration,
) (*Calibration, error) {
	crops, err := l.sampleCrops(ctx, settings, sets)
	if err != nil || len(crops) == 0 {
		return nil, err
	}
	l.calibrationCount.Add(1)
	return l.engine.CalibrateINT8(ctx, settings.getNetwork(), crops, previous)
}

// sampleCrops returns the backbone's input for a few frames of a few sets.
func (l *Local) sampleCrops(ctx context.Context, settings Extraction, sets []Set) ([]*image.NRGBA, error) {
	const frameCount = inference.CalibrationFrameCount
	if len(sets) == 0 {
		return nil, nil
	}
	sets = sampling.SampleUniformly(sets, frameCount)
	job := l.newJob(settings)
	job.sampling.MaxFrames = (frameCount + len(sets) - 1) / len(sets)

	crops := make([][]*image.NRGBA, len(sets))
	err := parallel.For(len(sets), l.cpuLimiter.GetCapacity(), func(i int) error {
		sampler := &setSampler{job: job}
		if err := sampler.sampleFiles(ctx, sets[i].Files); err != nil {
			return err
		}
		var observations []faceObservation
		for _, group := range sampler.groups {
			observations = append(observations, slices.Concat(group.listFrames()...)...)
		}
		for _, observation := range sampling.SampleUniformly(observations, job.sampling.MaxFrames) {
			crops[i] = append(crops[i], observation.crop.RenderInput())
		}
		return nil
	})
	return sampling.SampleUniformly(slices.Concat(crops...), frameCount), err
}

// computeCalibrationCacheKeys selects sets by a hash of their names, so that adding one set changes at most one key.
func computeCalibrationCacheKeys(ctx context.Context, spec FeatureSpec, sets []Set) []string {
	var paths []string
	ranks := map[string]uint32{}
	for _, set := range sets {
		if len(set.Files) == 0 {
			continue
		}
		path := set.Files[0]
		paths = append(paths, path)
		ranks[path] = crc32.ChecksumIEEE([]byte(filepath.Base(filepath.Dir(path)) + filepath.Base(path)))
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(ranks[a], ranks[b]) })

	namespace, _ := json.Marshal([]any{"calibration", algorithmVersion, spec.ComputeFingerprint()})
	var keys []string
	for _, path := range paths[:min(len(paths), maxCalibrationKeys)] {
		if key, err := fileid.ComputeKey(ctx, namespace, []string{path}); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// getCalibration returns the calibration that is cached under the most keys, or nil, and the number of those keys.
func (c *featureCache) getCalibration(keys []string) (*Calibration, int) {
	var best Calibration
	hitCounts := map[string]int{}
	for _, key := range keys {
		var calibration Calibration
		if json.Unmarshal(c.getEntry(key), &calibration) != nil {
			continue
		}
		hitCounts[calibration.SHA256]++
		if hitCounts[calibration.SHA256] > hitCounts[best.SHA256] {
			best = calibration
		}
	}
	best.Ranges = c.getEntry(best.SHA256)
	if inference.ComputeChecksum(best.Ranges) != best.SHA256 {
		return nil, 0
	}
	return &best, hitCounts[best.SHA256]
}

func (c *featureCache) putCalibration(keys []string, calibration *Calibration) {
	c.putEntry(calibration.SHA256, calibration.Ranges)
	summary, _ := json.Marshal(calibration) // The numbers are finite.
	for _, key := range keys {
		c.putEntry(key, summary)
	}
}
