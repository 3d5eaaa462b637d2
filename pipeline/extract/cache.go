package extract

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/cache"
	"github.com/setspan/setspan/internal/dirs"
	"github.com/setspan/setspan/internal/fileid"
	"github.com/setspan/setspan/internal/media/ffmpeg"
)

const (
	maxCacheBytes = 2 << 30
	// trimIntervalBytes is the amount written after which a long run trims the cache before it ends.
	trimIntervalBytes = maxCacheBytes / 8
)

// GetCacheDirectory returns the directory of the feature cache. It does not create it.
func GetCacheDirectory() (string, error) { return dirs.GetCacheDirectory("features") }

// featureCache keeps each set's result. It is best effort: a damaged entry is a miss.
type featureCache struct {
	store cache.Cache
	// directoryError is set if there is no cache directory.
	directoryError error
	writtenBytes   atomic.Int64
	warn           func(error)
	warnOnce       sync.Once
}

func newFeatureCache(warn func(error)) *featureCache {
	directory, err := GetCacheDirectory()
	store := cache.Cache{Directory: directory, Limit: maxCacheBytes}
	return &featureCache{store: store, directoryError: err, warn: warn}
}

// computeCacheKey returns "" if a file cannot be read; decoding then reports why.
func (j *extractionJob) computeCacheKey(ctx context.Context, set Set) string {
	paths := set.Files
	if getOverridePath := j.spec.getDetectorSpec().getOverridePath; getOverridePath != nil && getOverridePath() != "" {
		paths = slices.Concat([]string{getOverridePath()}, paths)
	}
	namespace, _ := json.Marshal([]any{ // These types cannot fail.
		algorithmVersion, gocv.OpenCVVersion(), ffmpeg.GetVersion(),
		j.spec.ComputeFingerprint(), j.sampling, j.networkKey.Precision, j.networkKey.RangesSHA256,
		makeFramesPortable(set, set.Frames), set.Window,
	})
	key, _ := fileid.ComputeKey(ctx, namespace, paths)
	return key
}

func (c *featureCache) getResult(key string, set Set) (Extracted, bool) {
	result, err := DecodeExtracted(c.getEntry(key), set)
	return result, err == nil
}

func (c *featureCache) putResult(key string, set Set, result Extracted) {
	if !result.IsCacheable() {
		return
	}
	if content, err := result.Encode(set); err == nil {
		c.putEntry(key, content)
	}
}

// getEntry returns nil for a miss.
func (c *featureCache) getEntry(key string) []byte {
	if key == "" || c.directoryError != nil {
		return nil
	}
	return c.store.Get(key)
}

// putEntry warns of its first failure.
func (c *featureCache) putEntry(key string, content []byte) {
	if err := c.writeEntry(key, content); err != nil {
		c.warnOnce.Do(func() { c.warn(fmt.Errorf("features are not being cached: %w", err)) })
	}
}

func (c *featureCache) writeEntry(key string, content []byte) error {
	if c.directoryError != nil {
		return c.directoryError
	}
	if c.writtenBytes.Add(int64(len(content))) > trimIntervalBytes {
		defer c.trimEntries()
	}
	return c.store.Put(key, content)
}

// trimEntries does nothing unless this process has written since the last trim.
func (c *featureCache) trimEntries() {
	if c.writtenBytes.Swap(0) > 0 {
		c.store.Trim()
	}
}
