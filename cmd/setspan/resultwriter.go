package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/cmd/internal/report"
	"github.com/setspan/setspan/pipeline"
)

var (
	predictionColumns = []string{"input", "status", "label", "score", "frames", "top", "error"}
	appearanceColumns = []string{"input", "track", "start", "end", "status", "label", "score", "frames", "top", "error"}
)

// trackRowFormat has fixed column widths, because rows are printed before the later ones are known.
const trackRowFormat = "%5v  %-10s  %-10s  %s\n"

// outputFormat holds the format flags of predict and scan. The zero value selects text.
type outputFormat struct {
	isJSON bool
	isCSV  bool
}

func (f *outputFormat) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&f.isJSON, "json", false, "print one JSON object per line")
	command.Flags().BoolVar(&f.isCSV, "csv", false, "print CSV with a header row")
	command.MarkFlagsMutuallyExclusive("json", "csv")
}

// resultWriter writes the results of predict or scan, one line each, without buffering.
type resultWriter struct {
	out                 io.Writer
	format              outputFormat
	hasWrittenCSVHeader bool
}

func newResultWriter(out io.Writer, format outputFormat) *resultWriter {
	return &resultWriter{out: out, format: format}
}

func (w *resultWriter) writePrediction(prediction pipeline.Prediction) error {
	switch {
	case w.format.isJSON:
		return json.NewEncoder(w.out).Encode(prediction)
	case w.format.isCSV:
		return w.writeCSVRecord(predictionColumns, buildPredictionRecord(prediction))
	default:
		return w.writePredictionText(prediction)
	}
}

func (w *resultWriter) writeAppearance(appearance pipeline.Appearance) error {
	switch {
	case w.format.isJSON:
		return json.NewEncoder(w.out).Encode(appearance)
	case w.format.isCSV:
		return w.writeCSVRecord(appearanceColumns, buildAppearanceRecord(appearance))
	case appearance.Track == 0: // An error, or a video with no face.
		return w.writePredictionText(appearance.Prediction)
	default:
		return w.writeTrackText(appearance)
	}
}

// writeCSVRecord writes record, preceded by header on the first call.
func (w *resultWriter) writeCSVRecord(header, record []string) error {
	var records [][]string
	if !w.hasWrittenCSVHeader {
		records = append(records, header)
		w.hasWrittenCSVHeader = true
	}
	records = append(records, record)
	return csv.NewWriter(w.out).WriteAll(records)
}

func (w *resultWriter) writePredictionText(prediction pipeline.Prediction) error {
	_, err := fmt.Fprintln(w.out, escapeControlCharacters(prediction.Input+": "+formatPrediction(prediction)))
	return err
}

// writeTrackText writes one track, preceded by the input's name and the header if it is the first of its video.
func (w *resultWriter) writeTrackText(appearance pipeline.Appearance) error {
	var text strings.Builder
	if appearance.Track == 1 {
		fmt.Fprintln(&text, escapeControlCharacters(appearance.Input))
		fmt.Fprintf(&text, trackRowFormat, "track", "start", "end", "answer")
	}
	fmt.Fprintf(&text, trackRowFormat,
		appearance.Track,
		report.FormatTimestamp(appearance.Start),
		report.FormatTimestamp(appearance.End),
		escapeControlCharacters(formatPrediction(appearance.Prediction)))
	_, err := io.WriteString(w.out, text.String())
	return err
}

// formatPrediction returns text such as "ada 0.98 (16 frames; then bo 0.01, cy 0.00)".
func formatPrediction(prediction pipeline.Prediction) string {
	frameCount := formatCount(prediction.Frames, "frame")
	switch prediction.Status {
	case pipeline.StatusNoFace:
		return "no face found"
	case pipeline.StatusError:
		return "error"
	case pipeline.StatusUnknown:
		return fmt.Sprintf("unknown (%s%s)", frameCount, formatCandidates("; nearest ", prediction.Top))
	default:
		runnersUp := formatCandidates("; then ", prediction.Top[1:])
		return fmt.Sprintf("%s %.2f (%s%s)", prediction.Label, prediction.Score, frameCount, runnersUp)
	}
}

// formatCandidates returns prefix and a comma-separated list, or "" if there are no candidates.
func formatCandidates(prefix string, candidates []pipeline.Candidate) string {
	if len(candidates) == 0 {
		return ""
	}
	texts := make([]string, len(candidates))
	for i, candidate := range candidates {
		texts[i] = fmt.Sprintf("%s %.2f", candidate.Label, candidate.Score)
	}
	return prefix + strings.Join(texts, ", ")
}

// buildPredictionRecord returns the cells of predictionColumns.
func buildPredictionRecord(prediction pipeline.Prediction) []string {
	var candidates []string
	for _, candidate := range prediction.Top {
		candidates = append(candidates, fmt.Sprintf("%s:%.4f", candidate.Label, candidate.Score))
	}
	var score string
	var errorMessage string
	switch prediction.Status {
	case pipeline.StatusOK, pipeline.StatusUnknown:
		score = fmt.Sprintf("%.4f", prediction.Score)
	case pipeline.StatusError:
		errorMessage = prediction.Err.Error()
	}
	return []string{
		escapeCSVFormula(prediction.Input),
		string(prediction.Status),
		escapeCSVFormula(prediction.Label),
		score,
		strconv.Itoa(prediction.Frames),
		escapeCSVFormula(strings.Join(candidates, " ")),
		escapeCSVFormula(errorMessage),
	}
}

// buildAppearanceRecord returns the cells of appearanceColumns. Times are in seconds.
func buildAppearanceRecord(appearance pipeline.Appearance) []string {
	var track, start, end string
	if appearance.Track > 0 {
		track = strconv.Itoa(appearance.Track)
		start = fmt.Sprintf("%.3f", appearance.Start.Seconds())
		end = fmt.Sprintf("%.3f", appearance.End.Seconds())
	}
	return slices.Insert(buildPredictionRecord(appearance.Prediction), 1, track, start, end)
}
