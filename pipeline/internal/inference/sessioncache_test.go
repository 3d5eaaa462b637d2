package inference

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/setspan/setspan/internal/testenv"
)

func newKey(name string) NetworkKey { return NetworkKey{Spec: BackboneSpec{Name: name}} }

func loadFakeBatcher() (*Batcher, error) {
	return newBatcher(&fakeBackbone{}, false, newSingleCoreResources()), nil
}

func TestSessionCacheEvictsLeastRecentlyUsedIdleSessions(t *testing.T) {
	var cache sessionCache
	var loadedNames []string
	acquire := func(name string) (*fakeBackbone, func()) {
		batcher, release, err := cache.acquireSession(t.Context(), newKey(name), func() (*Batcher, error) {
			loadedNames = append(loadedNames, name)
			return loadFakeBatcher()
		})
		testenv.RequireNoError(t, err)
		return batcher.backbone.(*fakeBackbone), release
	}

	inUse, releaseInUse := acquire("in use")
	for _, name := range []string{"a", "b", "a", "c", "d", "a", "b"} {
		_, release := acquire(name)
		release()
	}
	if expected := []string{"in use", "a", "b", "c", "d", "b"}; !slices.Equal(loadedNames, expected) {
		t.Errorf("loaded %q, expected %q", loadedNames, expected)
	}
	if inUse.isClosed {
		t.Error("a session was closed while in use")
	}
	releaseInUse()
	testenv.RequireNoError(t, cache.evictIdleSessions(0))
	if !inUse.isClosed || len(cache.entries) != 0 {
		t.Errorf("%d entries remain, expected none; closed: %v", len(cache.entries), inUse.isClosed)
	}
}

func TestSlowLoadBlocksOnlyItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cache sessionCache
		defer func() { testenv.RequireNoError(t, cache.evictIdleSessions(0)) }()
		downloaded := make(chan struct{})
		batchers := make(chan *Batcher)
		loadSlowly := func() (*Batcher, error) {
			<-downloaded
			return loadFakeBatcher()
		}
		for range 2 {
			go func() {
				batcher, release, _ := cache.acquireSession(t.Context(), newKey("slow"), loadSlowly)
				release()
				batchers <- batcher
			}()
		}
		synctest.Wait()

		_, release, err := cache.acquireSession(t.Context(), newKey("other"), loadFakeBatcher)
		testenv.RequireNoError(t, err)
		release()
		canceled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, _, err := cache.acquireSession(canceled, newKey("slow"), loadSlowly); !errors.Is(err, context.Canceled) {
			t.Errorf("a canceled waiter returned %v", err)
		}

		close(downloaded)
		if first, second := <-batchers, <-batchers; first != second {
			t.Error("concurrent callers loaded one network twice")
		}
	})
}

func TestFailedLoadIsNotCached(t *testing.T) {
	var cache sessionCache
	failure := errors.New("failure")
	_, _, err := cache.acquireSession(t.Context(), newKey("a"), func() (*Batcher, error) { return nil, failure })
	if !errors.Is(err, failure) || len(cache.entries) != 0 {
		t.Errorf("error %v with %d entries, expected %v with none", err, len(cache.entries), failure)
	}
	_, release, err := cache.acquireSession(t.Context(), newKey("a"), loadFakeBatcher)
	testenv.RequireNoError(t, err)
	release()
	testenv.RequireNoError(t, cache.evictIdleSessions(0))
}
