package logmodel

import (
	"slices"
	"testing"
)

func trainMinimalModel(t *testing.T, classCount int) *Model {
	t.Helper()
	return must(Train(t.Context(), generateSets(classCount, 1, 3), Settings{FrameWidth: 8, Epochs: 1}))
}

func TestUnmarshalAppliesLegacyDefaults(t *testing.T) {
	model := trainMinimalModel(t, 2)
	model.frameLayer.classifier = nil
	probe := generateSet(0, 5, newRNG(0, 0))
	expected := must(model.Scores(probe.Frames))

	model.settings.EigenvalueExponent = 0 // The encoding omits a zero exponent.
	loaded := reloadModel(t, model)
	if exponent := loaded.Settings().EigenvalueExponent; exponent != 1 {
		t.Errorf("EigenvalueExponent = %v, expected 1", exponent)
	}
	if actual := must(loaded.Scores(probe.Frames)); !slices.Equal(actual, expected) {
		t.Errorf("scores = %v, expected %v", actual, expected)
	}
}

func TestUnmarshalRejectsInconsistentLayers(t *testing.T) {
	otherModel := trainMinimalModel(t, 3)
	for expectedMessage, corruptModel := range map[string]func(*Model){
		"array anchor0 has 3 columns, but log.json declares subspace dimension 2": func(model *Model) {
			model.settings.Dim = 2
		},
		"array dense0.weights has shape 2×48, expected 2×24": func(model *Model) {
			model.settings.Anchors = 1
		},
		"array dense0.bias has 1 columns, expected 2": func(model *Model) {
			model.denseLayers[0].Bias = []float32{0}
		},
		"array frame.output.weights has shape 3×8, expected 2×8": func(model *Model) {
			model.frameLayer.classifier = otherModel.frameLayer.classifier
		},
		"unexpected layer frame.output": func(model *Model) {
			model.settings.PlainPCA = true
		},
		"companion.npz has 3 classes and feature dimension 24, expected 2 and 24": func(model *Model) {
			model.settings.Ensemble = true
			model.secondMember = otherModel
		},
	} {
		model := trainMinimalModel(t, 2)
		corruptModel(model)
		var loaded Model
		assertErrorContains(t, loaded.UnmarshalBinary(must(model.MarshalBinary())), expectedMessage)
	}
}
