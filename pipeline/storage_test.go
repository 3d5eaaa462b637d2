package pipeline_test

import (
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// The models in testdata were trained on synthetic clips with --backbone pixels --size 4. Never regenerate them:
// every release must read these exact files.
const (
	format1Path        = "testdata/format1.setspan"
	format1AdaptedPath = "testdata/format1-adapted.setspan"
)

const storedScoreTolerance = 1e-4

// extractArchiveEntry copies an entry of the archive at archivePath to a new file, and returns that file's path.
func extractArchiveEntry(t *testing.T, archivePath, name string) string {
	t.Helper()
	content := readArchiveEntry(t, testenv.ReadFile(t, archivePath), name)
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), name), content)
}

func TestFormat1ModelsKeepScoresAndSamples(t *testing.T) {
	t.Parallel()
	frames := mat.NewDense(3, 16, nil)
	frames.Apply(func(i, j int, _ float64) float64 { return 1 + math.Sin(float64((i+1)*j))/2 }, frames)
	for path, expected := range map[string][]float64{
		format1Path:                         {0.12040, 0.67093, 0.10873, 0.09994},
		format1AdaptedPath:                  {0.00868, 0.49944, 0.34620, 0.14567},
		"testdata/format1-conv-log.setspan": {0.27213, 0.23354, 0.23958, 0.25474},
		"testdata/format1-gda.setspan":      {0.07714, 0.00000, 0.00000, 0.92286},
		"testdata/format1-log.setspan":      {0.20590, 0.28149, 0.25112, 0.26148},
		"testdata/format1-vote.setspan":     {0.00498, 0.60150, 0.07702, 0.31650},
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			model := loadModel(t, path)
			scores, err := model.Head().Scores(frames)
			testenv.RequireNoError(t, err)
			if !floats.EqualApprox(scores, expected, storedScoreTolerance) {
				t.Errorf("scores = %.5f, expected %.5f", scores, expected)
			}

			samples, err := dataset.ReadLabeled(extractArchiveEntry(t, saveModel(t, model), "samples.npz"))
			testenv.RequireNoError(t, err)
			rowCounts := map[string]int{}
			for _, set := range samples.Sets {
				rowCounts[set.Label] += len(set.Rows)
			}
			for _, class := range model.Info().Classes {
				assertEqual(t, "saved sample rows of "+class.Label, rowCounts[class.Label], class.Frames)
			}
		})
	}
}

func TestFormat1OpenSetRulesKeepScores(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	for _, testCase := range []struct {
		modelPath     string
		probeEntry    string
		expectedScore float64
	}{
		{"testdata/format1-gate.setspan", "samples.npz", 0.96476},
		{"testdata/format1-target.setspan", "target.npz", 0.98859},
	} {
		probePath := extractArchiveEntry(t, testCase.modelPath, testCase.probeEntry)
		prediction := predictInputs(t, p, loadModel(t, testCase.modelPath), probePath)[0]
		assertEqual(t, testCase.modelPath+": label", prediction.Label, "black")
		if !(math.Abs(prediction.Score-testCase.expectedScore) <= storedScoreTolerance) {
			t.Errorf("%s: score = %.5f, expected %.5f", testCase.modelPath, prediction.Score, testCase.expectedScore)
		}
	}
}

func TestLoadRefusesCorruptModels(t *testing.T) {
	t.Parallel()
	content := testenv.ReadFile(t, format1Path)
	editMetadata := func(original, replacement string) []byte {
		entries := unpackArchive(t, content)
		entries["model.json"] = bytes.Replace(entries["model.json"], []byte(original), []byte(replacement), 1)
		return packArchive(t, entries)
	}
	withChangedByte := slices.Clone(content)
	withChangedByte[len(content)/2]++

	for expectedMessage, corruptContent := range map[string][]byte{
		"empty":            {},
		"truncated":        content[:len(content)-30],
		"checksum":         withChangedByte,
		"format 2":         editMetadata(`"format":1`, `"format":2`),
		`no head "future"`: editMetadata(`"head":"log"`, `"head":"future"`),
		"dimension 16, but model.json declares 4 and 17": editMetadata(`"width":16`, `"width":17`),
		"other resnet18 weights":                         editMetadata(`"pixels"`, `"resnet18"`),
		"invalid input size 4×0":                         editMetadata(`"height":4`, `"height":0`),
		"not a Setspan model":                            readArchiveEntry(t, content, "samples.npz"),
	} {
		path := testenv.WriteFile(t, filepath.Join(t.TempDir(), "model.setspan"), corruptContent)
		_, err := pipeline.Load(path)
		testenv.AssertErrorContains(t, err, path, expectedMessage)
	}
}
