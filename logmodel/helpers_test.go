package logmodel

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

const testFeatureDim = 24

// must returns value, and panics if err is not nil.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("error = %v, expected it to contain %q", err, expected)
	}
}

func newGaussianMatrix(rows, cols int, rng *rand.Rand) *mat.Dense {
	values := make([]float64, rows*cols)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return mat.NewDense(rows, cols, values)
}

// generateSet returns frameCount frames, each the sum of the class's mean, an offset of the set, and noise.
func generateSet(class, frameCount int, rng *rand.Rand) Set {
	classMean := newGaussianMatrix(1, testFeatureDim, newRNG(uint64(class), 99))
	setOffset := newGaussianMatrix(1, testFeatureDim, rng)
	frames := newGaussianMatrix(frameCount, testFeatureDim, rng)
	frames.Apply(func(_, j int, noise float64) float64 {
		return 2 + classMean.At(0, j) + 0.2*setOffset.At(0, j) + 0.4*noise
	}, frames)
	return Set{Frames: frames, Class: class}
}

// generateSets returns sets in which set i has the class i mod classCount.
func generateSets(classCount, setsPerClass, frameCount int) []Set {
	rng := newRNG(3, 0)
	var sets []Set
	for i := range classCount * setsPerClass {
		sets = append(sets, generateSet(i%classCount, frameCount, rng))
	}
	return sets
}

// reduceTrainingCost returns settings with a narrow frame layer and few epochs.
func reduceTrainingCost(settings Settings) Settings {
	settings.FrameWidth = 32
	settings.Epochs = 8
	return settings
}

// reloadModel encodes and decodes model.
func reloadModel(t *testing.T, model *Model) *Model {
	t.Helper()
	loaded := &Model{}
	if err := loaded.UnmarshalBinary(must(model.MarshalBinary())); err != nil {
		t.Fatalf("UnmarshalBinary: %v", err)
	}
	return loaded
}
