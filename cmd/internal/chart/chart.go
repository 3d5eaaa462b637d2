// Package chart renders line, scatter and box plots as SVG with gonum/plot. Each Render function returns an error
// if a value is NaN or infinite.
package chart

import (
	"bytes"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Sizes are in points.
const (
	plotWidth         = 360
	plotHeight        = 240
	scatterPlotHeight = 320
	plotMargin        = 8
	boxWidth          = 24
	fontSize          = 11
)

// maxMarkedValues is the length of the longest series whose line has a marker at each value.
const maxMarkedValues = 40

// palette is Paul Tol's muted scheme plus black, which most color-blind readers can distinguish.
var palette = [...]color.RGBA{
	{0x33, 0x22, 0x88, 0xff},
	{0xcc, 0x66, 0x77, 0xff},
	{0x11, 0x77, 0x33, 0xff},
	{0xdd, 0xcc, 0x77, 0xff},
	{0x88, 0xcc, 0xee, 0xff},
	{0x88, 0x22, 0x55, 0xff},
	{0x44, 0xaa, 0x99, 0xff},
	{0x99, 0x99, 0x33, 0xff},
	{0xaa, 0x44, 0x99, 0xff},
	{0x22, 0x22, 0x22, 0xff},
}

// PaletteSize is the number of series that have distinct colors.
const PaletteSize = len(palette)

// GetSeriesColor returns the color of a series. The colors repeat after [PaletteSize] series.
func GetSeriesColor(seriesIndex int) color.RGBA { return palette[seriesIndex%PaletteSize] }

// Series is the data of one line or one box.
type Series struct {
	// Name is the label in the legend or under the box. A line with no name is not in the legend.
	Name   string
	Values []float64
}

// Point is a marker in a scatter plot.
type Point struct {
	Position [2]float64
	// SeriesIndex selects the color, by [GetSeriesColor].
	SeriesIndex int
	// IsTriangle draws a triangle. The default is a circle.
	IsTriangle bool
}

// RenderLinePlot plots the values of each series at x = 1, 2, …. The y axis starts at 0.
func RenderLinePlot(xLabel, yLabel string, allSeries ...Series) ([]byte, error) {
	figure := newPlot(xLabel, yLabel)
	figure.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: color.Gray{Y: 225}, Width: 0.5}})
	legendRowCount := 0
	for i, series := range allSeries {
		points := make(plotter.XYs, len(series.Values))
		for j, value := range series.Values {
			points[j] = plotter.XY{X: float64(j + 1), Y: value}
		}
		line, markers, err := plotter.NewLinePoints(points)
		if err != nil {
			return nil, err
		}
		line.Color = GetSeriesColor(i)
		line.Width = 1.4
		figure.Add(line)
		if len(points) <= maxMarkedValues {
			markers.GlyphStyle = draw.GlyphStyle{Color: line.Color, Radius: 1.8, Shape: draw.CircleGlyph{}}
			figure.Add(markers)
		}
		if series.Name != "" {
			figure.Legend.Add(series.Name, line)
			legendRowCount++
		}
	}
	// Each legend row extends the y axis by 10%, so that the legend does not overlap the lines.
	figure.Y.Min = 0
	figure.Y.Max = max(figure.Y.Max, 1e-9) * (1.05 + 0.1*float64(legendRowCount))
	figure.X.Tick.Marker = plot.TickerFunc(computeIntegerTicks)
	return renderSVG(figure, plotHeight)
}

// RenderScatterPlot plots points without axes, for embeddings whose coordinates have no unit.
func RenderScatterPlot(points []Point) ([]byte, error) {
	positions := make(plotter.XYs, len(points))
	for i, point := range points {
		positions[i] = plotter.XY{X: point.Position[0], Y: point.Position[1]}
	}
	scatter, err := plotter.NewScatter(positions)
	if err != nil {
		return nil, err
	}
	scatter.GlyphStyleFunc = func(i int) draw.GlyphStyle {
		seriesColor := GetSeriesColor(points[i].SeriesIndex)
		if points[i].IsTriangle {
			return draw.GlyphStyle{Color: seriesColor, Radius: 3.6, Shape: draw.PyramidGlyph{}}
		}
		return draw.GlyphStyle{Color: seriesColor, Radius: 2.6, Shape: draw.CircleGlyph{}}
	}
	figure := newPlot("", "")
	figure.HideAxes()
	figure.Add(scatter)
	return renderSVG(figure, scatterPlotHeight)
}

// RenderBoxPlot plots the distribution of the values of each series as one box.
func RenderBoxPlot(yLabel string, allSeries ...Series) ([]byte, error) {
	figure := newPlot("", yLabel)
	var names []string
	for i, series := range allSeries {
		box, err := plotter.NewBoxPlot(boxWidth, float64(i), plotter.Values(series.Values))
		if err != nil {
			return nil, err
		}
		box.FillColor = color.RGBA{0xdd, 0xe8, 0xf4, 0xff}
		figure.Add(box)
		names = append(names, series.Name)
	}
	figure.NominalX(names...)
	figure.X.Min = -0.5
	figure.X.Max = float64(len(allSeries)) - 0.5
	return renderSVG(figure, plotHeight)
}

func newPlot(xLabel, yLabel string) *plot.Plot {
	figure := plot.New()
	figure.X.Label.Text = xLabel
	figure.Y.Label.Text = yLabel
	// A left-aligned legend has its text last, so a wider fallback font cannot overlap the line samples.
	figure.Legend.Top = true
	figure.Legend.Left = true
	figure.Legend.XOffs = 12
	figure.Legend.Padding = 2
	for _, textFont := range []*font.Font{
		&figure.X.Label.TextStyle.Font,
		&figure.Y.Label.TextStyle.Font,
		&figure.X.Tick.Label.Font,
		&figure.Y.Tick.Label.Font,
		&figure.Legend.TextStyle.Font,
	} {
		textFont.Variant = "Sans"
		textFont.Size = fontSize
	}
	return figure
}

func renderSVG(figure *plot.Plot, height vg.Length) ([]byte, error) {
	svgCanvas := vgsvg.New(plotWidth, height)
	canvas := draw.New(svgCanvas)
	canvas.FillPolygon(color.White, []vg.Point{{}, {X: plotWidth}, {X: plotWidth, Y: height}, {Y: height}})
	figure.Draw(draw.Crop(canvas, plotMargin, -plotMargin, plotMargin, -plotMargin))
	var svg bytes.Buffer
	if _, err := svgCanvas.WriteTo(&svg); err != nil {
		return nil, err
	}
	return svg.Bytes(), nil
}

// computeIntegerTicks returns the multiples of a step in [low, high]. The step is 1, 2 or 5 times a power of ten,
// and divides the range into at most 8 intervals.
func computeIntegerTicks(low, high float64) []plot.Tick {
	const maxIntervals = 8
	step := math.Pow(10, math.Floor(math.Log10(max(1, (high-low)/2))))
	for _, factor := range []float64{2, 2.5} {
		if (high-low)/step > maxIntervals {
			step *= factor
		}
	}
	var ticks []plot.Tick
	for value := math.Ceil(low/step) * step; value <= high; value += step {
		ticks = append(ticks, plot.Tick{Value: value, Label: strconv.Itoa(int(value))})
	}
	return ticks
}
