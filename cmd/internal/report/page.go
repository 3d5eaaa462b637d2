package report

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"

	"github.com/setspan/setspan/internal/atomicfile"
	"github.com/setspan/setspan/pipeline"
)

// pageTemplate refers to fields and methods by name, which only the tests check.
//
//go:embed page.html
var pageTemplate string

// page is the data of pageTemplate.
type page struct {
	Title      string
	Properties []property
	// Comparison and AccuracyPlot are set for a comparison.
	Comparison   *pipeline.Comparison
	AccuracyPlot figure
	// Sections has one entry for an evaluation, and one per head for a comparison.
	Sections []section
	// Videos is set for a scan.
	Videos []*videoTimeline
}

// property is a row of the list under the page's title.
type property struct {
	Name  string
	Value string
}

type figure struct {
	Title   string
	Caption string
	Image   template.URL
}

func newSVGFigure(title, caption string, svg []byte) figure {
	return figure{Title: title, Caption: caption, Image: encodeDataURL("image/svg+xml", svg)}
}

func encodeDataURL(mediaType string, content []byte) template.URL {
	return template.URL("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(content))
}

func formatPercent(fraction float64) string {
	return fmt.Sprintf("%.1f%%", 100*fraction)
}

func formatPercentagePoints(fraction float64) string {
	return fmt.Sprintf("%.1f", 100*fraction)
}

func writePage(path string, data page) error {
	parsedTemplate, err := template.New("page").Funcs(template.FuncMap{
		"formatPercent":          formatPercent,
		"formatPercentagePoints": formatPercentagePoints,
		"formatTimestamp":        FormatTimestamp,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	// The page can contain faces, so it has the permissions of a model file.
	return atomicfile.WriteFile(path, 0o600, func(writer io.Writer) error {
		return parsedTemplate.Execute(writer, data)
	})
}
