package cluster

import (
	"context"
	"crypto/sha256"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/pipeline"
)

// settingsCacheSize is small because each entry can include the weights of a network.
const settingsCacheSize = 4

// objectReader returns the content of the named object, or nil if it does not exist.
type objectReader func(ctx context.Context, name string) ([]byte, error)

// settingsCache holds the most recently used extraction settings, by object name. It is safe for concurrent use.
type settingsCache struct {
	readObject objectReader
	entries    *lru.Cache[string, pipeline.Extraction]
	fetches    singleflight.Group
}

func newSettingsCache(readObject objectReader) (*settingsCache, error) {
	entries, err := lru.New[string, pipeline.Extraction](settingsCacheSize)
	if err != nil {
		return nil, err
	}
	return &settingsCache{readObject: readObject, entries: entries}, nil
}

// computeSettingsName returns the content-addressed object name of encoded settings.
func computeSettingsName(encodedSettings []byte) string {
	return fmt.Sprintf("%s%x", settingsPrefix, sha256.Sum256(encodedSettings))
}

// getSettings returns the named settings, and fetches them on a cache miss. Concurrent calls for one name wait
// for a single fetch, and calls for other names are not blocked by it. Errors are not cached.
func (c *settingsCache) getSettings(ctx context.Context, name string) (pipeline.Extraction, error) {
	if settings, ok := c.entries.Get(name); ok {
		return settings, nil
	}
	// Other calls may be waiting for this fetch, so ctx must not cancel it. Closing the queue ends it.
	fetchCtx := context.WithoutCancel(ctx)
	results := c.fetches.DoChan(name, func() (any, error) { return c.fetchSettings(fetchCtx, name) })
	select {
	case <-ctx.Done():
		return pipeline.Extraction{}, ctx.Err()
	case result := <-results:
		return result.Val.(pipeline.Extraction), result.Err
	}
}

func (c *settingsCache) fetchSettings(ctx context.Context, name string) (pipeline.Extraction, error) {
	// Another fetch may have finished since the cache miss.
	if settings, ok := c.entries.Get(name); ok {
		return settings, nil
	}
	content, err := c.readObject(ctx, name)
	if err != nil {
		return pipeline.Extraction{}, err
	}
	if content == nil {
		return pipeline.Extraction{}, fmt.Errorf("the client's settings, %s, are missing from the object store", name)
	}
	if computeSettingsName(content) != name {
		return pipeline.Extraction{}, fmt.Errorf("the client's settings, %s, do not match their checksum", name)
	}
	settings, err := pipeline.DecodeExtraction(content)
	if err != nil {
		err = fmt.Errorf("cannot decode the client's settings: %w", err)
		return pipeline.Extraction{}, hint.Add(err, "run the same release of Setspan on every machine")
	}
	c.entries.Add(name, settings)
	return settings, nil
}
