package pipeline_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// The minimum rates in this file are just below the measured ones, to detect regressions.

// openSetCounts sums evaluations whose data includes impostors.
type openSetCounts struct {
	genuine        int
	truePositives  int
	impostors      int
	falsePositives int
}

func (c *openSetCounts) addEvaluation(evaluation *pipeline.Evaluation) {
	c.genuine += evaluation.Sets - evaluation.Impostors
	c.truePositives += evaluation.TruePositives
	c.impostors += evaluation.Impostors
	c.falsePositives += evaluation.FalsePositives
}

// assertRates checks the true positive identification rate and 1 − FPIR, both in percent.
func (c *openSetCounts) assertRates(t *testing.T, name string, minTPIR, minRejectionRate float64) {
	t.Helper()
	tpir := 100 * float64(c.truePositives) / float64(c.genuine)
	rejectionRate := 100 - 100*float64(c.falsePositives)/float64(c.impostors)
	t.Logf("%s: TPIR %.1f%% of %d genuine probes, %.1f%% of %d impostors rejected",
		name, tpir, c.genuine, rejectionRate, c.impostors)
	assertAtLeast(t, name+": TPIR in percent", tpir, minTPIR)
	assertAtLeast(t, name+": impostor rejection rate in percent", rejectionRate, minRejectionRate)
}

// Each cyclic run of five of the eight people is enrolled once.
func TestAccuracyOpenSetOnPointing04(t *testing.T) {
	skipInShortMode(t)
	const enrolledCount = 5
	dataDirectory := testenv.GetDataPath(t, "pointing04")
	useEmptyCache(t) // The shared cache may hold an INT8 calibration that was measured on the impostors too.
	p := newDefaultPipeline(t)
	testPath := writeNearFrontalManifest(t, dataDirectory)
	personDirectories := globPaths(t, dataDirectory, "series1", "*")

	var counts openSetCounts
	for firstIndex := range personDirectories {
		var rows []string
		for offset := range enrolledCount {
			directory := personDirectories[(firstIndex+offset)%len(personDirectories)]
			rows = append(rows, directory+","+filepath.Base(directory))
		}
		model := trainModel(t, p, writeManifest(t, rows), pipeline.TrainOptions{})
		counts.addEvaluation(evaluateModel(t, p, model, testPath))
	}
	counts.assertRates(t, "Pointing'04, 5 enrolled and 3 impostors", 66, 84)
}

// The people before pieFirstTestPerson are the impostors.
func TestAccuracyOpenSetOnPIE(t *testing.T) {
	t.Parallel()
	skipInShortMode(t)
	const galleryImageCount, probeImageCount = 3, 10
	galleryDirectory := t.TempDir()
	probeDirectory := t.TempDir()
	rng := rand.New(rand.NewPCG(0, 0))
	var ranks []int
	writePIEImages(t, func(personIndex, imageIndex int) string {
		if imageIndex == 0 {
			ranks = rng.Perm(pieImagesPerPerson)
		}
		switch {
		case ranks[imageIndex] < galleryImageCount && personIndex >= pieFirstTestPerson:
			return filepath.Join(galleryDirectory, fmt.Sprint(personIndex))
		case ranks[imageIndex] >= pieImagesPerPerson-probeImageCount:
			return filepath.Join(probeDirectory, fmt.Sprint(personIndex))
		}
		return ""
	})

	p := newDefaultPipeline(t)
	model := trainModel(t, p, galleryDirectory, pipeline.TrainOptions{})
	for _, testCase := range []struct {
		name    string
		options pipeline.PredictOptions
		minTPIR float64
	}{
		{name: "PIE, sets of 10", minTPIR: 85},
		{name: "PIE, single images", options: pipeline.PredictOptions{Each: true}, minTPIR: 45},
	} {
		evaluation, err := p.Evaluate(t.Context(), model, probeDirectory, testCase.options)
		testenv.RequireNoError(t, err)
		t.Logf("%s: rank-1 accuracy %.1f%%", testCase.name, 100*evaluation.Accuracy)
		var counts openSetCounts
		counts.addEvaluation(evaluation)
		counts.assertRates(t, testCase.name, testCase.minTPIR, 95)
	}
}
