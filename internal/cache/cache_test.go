package cache_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/cache"
	"github.com/setspan/setspan/internal/testenv"
)

func TestTrimEvictsLeastRecentlyUsedEntries(t *testing.T) {
	store := cache.Cache{Directory: t.TempDir(), Limit: 20}
	unrelatedPath := testenv.WriteFile(t, filepath.Join(store.Directory, "notes.txt"), make([]byte, 100))
	keys := []string{strings.Repeat("a", 64), strings.Repeat("b", 64), strings.Repeat("c", 64)}
	for i, key := range keys {
		testenv.RequireNoError(t, store.Put(key, make([]byte, 10)))
		modifiedAt := time.Unix(int64(1000+i), 0)
		testenv.RequireNoError(t, os.Chtimes(filepath.Join(store.Directory, key), time.Time{}, modifiedAt))
	}

	store.Get(keys[0]) // The oldest entry becomes the most recently used.
	store.Trim()

	for i, expected := range []bool{true, false, true} {
		if actual := store.Get(keys[i]) != nil; actual != expected {
			t.Errorf("entry %d exists = %t, expected %t", i, actual, expected)
		}
	}
	if _, err := os.Stat(unrelatedPath); err != nil {
		t.Errorf("Trim deleted a file that is not an entry: %v", err)
	}
}
