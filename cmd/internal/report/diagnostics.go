package report

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/setspan/setspan/cmd/internal/chart"
	"github.com/setspan/setspan/cmd/internal/tsne"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline"
)

// tsnePointCount is the number of points per domain that a t-SNE plot aims for. Exact t-SNE is quadratic in it.
const tsnePointCount = 200

// diagnostics are the plots of one head.
type diagnostics struct {
	LinePlots []figure
	TSNEPlots []figure
	// Legend applies to all TSNEPlots.
	Legend legend
}

// legend assigns a color to each class that the t-SNE plots show.
type legend struct {
	Entries []legendEntry
	// Note is set if some classes are omitted.
	Note string
	// seriesIndexes maps the label of each entry to its [chart.Point.SeriesIndex].
	seriesIndexes map[string]int
}

type legendEntry struct {
	Label string
	Color template.CSS
}

// newLegend selects at most [chart.PaletteSize] of the labels in examples, evenly spaced in order of appearance.
func newLegend(examples []pipeline.Example) legend {
	var labels []string
	for _, example := range examples {
		if !slices.Contains(labels, example.Label) {
			labels = append(labels, example.Label)
		}
	}
	result := legend{seriesIndexes: map[string]int{}}
	for i, label := range sampling.SampleUniformly(labels, chart.PaletteSize) {
		rgb := chart.GetSeriesColor(i)
		cssColor := template.CSS(fmt.Sprintf("#%02x%02x%02x", rgb.R, rgb.G, rgb.B))
		result.Entries = append(result.Entries, legendEntry{Label: label, Color: cssColor})
		result.seriesIndexes[label] = i
	}
	if len(labels) > chart.PaletteSize {
		result.Note = fmt.Sprintf("The t-SNE plots show %d of the classes.", chart.PaletteSize)
	}
	return result
}

// filterExamples returns the examples whose label is in the legend.
func (l legend) filterExamples(examples []pipeline.Example) []pipeline.Example {
	return filterSlice(examples, func(example pipeline.Example) bool {
		_, ok := l.seriesIndexes[example.Label]
		return ok
	})
}

// linePlot is the input of [diagnostics.addLinePlots].
type linePlot struct {
	title   string
	caption string
	xLabel  string
	yLabel  string
	series  []chart.Series
}

func (d *diagnostics) addLinePlots(plots ...linePlot) error {
	for _, plot := range plots {
		svg, err := chart.RenderLinePlot(plot.xLabel, plot.yLabel, plot.series...)
		if err != nil {
			return fmt.Errorf("cannot render the plot %q: %w", plot.title, err)
		}
		d.LinePlots = append(d.LinePlots, newSVGFigure(plot.title, plot.caption, svg))
	}
	return nil
}

// tsnePlot is the input of [diagnostics.addTSNEPlots].
type tsnePlot struct {
	title   string
	caption string
	// points give the colors and shapes. Their positions are overwritten.
	points          []chart.Point
	squaredDistance func(i, j int) float64
}

func (d *diagnostics) addTSNEPlots(plots ...tsnePlot) error {
	for _, plot := range plots {
		for i, position := range tsne.Embed(len(plot.points), plot.squaredDistance) {
			plot.points[i].Position = position
		}
		svg, err := chart.RenderScatterPlot(plot.points)
		if err != nil {
			return fmt.Errorf("cannot render the plot %q: %w", plot.title, err)
		}
		d.TSNEPlots = append(d.TSNEPlots, newSVGFigure(plot.title, plot.caption, svg))
	}
	return nil
}

// newSquaredEuclideanDistance returns the function ‖vectors[i] − vectors[j]‖².
func newSquaredEuclideanDistance(vectors [][]float64) func(i, j int) float64 {
	return func(i, j int) float64 {
		return math.Pow(floats.Distance(vectors[i], vectors[j], 2), 2)
	}
}
