package pipeline_test

import (
	"bytes"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// FuzzModel replaces one entry of a stored model, and recomputes the checksums. A model that loads must be usable.
func FuzzModel(f *testing.F) {
	const maxSeedBytes = 8 << 10
	var storedModels []map[string][]byte
	for modelIndex, path := range globPaths(f, "testdata", "*.setspan") {
		entries := unpackArchive(f, testenv.ReadFile(f, path))
		for entryIndex, name := range slices.Sorted(maps.Keys(entries)) {
			if len(entries[name]) < maxSeedBytes {
				f.Add(uint8(modelIndex), uint8(entryIndex), entries[name])
			}
		}
		storedModels = append(storedModels, entries)
	}

	p := newPipeline(f, pipeline.Options{NoCache: true})
	modelPath := filepath.Join(f.TempDir(), "model.setspan")
	table := "a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p" + strings.Repeat("\n1,2,3,4,5,6,7,8,9,8,7,6,5,4,3,2", 5)
	tablePath := testenv.WriteFile(f, filepath.Join(f.TempDir(), "rows.csv"), []byte(table))

	f.Fuzz(func(t *testing.T, modelIndex, entryIndex uint8, content []byte) {
		entries := maps.Clone(storedModels[int(modelIndex)%len(storedModels)])
		entryName := slices.Sorted(maps.Keys(entries))[int(entryIndex)%len(entries)]
		isUnchanged := bytes.Equal(content, entries[entryName])
		entries[entryName] = content
		model, err := pipeline.Load(testenv.WriteFile(t, modelPath, packArchive(t, entries)))
		if isUnchanged {
			testenv.RequireNoError(t, err)
		}
		if err != nil {
			return
		}
		t.Logf("replaced entry: %s", entryName)

		// Load does not decode the samples, so ListSamples may fail if they or the list of classes were replaced.
		samples, err := model.ListSamples()
		affectsSamples := entryName == "model.json" || strings.HasPrefix(entryName, "samples.npz/")
		if err == nil {
			assertValidSamples(t, samples, model.Info())
		} else if isUnchanged || !affectsSamples {
			t.Errorf("ListSamples: %v", err)
		}

		for _, prediction := range predictInputs(t, p, model, tablePath) {
			for _, candidate := range prediction.Top {
				assertValidScores(t, "Prediction.Top", candidate.Score)
			}
		}
		assertValidHead(t, model.Head(), len(model.Info().Classes))
	})
}

// assertValidSamples checks that the samples have exactly the model's labels, and finite rows of its width.
func assertValidSamples(t *testing.T, samples []pipeline.Example, info pipeline.Info) {
	t.Helper()
	isNonFinite := func(value float32) bool { return math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) }
	sampleLabels := map[string]bool{}
	for _, sample := range samples {
		sampleLabels[sample.Label] = true
		assertAtLeast(t, "rows in a sample of "+sample.Label, len(sample.Features), 1)
		for _, row := range sample.Features {
			if len(row) != info.Width || slices.ContainsFunc(row, isNonFinite) {
				t.Errorf("sample row of %q = %v, expected %d finite values", sample.Label, row, info.Width)
			}
		}
	}
	classLabels := map[string]bool{}
	for _, class := range info.Classes {
		classLabels[class.Label] = true
	}
	if !maps.Equal(sampleLabels, classLabels) {
		t.Errorf("labels of the samples = %v, expected %v", sampleLabels, classLabels)
	}
}

// assertValidHead accepts an error from Head.Scores, but no invalid scores.
func assertValidHead(t *testing.T, head pipeline.Head, classCount int) {
	t.Helper()
	if head.String() == "" {
		t.Error("Head.String is empty, expected a summary")
	}
	unitRow := make([]float32, head.Width())
	unitRow[0] = 1
	scores, err := head.Scores(nn.Rows{unitRow, slices.Repeat([]float32{1}, head.Width())})
	if err != nil {
		return
	}
	assertEqual(t, "len(Head.Scores)", len(scores), classCount)
	assertValidScores(t, "Head.Scores", scores...)
}

// assertValidScores fails for NaN too.
func assertValidScores(t *testing.T, name string, scores ...float64) {
	t.Helper()
	const roundingTolerance = 1e-9
	for _, score := range scores {
		if !(score >= 0 && score <= 1+roundingTolerance) {
			t.Errorf("%s has the score %v, expected a value in [0, 1]", name, score)
		}
	}
}
