package extract

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline/internal/inference"
)

// These keep memory flat in the number of cores and of sets.
const (
	maxDecoders     = 16
	maxSetsInFlight = 128
)

// LocalOptions control a [Local] extractor. The zero value works.
type LocalOptions struct {
	// Device runs the network. The default is [features.Auto].
	Device features.Device
	// Threads is the number of cores that all stages share. The default is all of them.
	Threads int
	// NoCache neither reads nor writes the feature cache.
	NoCache bool
	// Weights finds and downloads the registered backbones.
	Weights models.Store
	// Warning receives a failure to write the cache.
	Warning func(error)
	// Notice receives the device that [features.Auto] chose.
	Notice func(message string)
	// Detail receives other choices, and cache hits.
	Detail func(message string)
	// StartStage starts a timer, which the returned function stops.
	StartStage func(name string) (end func())
}

// Counters hold totals since a [Local] extractor was made.
type Counters struct {
	// CachedSets were answered from the feature cache, and DecodedSets were not.
	CachedSets  int
	DecodedSets int
	// NetworkLoads counts the ONNX sessions opened for extraction.
	NetworkLoads int
	// Calibrations counts the INT8 calibrations that were measured, not read from the cache.
	Calibrations int
}

// Local is the [Extractor] that works in this process: decoders take one set each, and feed one batcher per
// network. It is safe for concurrent use.
type Local struct {
	options    LocalOptions
	cpuLimiter parallel.Semaphore
	engine     *inference.Engine
	detectors  detectorPools
	cache      *featureCache

	// activeSetCount counts the sets of all calls in progress.
	activeSetCount   atomic.Int64
	cachedSetCount   atomic.Int64
	decodedSetCount  atomic.Int64
	calibrationCount atomic.Int64
}

// pendingResult waits for a set's last crops, and returns its result. Its caller must not hold a CPU slot.
type pendingResult func() (Extracted, error)

func newCompletedResult(result Extracted, err error) pendingResult {
	return func() (Extracted, error) { return result, err }
}

// NewLocal returns an extractor. It loads nothing until that is needed.
func NewLocal(options LocalOptions) *Local {
	options.setDefaults()
	cpuLimiter := parallel.NewSemaphore(options.Threads)
	return &Local{
		options:    options,
		cpuLimiter: cpuLimiter,
		detectors:  newDetectorPools(options.StartStage),
		cache:      newFeatureCache(options.Warning),
		engine: inference.NewEngine(inference.Settings{
			Resources: inference.Resources{CPULimiter: cpuLimiter, StartStage: options.StartStage},
			Device:    options.Device,
			Weights:   options.Weights,
			Notice:    options.Notice,
			Detail:    options.Detail,
		}),
	}
}

func (o *LocalOptions) setDefaults() {
	if o.Warning == nil {
		o.Warning = func(error) {}
	}
	if o.Detail == nil {
		o.Detail = func(string) {}
	}
	if o.Notice == nil {
		o.Notice = o.Detail
	}
	if o.StartStage == nil {
		o.StartStage = func(string) func() { return func() {} }
	}
}

// Close frees the networks and detectors, and trims the cache. All calls must have returned.
func (l *Local) Close() error {
	l.detectors.closePools()
	l.cache.trimEntries()
	return l.engine.Close()
}

// ReadCounters returns the current totals.
func (l *Local) ReadCounters() Counters {
	return Counters{
		CachedSets:   int(l.cachedSetCount.Load()),
		DecodedSets:  int(l.decodedSetCount.Load()),
		NetworkLoads: l.engine.GetLoadCount(),
		Calibrations: int(l.calibrationCount.Load()),
	}
}

// Extract implements [Extractor].
func (l *Local) Extract(ctx context.Context, settings Extraction, sets []Set) iter.Seq2[Extracted, error] {
	return func(yield func(Extracted, error) bool) {
		if err := l.validateRequest(settings); err != nil {
			yield(Extracted{}, err)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		for waitForResult := range l.dispatchSets(ctx, settings, sets) {
			result, err := waitForResult()
			if ctx.Err() != nil {
				result, err = Extracted{}, ctx.Err()
			}
			if !yield(result, err) || err != nil {
				cancel() // Leaving the loop waits for the decoders.
				return
			}
		}
	}
}

// validateRequest fails for a missing GPU even if the cache would hide that.
func (l *Local) validateRequest(settings Extraction) error {
	if err := errors.Join(settings.ValidateFields(), l.options.Device.Validate()); err != nil {
		return err
	}
	return l.options.Device.Check()
}

// dispatchSets starts the sets on the decoders, and yields them in order.
func (l *Local) dispatchSets(ctx context.Context, settings Extraction, sets []Set) iter.Seq[pendingResult] {
	return func(yield func(pendingResult) bool) {
		coreCount := l.cpuLimiter.GetCapacity()
		decoderCount := min(coreCount, maxDecoders)
		bufferSize := maxSetsInFlight
		if len(sets) > 0 && sets[0].Window != nil { // A window's result can be megabytes.
			bufferSize = 2 * decoderCount
		}
		activeSetCount := l.activeSetCount.Add(int64(len(sets)))
		defer l.activeSetCount.Add(-int64(len(sets)))

		// The network is loaded for the first crop: never, if the cache has every set.
		releaseBatcher := func() {}
		defer func() { releaseBatcher() }()
		job := l.newJob(settings)
		job.getBatcher = sync.OnceValues(func() (*inference.Batcher, error) {
			batcher, release, err := l.engine.AcquireBatcher(ctx, settings.getNetwork())
			if err == nil {
				releaseBatcher = release
			}
			return batcher, err
		})
		job.coresPerVideo = coreCount / max(1, int(activeSetCount))
		job.decoders = &decoderPool{capacity: decoderCount}
		defer job.decoders.closeDecoders()

		startSet := func(set Set) pendingResult { return l.startCachedSet(ctx, job, set) }
		parallel.MapOrdered(slices.Values(sets), decoderCount, bufferSize, startSet)(yield)
	}
}

// startCachedSet answers from the feature cache, or else starts the set and caches its result.
func (l *Local) startCachedSet(ctx context.Context, job *extractionJob, set Set) pendingResult {
	if l.options.NoCache {
		l.decodedSetCount.Add(1)
		return job.startSet(ctx, set)
	}
	key, cached, isHit := l.lookupResult(ctx, job, set)
	if isHit {
		l.cachedSetCount.Add(1)
		l.options.Detail(fmt.Sprintf("%s: %d frames from the cache", set.Name, len(cached.Frames)))
		return newCompletedResult(cached, nil)
	}

	l.decodedSetCount.Add(1)
	waitForResult := job.startSet(ctx, set)
	return func() (Extracted, error) {
		result, err := waitForResult()
		if err != nil || key == "" {
			return result, err
		}
		defer l.options.StartStage("cache")()
		if job.computeCacheKey(ctx, set) == key { // A file may have been replaced meanwhile.
			l.cache.putResult(key, set, result)
		}
		return result, nil
	}
}

func (l *Local) lookupResult(ctx context.Context, job *extractionJob, set Set) (string, Extracted, bool) {
	defer l.cpuLimiter.Acquire().Release()
	defer l.options.StartStage("cache")()
	key := job.computeCacheKey(ctx, set)
	result, isHit := l.cache.getResult(key, set)
	return key, result, isHit
}
