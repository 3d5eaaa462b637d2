package pipeline_test

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/setspan/setspan/pipeline"
)

// trainDirectory holds <label>/<clip>.mp4, and testDirectory holds other clips of the same people.
func Example() {
	ctx := context.Background()
	p := pipeline.New(pipeline.Options{NoCache: true})
	defer p.Close()

	// Without Backbone, the default ResNet is used, and downloaded on first use.
	model, err := p.Train(ctx, trainDirectory, pipeline.TrainOptions{Backbone: "pixels"})
	if err != nil {
		panic(err)
	}
	inputs := []string{filepath.Join(testDirectory, "blond", "1.mp4")}
	for prediction, err := range p.Predict(ctx, model, inputs, pipeline.PredictOptions{}) {
		if err != nil {
			panic(err)
		}
		fmt.Println(prediction.Status, prediction.Label)
	}
	// Output: ok blond
}
