package extract_test

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline/extract"
)

// The changes of [extract.Counters] for one set of the pixels backbone.
var (
	cacheHit  = extract.Counters{CachedSets: 1}
	cacheMiss = extract.Counters{DecodedSets: 1}
)

func TestCacheIsKeyedByContentAndSettings(t *testing.T) {
	local := newLocal(t, extract.LocalOptions{})
	checkExtraction := func(
		step string, settings extract.Extraction, path string, expected extract.Counters,
	) extract.Extracted {
		t.Helper()
		before := local.ReadCounters()
		result := extractSet(t, local, settings, path)
		actual := local.ReadCounters()
		actual.CachedSets -= before.CachedSets
		actual.DecodedSets -= before.DecodedSets
		if actual != expected {
			t.Errorf("%s: the counters increased by %+v, expected %+v", step, actual, expected)
		}
		if result.Frames[0].Source != path {
			t.Errorf("%s: Frame.Source = %s, expected %s", step, result.Frames[0].Source, path)
		}
		return result
	}

	settings := newFaceSettings(4)
	videoPath := writeClip(t, 0)
	decoded := checkExtraction("first call", settings, videoPath, cacheMiss)
	cached := checkExtraction("second call", settings, videoPath, cacheHit)
	if !reflect.DeepEqual(cached, decoded) {
		t.Errorf("cached result = %+v, expected %+v", cached, decoded)
	}
	copyPath := testenv.WriteFile(t, filepath.Join(t.TempDir(), "copy.mp4"), testenv.ReadFile(t, videoPath))
	checkExtraction("copied file", settings, copyPath, cacheHit)

	for field, change := range map[string]settingsChange{
		"Frames": func(e *extract.Extraction) { e.Frames++ },
		"Width":  func(e *extract.Extraction) { e.Width++ },
		"Margin": func(e *extract.Extraction) { e.Margin = 0 },
		"Detect": func(e *extract.Extraction) { e.Detect = extract.DetectNone },
	} {
		checkExtraction("changed "+field, change.applyTo(settings), videoPath, cacheMiss)
	}

	corruptCacheEntries(t)
	checkExtraction("corrupt entry", settings, videoPath, cacheMiss)
	testenv.WriteFile(t, videoPath, testenv.ReadFile(t, writeClip(t, 2)))
	checkExtraction("replaced file", settings, videoPath, cacheMiss)
}

// corruptCacheEntries changes the middle byte of every entry.
func corruptCacheEntries(t *testing.T) {
	t.Helper()
	directory, err := extract.GetCacheDirectory()
	testenv.RequireNoError(t, err)
	paths, err := filepath.Glob(filepath.Join(directory, "*"))
	testenv.RequireNoError(t, err)
	for _, path := range paths {
		content := testenv.ReadFile(t, path)
		content[len(content)/2]++
		testenv.WriteFile(t, path, content)
	}
}

// Each input size is a network of its own. Size 32 is used often enough to stay loaded, and size 33 is not.
func TestIdleNetworksAreEvicted(t *testing.T) {
	_, store := testenv.LoadWeights(t, "resnet18")
	backbone, _ := models.LookupBackbone("resnet18")
	local := newLocal(t, extract.LocalOptions{Weights: store, NoCache: true})
	videoPath := writeClip(t, 0)

	var loadCounts []int
	for _, side := range []int{32, 33, 32, 34, 35, 32, 33} {
		settings := extract.Extraction{
			Backbone: backbone.Name,
			SHA256:   backbone.Artifact.SHA256,
			Width:    side,
			Height:   side,
			Detect:   extract.DetectNone,
			Frames:   1,
		}
		extractSet(t, local, settings, videoPath)
		loadCounts = append(loadCounts, local.ReadCounters().NetworkLoads)
	}
	if expected := []int{1, 2, 2, 3, 4, 4, 5}; !slices.Equal(loadCounts, expected) {
		t.Errorf("NetworkLoads after each call = %v, expected %v", loadCounts, expected)
	}
}

// Decoding all the sets would take longer than the test's timeout.
func TestExtractStopsAfterBreakOrCancellation(t *testing.T) {
	local := newLocal(t, extract.LocalOptions{NoCache: true})
	sets := slices.Repeat([]extract.Set{{Files: []string{writeClip(t, 0)}}}, 100_000)
	for _, err := range local.Extract(t.Context(), newFaceSettings(0), sets) {
		testenv.RequireNoError(t, err)
		break
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var errs []error
	for _, err := range local.Extract(ctx, newFaceSettings(0), sets) {
		errs = append(errs, err)
		cancel()
	}
	if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("errors = %v, expected nil and then %v", errs, context.Canceled)
	}
}
