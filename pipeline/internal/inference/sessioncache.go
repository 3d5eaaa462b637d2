package inference

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// maxIdleSessions bounds the sessions kept unused, for a server or worker that sees one model after another.
const maxIdleSessions = 2

// sessionCache shares loaded networks by reference count. Its mutex is never held while one is loaded or
// closed. The zero value is empty.
type sessionCache struct {
	mutex sync.Mutex
	// entries is ordered from least to most recently acquired.
	entries []*sessionEntry
}

type sessionEntry struct {
	key            NetworkKey
	referenceCount int
	// loadLock is a mutex whose waiters can be canceled. If a load fails, the next waiter tries with its own context.
	loadLock chan struct{}
	batcher  *Batcher
}

// acquireSession returns the batcher for key, and calls load unless it is cached. The caller must call release.
func (c *sessionCache) acquireSession(
	ctx context.Context, key NetworkKey, load func() (*Batcher, error),
) (batcher *Batcher, release func(), err error) {
	entry := c.addReference(key)
	batcher, err = entry.loadOnce(ctx, func() (*Batcher, error) {
		if err := c.evictIdleSessions(maxIdleSessions); err != nil {
			return nil, err
		}
		return load()
	})
	if err != nil {
		c.releaseSession(entry)
		return nil, nil, err
	}
	return batcher, func() { c.releaseSession(entry) }, nil
}

func (e *sessionEntry) loadOnce(ctx context.Context, load func() (*Batcher, error)) (*Batcher, error) {
	select {
	case e.loadLock <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-e.loadLock }()

	if e.batcher == nil {
		batcher, err := load()
		if err != nil {
			return nil, err
		}
		e.batcher = batcher
	}
	return e.batcher, nil
}

func (c *sessionCache) addReference(key NetworkKey) *sessionEntry {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry := &sessionEntry{key: key, loadLock: make(chan struct{}, 1)}
	if i := slices.IndexFunc(c.entries, func(cached *sessionEntry) bool { return cached.key == key }); i >= 0 {
		entry = c.entries[i]
		c.entries = slices.Delete(c.entries, i, i+1)
	}
	entry.referenceCount++
	c.entries = append(c.entries, entry)
	return entry
}

func (c *sessionCache) releaseSession(entry *sessionEntry) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry.referenceCount--
	if entry.referenceCount == 0 && entry.batcher == nil {
		c.entries = slices.DeleteFunc(c.entries, func(cached *sessionEntry) bool { return cached == entry })
	}
}

// evictIdleSessions closes all but the keepCount most recently acquired of the unreferenced sessions.
func (c *sessionCache) evictIdleSessions(keepCount int) error {
	var errs []error
	for _, entry := range c.removeIdleEntries(keepCount) {
		errs = append(errs, entry.batcher.Close())
	}
	return errors.Join(errs...)
}

func (c *sessionCache) removeIdleEntries(keepCount int) []*sessionEntry {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	idle := slices.DeleteFunc(slices.Clone(c.entries), func(entry *sessionEntry) bool {
		return entry.referenceCount > 0
	})
	removed := idle[:max(0, len(idle)-keepCount)]
	c.entries = slices.DeleteFunc(c.entries, func(entry *sessionEntry) bool { return slices.Contains(removed, entry) })
	return removed
}
