package report

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/cmd/internal/chart"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline"
	"github.com/setspan/setspan/subspace"
)

const (
	// maxSubsetsPerSet bounds the random subsets that stand for one test set in a t-SNE plot.
	maxSubsetsPerSet = 9
	minTSNEPoints    = 3
)

// buildLogHeadDiagnostics plots head's training history, and t-SNE embeddings of the subspaces and the tangent
// vectors of testSets. These are the plots of the log-model paper.
func buildLogHeadDiagnostics(head *logmodel.Model, testSets []pipeline.Example) (diagnostics, error) {
	result := diagnostics{Legend: newLegend(testSets)}
	if err := result.addLinePlots(buildHistoryPlots(head.Report())...); err != nil {
		return diagnostics{}, err
	}

	var points []chart.Point
	var bases []nn.Matrix[float64]
	var tangents [][]float64
	settings := head.Settings()
	for _, set := range appendRandomSubsets(result.Legend.filterExamples(testSets)) {
		// Either call can fail for a subset of blank frames, which has no subspace. It is not plotted.
		basis, err := subspace.PCA(nn.Rows(set.Features), settings.Dim, settings.Cutoff)
		if err != nil {
			continue
		}
		tangent, err := head.Tangent(nn.Rows(set.Features))
		if err != nil {
			continue
		}
		points = append(points, chart.Point{SeriesIndex: result.Legend.seriesIndexes[set.Label]})
		bases = append(bases, nn.StackColumns[float64](basis))
		tangents = append(tangents, tangent)
	}
	if len(points) < minTSNEPoints {
		return result, nil
	}
	err := result.addTSNEPlots(tsnePlot{
		title: "Subspaces",
		caption: "t-SNE of test sets and random halves of them, " +
			"by the principal angles between their subspaces of backbone features.",
		points:          points,
		squaredDistance: newSquaredSubspaceDistance(bases),
	}, tsnePlot{
		title:           "Tangent vectors",
		caption:         "t-SNE of the log layer's output for the same sets.",
		points:          points,
		squaredDistance: newSquaredEuclideanDistance(tangents),
	})
	return result, err
}

// newSquaredSubspaceDistance returns the function 1 − ‖Bᵢ Bⱼᵀ‖²_F / min(mᵢ, mⱼ), the mean squared sine of the
// principal angles. Bᵢ = bases[i] is mᵢ×d with orthonormal rows.
func newSquaredSubspaceDistance(bases []nn.Matrix[float64]) func(i, j int) float64 {
	return func(i, j int) float64 {
		product := nn.MultiplyMatrices(bases[i].AsFactor(), bases[j].AsTransposedFactor())
		squaredCosineSum := math.Pow(mat.Norm(product.AsColumns(), 2), 2)
		return 1 - squaredCosineSum/float64(min(product.Rows, product.Cols))
	}
}

// appendRandomSubsets returns sets, followed by as many random halves of each as tsnePointCount allows.
func appendRandomSubsets(sets []pipeline.Example) []pipeline.Example {
	rng := rand.New(rand.NewPCG(0, 0))
	result := slices.Clone(sets)
	for range maxSubsetsPerSet {
		if len(result)+len(sets) > tsnePointCount {
			break
		}
		for _, set := range sets {
			subset := pipeline.Example{Label: set.Label}
			permutation := rng.Perm(len(set.Features))
			for _, frameIndex := range permutation[:len(permutation)/2] {
				subset.Features = append(subset.Features, set.Features[frameIndex])
			}
			if len(subset.Features) > 0 {
				result = append(result, subset)
			}
		}
	}
	return result
}

// buildHistoryPlots returns the loss, the Fisher ratio and the anchors' distances from the Karcher mean, by epoch.
func buildHistoryPlots(training logmodel.Report) []linePlot {
	if len(training.History) == 0 {
		return nil
	}
	trainingLoss := chart.Series{Name: "training"}
	var fisherRatio chart.Series
	anchorDistances := make([]chart.Series, min(len(training.History[0].KarcherDistances), chart.PaletteSize))
	for _, epoch := range training.History {
		trainingLoss.Values = append(trainingLoss.Values, epoch.Loss)
		fisherRatio.Values = append(fisherRatio.Values, epoch.FisherRatio)
		for i := range min(len(anchorDistances), len(epoch.KarcherDistances)) {
			anchorDistances[i].Values = append(anchorDistances[i].Values, epoch.KarcherDistances[i])
		}
	}
	losses := []chart.Series{trainingLoss}
	if len(training.Validation) > 0 {
		losses = append(losses, chart.Series{Name: "validation", Values: training.Validation})
	}
	return []linePlot{{
		title:   "Loss",
		caption: "Cross-entropy. The validation loss is from a separate run, which chose the number of epochs.",
		xLabel:  "epoch",
		yLabel:  "loss",
		series:  losses,
	}, {
		title:   "Fisher ratio",
		caption: "Between-class scatter of the tangent vectors, divided by their within-class scatter.",
		xLabel:  "epoch",
		yLabel:  "ratio",
		series:  []chart.Series{fisherRatio},
	}, {
		title:   "Anchor distance from the Karcher mean",
		caption: "Each anchor's geodesic distance from the mean of a sample of training subspaces.",
		xLabel:  "epoch",
		yLabel:  "radians",
		series:  anchorDistances,
	}}
}
