//go:build bench

package pipeline_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// BenchmarkClips loads the model and predicts the clips that bench/speed.py wrote to $SETSPAN_BENCH.
func BenchmarkClips(b *testing.B) {
	benchDirectory := os.Getenv("SETSPAN_BENCH")
	inputs := []string{filepath.Join(benchDirectory, "clips")}
	requireWeights(b, pipeline.DefaultBackbone)
	for b.Loop() {
		useEmptyCache(b)
		model, err := pipeline.Load(filepath.Join(benchDirectory, "resnet50.setspan"))
		testenv.RequireNoError(b, err)
		p := pipeline.New(pipeline.Options{})
		for prediction, err := range p.Predict(b.Context(), model, inputs, pipeline.PredictOptions{}) {
			testenv.RequireNoError(b, err)
			testenv.RequireNoError(b, prediction.Err)
		}
		testenv.RequireNoError(b, p.Close())
	}
}
