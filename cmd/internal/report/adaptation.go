package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/cmd/internal/chart"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline"
)

// buildAdaptationDiagnostics plots the principal angles between the domains, and t-SNE embeddings of both domains
// before and after adaptation. head is that of model, and testSets represent the target domain.
func buildAdaptationDiagnostics(
	model *pipeline.Model, head *adapt.Model, testSets []pipeline.Example,
) (diagnostics, error) {
	result := diagnostics{Legend: newLegend(testSets)}
	if angles := head.Report().Angles; len(angles) > 0 {
		if err := result.addLinePlots(buildPrincipalAnglePlot(angles)); err != nil {
			return diagnostics{}, err
		}
	}
	sourceSets, err := model.ListSamples()
	if err != nil {
		return diagnostics{}, err
	}
	if len(testSets) == 0 {
		return result, nil
	}

	sourceRows, sourcePoints := sampleFeatureRows(sourceSets, result.Legend)
	targetRows, targetPoints := sampleFeatureRows(testSets, result.Legend)
	for i := range targetPoints {
		targetPoints[i].IsTriangle = true
	}
	adaptedRows, adaptedSourcePoints := sampleAdaptedSourceRows(model, head, result.Legend)
	adaptedTarget, err := head.Embed(targetRows)
	if err != nil {
		return diagnostics{}, err
	}
	for i := range targetRows {
		adaptedRows = append(adaptedRows, adaptedTarget.RawRowView(i))
	}

	err = result.addTSNEPlots(tsnePlot{
		title:           "Before adaptation",
		caption:         "t-SNE of the features. Circles are the source domain, and triangles the evaluated data.",
		points:          slices.Concat(sourcePoints, targetPoints),
		squaredDistance: newSquaredEuclideanDistance(normalizeRows(slices.Concat(sourceRows, targetRows))),
	}, tsnePlot{
		title:           "After adaptation",
		caption:         "t-SNE of both domains in the space in which the model classifies.",
		points:          slices.Concat(adaptedSourcePoints, targetPoints),
		squaredDistance: newSquaredEuclideanDistance(adaptedRows),
	})
	return result, err
}

func buildPrincipalAnglePlot(radians []float64) linePlot {
	degrees := floats.ScaleTo(make([]float64, len(radians)), 180/math.Pi, radians)
	return linePlot{
		title:   "Principal angles",
		caption: "Between the source and target subspaces: 0° is a common direction, and 90° an orthogonal one.",
		xLabel:  "direction",
		yLabel:  "degrees",
		series:  []chart.Series{{Values: degrees}},
	}
}

// sampleFeatureRows returns at most tsnePointCount feature rows of the classes in classLegend, and a point for each.
func sampleFeatureRows(sets []pipeline.Example, classLegend legend) (nn.Rows, []chart.Point) {
	var rows nn.Rows
	var points []chart.Point
	for _, set := range classLegend.filterExamples(sets) {
		for _, row := range set.Features {
			rows = append(rows, row)
			points = append(points, chart.Point{SeriesIndex: classLegend.seriesIndexes[set.Label]})
		}
	}
	return sampling.SampleUniformly(rows, tsnePointCount), sampling.SampleUniformly(points, tsnePointCount)
}

// sampleAdaptedSourceRows is like sampleFeatureRows for the source rows that head stores in its adapted space.
func sampleAdaptedSourceRows(
	model *pipeline.Model, head *adapt.Model, classLegend legend,
) ([][]float64, []chart.Point) {
	var rows [][]float64
	var points []chart.Point
	source, classIndexes := head.Source()
	classes := model.Info().Classes
	for i, classIndex := range classIndexes {
		if seriesIndex, ok := classLegend.seriesIndexes[classes[classIndex].Label]; ok {
			rows = append(rows, mat.Row(nil, i, source))
			points = append(points, chart.Point{SeriesIndex: seriesIndex})
		}
	}
	return sampling.SampleUniformly(rows, tsnePointCount), sampling.SampleUniformly(points, tsnePointCount)
}

// normalizeRows returns float64 copies of rows with unit L2 norm. A zero row stays zero.
func normalizeRows(rows nn.Rows) [][]float64 {
	const minNorm = 1e-300
	normalized := make([][]float64, len(rows))
	for i, row := range rows {
		normalized[i] = make([]float64, len(row))
		nn.ConvertValues(normalized[i], row)
		floats.Scale(1/max(floats.Norm(normalized[i], 2), minNorm), normalized[i])
	}
	return normalized
}
