//go:build cgo && bench

package logmodel

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/openblas"
	"github.com/setspan/setspan/subspace"
)

// These benchmarks match the workloads of bench/training_peers.py, and bench/speed.py runs them by name.
// The build tag excludes OpenBLAS from the other tests.

func init() { openblas.Use() }

// benchmarkTrainingStep measures one step of the log layer and the dense layers on random bases.
func benchmarkTrainingStep(b *testing.B, featureDim, classCount int, settings Settings) {
	settings.NoFrameLayer = true
	settings = must(settings.resolveDefaults(featureDim, classCount))
	rng := newRNG(0, 0)
	var anchors []*mat.Dense
	for range settings.Anchors {
		anchors = append(anchors, must(subspace.Random(featureDim, settings.Dim, rng)))
	}
	bases := make([]basis, settings.BatchSize)
	labels := make([]int, settings.BatchSize)
	for i := range bases {
		bases[i] = nn.StackColumns[float32](must(subspace.Random(featureDim, settings.Dim, rng)))
		labels[i] = i % classCount
	}
	network := newLogNetwork(must(NewLayer(anchors...)), classCount, settings, rng)
	runStep := func() {
		if _, _, err := network.trainBatch(bases, labels); err != nil {
			b.Fatalf("trainBatch: %v", err)
		}
	}
	runStep() // The first step allocates the buffers and the dropout masks.
	for b.Loop() {
		runStep()
	}
}

func BenchmarkFacesStep(b *testing.B) {
	benchmarkTrainingStep(b, 1024, 24, Settings{Dim: 10, Anchors: 2})
}

func BenchmarkHandsStep(b *testing.B) {
	benchmarkTrainingStep(b, 576, 30, Settings{Dim: 6, Anchors: 6, Hidden: []int{512, 256, 128}})
}

func BenchmarkLog(b *testing.B) {
	rng := newRNG(0, 0)
	anchor := must(subspace.Random(1024, 10, rng))
	point := must(subspace.Random(1024, 10, rng))
	for b.Loop() {
		must(subspace.Log(anchor, point))
	}
}

func BenchmarkPCA(b *testing.B) {
	frames := newGaussianMatrix(32, 2048, newRNG(0, 0))
	for b.Loop() {
		must(subspace.PCA(frames, 10, 0))
	}
}
