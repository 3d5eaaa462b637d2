package report

import (
	"bytes"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"

	"github.com/setspan/setspan/pipeline"
)

const (
	// maxTableClasses is the size of the largest table that fits the page's width.
	maxTableClasses = 24
	// maxHeatmapSize is in pixels. With more classes than this, adjacent classes map to one pixel.
	maxHeatmapSize = 512
	// shadeCount is the number of background colors that page.html has for correct and for incorrect cells.
	shadeCount = 3
)

// The heatmap's colors are those of the darkest cells in page.html.
var (
	correctColor   = color.NRGBA{R: 0x1f, G: 0x5f, B: 0xa8}
	incorrectColor = color.NRGBA{R: 0xc6, G: 0x28, B: 0x28}
)

// confusionMatrix is a table of set counts by true and rank-1 label. With more than maxTableClasses classes, the
// table has only the classes of the most frequent confusions, and Heatmap has all classes.
type confusionMatrix struct {
	Labels  []string
	Rows    []confusionRow
	Heatmap template.URL
}

type confusionRow struct {
	Label string
	Cells []confusionCell
}

type confusionCell struct {
	PredictedLabel string
	SetCount       int
	IsDiagonal     bool
	// Shade is ⌈shadeCount × the fraction of the row's sets that are in this cell⌉.
	Shade int
}

type labelPair struct {
	trueLabel      string
	predictedLabel string
}

func newConfusionMatrix(evaluation *pipeline.Evaluation) (confusionMatrix, error) {
	classes := filterSlice(evaluation.Classes, func(class pipeline.ClassResult) bool {
		return class.Sets > 0 || class.Predicted > 0
	})
	setCounts := map[labelPair]int{}
	for _, confusion := range evaluation.Confusions {
		setCounts[labelPair{confusion.Label, confusion.Predicted}] = confusion.Sets
	}
	for _, class := range classes {
		setCounts[labelPair{class.Label, class.Label}] = class.Correct
	}

	var matrix confusionMatrix
	if len(classes) > maxTableClasses {
		var content bytes.Buffer
		if err := png.Encode(&content, drawHeatmap(classes, setCounts)); err != nil {
			return confusionMatrix{}, err
		}
		matrix.Heatmap = encodeDataURL("image/png", content.Bytes())
		classes = selectMostConfusedClasses(classes, evaluation.Confusions)
	}
	for _, trueClass := range classes {
		row := confusionRow{Label: trueClass.Label}
		for _, predictedClass := range classes {
			setCount := setCounts[labelPair{trueClass.Label, predictedClass.Label}]
			row.Cells = append(row.Cells, confusionCell{
				PredictedLabel: predictedClass.Label,
				SetCount:       setCount,
				IsDiagonal:     predictedClass.Label == trueClass.Label,
				Shade:          int(math.Ceil(shadeCount * float64(setCount) / float64(max(1, trueClass.Sets)))),
			})
		}
		matrix.Labels = append(matrix.Labels, trueClass.Label)
		matrix.Rows = append(matrix.Rows, row)
	}
	return matrix, nil
}

// selectMostConfusedClasses returns at most maxTableClasses classes. confusions must be in descending order of count.
func selectMostConfusedClasses(classes []pipeline.ClassResult, confusions []pipeline.Confusion) []pipeline.ClassResult {
	isSelected := map[string]bool{}
	for _, confusion := range confusions {
		if len(isSelected)+2 > maxTableClasses {
			break
		}
		isSelected[confusion.Label] = true
		isSelected[confusion.Predicted] = true
	}
	return filterSlice(classes, func(class pipeline.ClassResult) bool { return isSelected[class.Label] })
}

// drawHeatmap draws each nonzero cell as a pixel whose opacity grows with its fraction of the row's sets.
func drawHeatmap(classes []pipeline.ClassResult, setCounts map[labelPair]int) *image.NRGBA {
	const minAlpha = 140
	classIndexes := map[string]int{}
	for i, class := range classes {
		classIndexes[class.Label] = i
	}
	size := min(len(classes), maxHeatmapSize)
	heatmap := image.NewNRGBA(image.Rect(0, 0, size, size))
	for pair, setCount := range setCounts {
		if setCount == 0 {
			continue
		}
		row := classIndexes[pair.trueLabel]
		column := classIndexes[pair.predictedLabel]
		cellColor := incorrectColor
		if row == column {
			cellColor = correctColor
		}
		cellColor.A = uint8(minAlpha + (math.MaxUint8-minAlpha)*setCount/max(1, classes[row].Sets))
		x := column * size / len(classes)
		y := row * size / len(classes)
		if hasHigherPriority(cellColor, heatmap.NRGBAAt(x, y)) {
			heatmap.SetNRGBA(x, y, cellColor)
		}
	}
	return heatmap
}

// hasHigherPriority orders the cells that map to one pixel: incorrect (red) over correct, then by opacity.
func hasHigherPriority(candidate, current color.NRGBA) bool {
	if candidate.R != current.R {
		return candidate.R > current.R
	}
	return candidate.A > current.A
}
