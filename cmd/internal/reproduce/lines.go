package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/cmd/internal/chart"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/subspace"
)

const linesSeedCount = 8

// generateLines returns two classes of lines through the origin of ℝ³, which are points of G(3, 1). Each class is an
// isotropic Gaussian in the tangent plane at its mean.
func generateLines(seed uint64) []logmodel.Set {
	const linesPerClass = 100
	const deviation = 0.15
	// The means are in the xz plane, at these angles in radians from the z axis.
	meanAngles := []float64{-0.2, 0.2}
	rng := rand.New(rand.NewPCG(seed, 0))
	var sets []logmodel.Set
	for range linesPerClass {
		for class, meanAngle := range meanAngles {
			sin, cos := math.Sincos(meanAngle)
			inPlaneOffset := deviation * rng.NormFloat64()
			outOfPlaneOffset := deviation * rng.NormFloat64()
			mean := mat.NewDense(3, 1, []float64{sin, 0, cos})
			tangent := mat.NewDense(3, 1, []float64{inPlaneOffset * cos, outOfPlaneOffset, -inPlaneOffset * sin})
			line := mustGet(subspace.Exp(mean, tangent))
			sets = append(sets, logmodel.Set{Frames: line.T(), Class: class})
		}
	}
	return sets
}

// trainOnLines runs the paper's experiment 4.1, with one random anchor and dense layers of 3×3 and 3×2.
func trainOnLines(seed uint64, useCutLocusPenalty bool) []logmodel.Epoch {
	model := mustGet(logmodel.Train(context.Background(), generateLines(seed), logmodel.Settings{
		Dim:          1,
		Anchors:      1,
		Start:        logmodel.Random,
		Hidden:       []int{3},
		NoFrameLayer: true,
		PlainLayers:  true,
		Epochs:       100,
		AllEpochs:    true,
		Tether:       useCutLocusPenalty,
		Seed:         seed,
		Threads:      1,
	}))
	return model.Report().History
}

// formatHistoryCells returns the loss and the Fisher ratio, each as "first epoch → last epoch".
func formatHistoryCells(history []logmodel.Epoch) (loss, fisherRatio string) {
	const format = "%.2f → %.2f"
	first := history[0]
	last := history[len(history)-1]
	return fmt.Sprintf(format, first.Loss, last.Loss), fmt.Sprintf(format, first.FisherRatio, last.FisherRatio)
}

// printLinesTable also writes two plots to outputDirectory, which must be the directory of the page.
func printLinesTable(outputDirectory string) {
	printTableHeader("Synthetic lines on G(3, 1)",
		"Seed", "Loss, epoch 1 → 100", "Fisher ratio", "Loss without `--tether`", "Fisher ratio without `--tether`")
	histories := make([][]logmodel.Epoch, linesSeedCount)
	for seed := range uint64(linesSeedCount) {
		histories[seed] = trainOnLines(seed, true)
		loss, fisherRatio := formatHistoryCells(histories[seed])
		unpenalizedLoss, unpenalizedFisherRatio := formatHistoryCells(trainOnLines(seed, false))
		printRow(fmt.Sprint(seed), loss, fisherRatio, unpenalizedLoss, unpenalizedFisherRatio)
	}

	fmt.Print("\nThe plots are of training with the cut-locus penalty (`--tether`): the loss and the Fisher ratio " +
		"of seed 0,\nand the squared cosine between each seed's anchor and the Karcher mean.\n\n")
	writePlot(outputDirectory, "lines-loss.svg", "Loss and Fisher ratio by epoch", renderLossPlot(histories[0]))
	writePlot(outputDirectory, "lines-anchor.svg", "Squared cosine by epoch", renderAnchorPlot(histories))
}

func renderLossPlot(history []logmodel.Epoch) []byte {
	loss := chart.Series{Name: "loss"}
	fisherRatio := chart.Series{Name: "Fisher ratio"}
	for _, epoch := range history {
		loss.Values = append(loss.Values, epoch.Loss)
		fisherRatio.Values = append(fisherRatio.Values, epoch.FisherRatio)
	}
	return mustGet(chart.RenderLinePlot("epoch", "", loss, fisherRatio))
}

func renderAnchorPlot(histories [][]logmodel.Epoch) []byte {
	squaredCosines := make([]chart.Series, len(histories))
	for i, history := range histories {
		for _, epoch := range history {
			cosine := math.Cos(epoch.KarcherDistances[0])
			squaredCosines[i].Values = append(squaredCosines[i].Values, cosine*cosine)
		}
	}
	return mustGet(chart.RenderLinePlot("epoch", "squared cosine", squaredCosines...))
}

// writePlot writes svg to a file, and prints the Markdown that embeds it.
func writePlot(outputDirectory, fileName, altText string, svg []byte) {
	exitOnError(os.WriteFile(filepath.Join(outputDirectory, fileName), svg, 0o644))
	fmt.Printf("![%s](%s)\n", altText, fileName)
}
