package pipeline_test

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

func adaptModel(
	t *testing.T, p *pipeline.Pipeline, source, target string, options pipeline.AdaptOptions,
) *pipeline.Model {
	t.Helper()
	model, err := p.Adapt(t.Context(), source, target, options)
	testenv.RequireNoError(t, err)
	return model
}

func TestAdaptIgnoresTargetLabels(t *testing.T) {
	t.Parallel()
	labeledDirectory := t.TempDir()
	mislabeledDirectory := t.TempDir()
	unlabeledDirectory := t.TempDir()
	for i := range 18 {
		personID := i % len(clipLabels)
		pose := portrait.NewTalkingPose(portrait.NewPerson(personID), newSquare(100, 60, 100), i, 0)
		darkened := imaging.AdjustGamma(portrait.DrawScene(image.Pt(300, 220), i, pose), 0.6)
		name := fmt.Sprint(i, ".png")
		arbitraryLabel := clipLabels[i*i/5%len(clipLabels)]
		writeImage(t, filepath.Join(labeledDirectory, clipLabels[personID], name), darkened)
		writeImage(t, filepath.Join(mislabeledDirectory, arbitraryLabel, name), darkened)
		writeImage(t, filepath.Join(unlabeledDirectory, name), darkened)
	}

	p := newPipeline(t, pipeline.Options{})
	options := pipeline.AdaptOptions{Backbone: pipeline.PixelsBackbone}
	modelPath := saveModel(t, adaptModel(t, p, trainDirectory, labeledDirectory, options))
	expected := testenv.ReadFile(t, modelPath)
	for name, target := range map[string]string{"mislabeled": mislabeledDirectory, "unlabeled": unlabeledDirectory} {
		if !bytes.Equal(encodeModel(t, adaptModel(t, p, trainDirectory, target, options)), expected) {
			t.Errorf("the model file for the %s target differs from that for the labeled target", name)
		}
	}

	sourceModelPath := saveModel(t, getPixelsModel(t))
	for sourceKind, model := range map[string]*pipeline.Model{
		"media":        loadModel(t, modelPath),
		"a model file": adaptModel(t, p, sourceModelPath, unlabeledDirectory, pipeline.AdaptOptions{}),
	} {
		assertTestClipsAreCorrect(t, p, model)
		accuracy := measureImageAccuracy(t, p, model, labeledDirectory)
		assertAtLeast(t, "target accuracy in percent, adapted from "+sourceKind, accuracy, 90)
	}
}

// measureSURFAccuracy returns the mean target accuracy in percent over the 12 ordered pairs of Office-Caltech domains.
func measureSURFAccuracy(t *testing.T, p *pipeline.Pipeline, settings adapt.Settings) float64 {
	t.Helper()
	const pairCount = 12
	domainPaths := globPaths(t, testenv.GetDataPath(t, "office/surf"), "*.mat")
	settings.Normalize = adapt.L1
	sum := 0.0
	for _, source := range domainPaths {
		for _, target := range domainPaths {
			if source == target {
				continue
			}
			model := adaptModel(t, p, source, target, pipeline.AdaptOptions{Settings: settings})
			sum += measureImageAccuracy(t, p, model, target)
		}
	}
	return sum / pairCount
}

func TestAccuracyOfficeSURF(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	baselineAccuracy := measureSURFAccuracy(t, p, adapt.Settings{Method: adapt.None, Classifier: adapt.NN})
	geodesicAccuracy := measureSURFAccuracy(t, p, adapt.Settings{Classifier: adapt.NN, Dim: 20})
	defaultAccuracy := measureSURFAccuracy(t, p, adapt.Settings{})
	t.Logf("Office-Caltech SURF: none %.1f%%, geodesic %.1f%%, default %.1f%%",
		baselineAccuracy, geodesicAccuracy, defaultAccuracy)

	// The first two expected values come from an independent NumPy implementation.
	if math.Abs(baselineAccuracy-31.4) > 0.1 {
		t.Errorf("accuracy without adaptation = %.2f%%, expected 31.4%% ± 0.1", baselineAccuracy)
	}
	if math.Abs(geodesicAccuracy-44.7) > 0.3 {
		t.Errorf("accuracy with the geodesic metric = %.2f%%, expected 44.7%% ± 0.3", geodesicAccuracy)
	}
	assertAtLeast(t, "accuracy in percent with the default settings", defaultAccuracy, 53)
}

func TestAccuracyOfficeImages(t *testing.T) {
	t.Parallel()
	dataDirectory := testenv.GetDataPath(t, "office/images")
	p := newDefaultPipeline(t)
	for _, domains := range []struct{ source, target string }{{"amazon", "webcam"}, {"webcam", "amazon"}} {
		sourcePath := filepath.Join(dataDirectory, domains.source)
		targetPath := filepath.Join(dataDirectory, domains.target)
		model := adaptModel(t, p, sourcePath, targetPath, pipeline.AdaptOptions{})
		accuracy := measureImageAccuracy(t, p, model, targetPath)
		choices := strings.Join(model.Info().Adaptation.Choices, "; ")
		t.Logf("Office images, %s to %s: %.1f%% (%s)", domains.source, domains.target, accuracy, choices)
		assertAtLeast(t, "accuracy in percent on "+domains.target, accuracy, 95)
	}
}
