package logmodel_test

import (
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/logmodel"
)

// This example trains the log layer with caller-supplied bases and a custom loss, without cgo.
// The loss is half the mean squared norm of the tangents, so the anchor converges to the Karcher mean of the bases.
func ExampleLayer() {
	newLine := func(degrees float64) *mat.Dense {
		sin, cos := math.Sincos(degrees * math.Pi / 180)
		return mat.NewDense(2, 1, []float64{cos, sin})
	}
	bases := []*mat.Dense{newLine(20), newLine(30), newLine(70)}

	layer, err := logmodel.NewLayer(newLine(0))
	if err != nil {
		log.Fatal(err)
	}
	for range 50 {
		pass, err := layer.Forward(bases...)
		if err != nil {
			log.Fatal(err)
		}
		var lossGradient mat.Dense // This is the gradient with respect to pass.Tangents.
		lossGradient.Scale(1/float64(len(bases)), pass.Tangents)
		gradients, err := pass.AnchorGradients(&lossGradient)
		if err != nil {
			log.Fatal(err)
		}
		if err := layer.Step(gradients, 0.5); err != nil {
			log.Fatal(err)
		}
	}

	anchor := layer.Anchors()[0]
	fmt.Printf("%.1f°\n", math.Atan2(anchor.At(1, 0), anchor.At(0, 0))*180/math.Pi)
	// Output: 40.0°
}
