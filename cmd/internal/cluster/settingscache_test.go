package cluster

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// fakeObjectStore counts reads, and blocks those of blockedName until unblock is closed.
type fakeObjectStore struct {
	objects     map[string][]byte
	blockedName string
	unblock     chan struct{}

	mutex      sync.Mutex
	readCounts map[string]int
}

func newTestSettingsCache(t *testing.T) (*settingsCache, *fakeObjectStore) {
	store := &fakeObjectStore{objects: map[string][]byte{}, unblock: make(chan struct{}), readCounts: map[string]int{}}
	cache, err := newSettingsCache(store.readObject)
	testenv.RequireNoError(t, err)
	return cache, store
}

func (s *fakeObjectStore) readObject(ctx context.Context, name string) ([]byte, error) {
	s.mutex.Lock()
	s.readCounts[name]++
	s.mutex.Unlock()
	if name == s.blockedName {
		select {
		case <-s.unblock:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return s.objects[name], nil
}

// addSettings stores settings with the given input width, and returns their name.
func (s *fakeObjectStore) addSettings(t *testing.T, width int) string {
	t.Helper()
	settings := pipeline.Extraction{
		Backbone: pipeline.PixelsBackbone,
		Width:    width,
		Height:   4,
		Detect:   pipeline.DetectNone,
	}
	content, err := settings.Encode()
	testenv.RequireNoError(t, err)
	name := computeSettingsName(content)
	s.objects[name] = content
	return name
}

func (s *fakeObjectStore) assertReadCount(t *testing.T, name string, expected int) {
	t.Helper()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if actual := s.readCounts[name]; actual != expected {
		t.Errorf("read count of %s is %d, expected %d", name, actual, expected)
	}
}

func assertSettingsWidth(t *testing.T, cache *settingsCache, name string, expected int) {
	t.Helper()
	settings, err := cache.getSettings(t.Context(), name)
	if err != nil {
		t.Errorf("getSettings(%s) failed: %v", name, err)
	} else if settings.Width != expected {
		t.Errorf("Width of %s is %d, expected %d", name, settings.Width, expected)
	}
}

func TestSettingsCacheEvictsLeastRecentlyUsed(t *testing.T) {
	cache, store := newTestSettingsCache(t)
	reusedName := store.addSettings(t, 4)
	evictedName := store.addSettings(t, 5)
	assertSettingsWidth(t, cache, evictedName, 5)
	for width := 10; width < 10+settingsCacheSize; width++ {
		assertSettingsWidth(t, cache, reusedName, 4)
		assertSettingsWidth(t, cache, store.addSettings(t, width), width)
	}
	assertSettingsWidth(t, cache, reusedName, 4)
	assertSettingsWidth(t, cache, evictedName, 5)
	store.assertReadCount(t, reusedName, 1)
	store.assertReadCount(t, evictedName, 2)
}

func TestSettingsFetchBlocksOnlyCallsForItsName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, store := newTestSettingsCache(t)
		store.blockedName = store.addSettings(t, 4)
		otherName := store.addSettings(t, 5)
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { assertSettingsWidth(t, cache, store.blockedName, 4) })
		}
		synctest.Wait()

		assertSettingsWidth(t, cache, otherName, 5)
		close(store.unblock)
		calls.Wait()
		store.assertReadCount(t, store.blockedName, 1)
	})
}

func TestCanceledCallDoesNotCancelSettingsFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, store := newTestSettingsCache(t)
		store.blockedName = store.addSettings(t, 4)
		ctx, cancel := context.WithCancel(t.Context())
		firstCallErr := make(chan error)
		go func() {
			_, err := cache.getSettings(ctx, store.blockedName)
			firstCallErr <- err
		}()
		synctest.Wait()
		var secondCall sync.WaitGroup
		secondCall.Go(func() { assertSettingsWidth(t, cache, store.blockedName, 4) })
		synctest.Wait()

		cancel()
		if err := <-firstCallErr; !errors.Is(err, context.Canceled) {
			t.Errorf("error of the canceled call is %v, expected %v", err, context.Canceled)
		}
		close(store.unblock)
		secondCall.Wait()
		store.assertReadCount(t, store.blockedName, 1)
	})
}

func TestSettingsCacheDoesNotCacheErrors(t *testing.T) {
	cache, store := newTestSettingsCache(t)
	name := store.addSettings(t, 4)
	content := store.objects[name]

	delete(store.objects, name)
	_, err := cache.getSettings(t.Context(), name)
	testenv.AssertErrorContains(t, err, name, "missing")

	store.objects[name] = []byte("corrupt")
	_, err = cache.getSettings(t.Context(), name)
	testenv.AssertErrorContains(t, err, name, "checksum")

	store.objects[name] = content
	assertSettingsWidth(t, cache, name, 4)
}
