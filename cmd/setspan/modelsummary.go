package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline"
)

// maxListedAngles is the maximum number of principal angles in the summary of an adapted model.
const maxListedAngles = 20

// printModelSummary prints the summary that info and every command that writes a model show.
func printModelSummary(out io.Writer, modelPath string, info pipeline.Info) error {
	table := newTable(out)
	table.addField("model", "%s (format %d, seed %d)", modelPath, info.Format, info.Seed)
	table.addRow("data", formatTrainingData(info))
	addFeatureRows(table, info.Extraction, info.Detection, info.Width)
	table.addField("head", "%s: %s", info.Head, info.HeadSummary)
	switch {
	case info.Adaptation != nil:
		addAdaptationRows(table, info.Adaptation)
	case info.Extraction != nil && info.Extraction.Tuned != "":
		table.addRow("held-out", "no estimate: the backbone was fine-tuned on every frame")
	default:
		table.addRow("held-out", formatHeldOutAccuracy(info.HeldOut))
	}
	addRejectionRows(table, info.Rejection)
	return table.Flush()
}

func formatTrainingData(info pipeline.Info) string {
	setCount := 0
	frameCount := 0
	for _, class := range info.Classes {
		setCount += class.Sets
		frameCount += class.Frames
	}
	text := fmt.Sprintf("%d classes, %d sets, %d frames", len(info.Classes), setCount, frameCount)
	if info.Skipped > 0 {
		text += fmt.Sprintf("; %s skipped", formatCount(info.Skipped, "input"))
	}
	return text
}

// addFeatureRows describes the feature extraction. extraction is nil for a feature file that records no
// settings, and autoDetection is nil unless --detect auto chose the detection mode.
func addFeatureRows(
	table table, extraction *pipeline.Extraction, autoDetection *pipeline.DetectionChoice, featureDimension int,
) {
	if extraction == nil {
		table.addField("features", "dimension %d, from a feature file", featureDimension)
		return
	}
	sampling := "all frames of a set"
	if extraction.Frames > 0 {
		sampling = fmt.Sprintf("up to %s per set", formatCount(extraction.Frames, "frame"))
	}
	table.addField("features", "%s at %d×%d, dimension %d, %s",
		extraction.GetBackboneName(), extraction.Width, extraction.Height, featureDimension, sampling)
	if extraction.Embedded {
		table.addRow("weights", "embedded in the model")
	}
	detection := string(extraction.Detect)
	if autoDetection != nil {
		detection += fmt.Sprintf(" (auto: faces in %d of %s sampled)",
			autoDetection.WithFaces, formatCount(autoDetection.Sampled, "set"))
	}
	table.addRow("detect", detection)
	if extraction.Calibration != nil {
		table.addRow("precision", formatPrecision(extraction))
	}
}

// formatPrecision returns the precision in use and the result of the INT8 accuracy check.
func formatPrecision(extraction *pipeline.Extraction) string {
	calibration := extraction.Calibration
	outcome := "failed"
	if calibration.IsAccurate() {
		outcome = "passed"
	}
	return fmt.Sprintf("%s (INT8 check %s: cosine similarity %.3f with FP32, %.3f between frames)",
		cmp.Or(extraction.Precision, features.FP32), outcome, 1-calibration.Error, 1-calibration.Spread)
}

func formatHeldOutAccuracy(heldOut logmodel.HeldOut) string {
	if heldOut.Sets == 0 {
		return "no estimate: no validation run, or too few distinct frames or groups to hold out"
	}
	accuracy := float64(heldOut.Correct) / float64(heldOut.Sets)
	text := fmt.Sprintf("%s (%d of %d)", formatPercent(accuracy), heldOut.Correct, heldOut.Sets)
	switch heldOut.TailSets {
	case 0:
		return text + " on the validation sets"
	case heldOut.Sets:
		return text + " on the last quarter of each set, so new footage may do worse"
	default:
		return text + fmt.Sprintf(", %d of them only the last quarter of a set", heldOut.TailSets)
	}
}

func addAdaptationRows(table table, adaptation *pipeline.Adaptation) {
	table.addRow("target", formatCount(adaptation.TargetRows, "unlabelled row"))
	if len(adaptation.Angles) > 0 {
		table.addRow("dimensions", strings.Trim(fmt.Sprint(adaptation.Dims), "[]"))
		addAngleRows(table, adaptation.Angles)
	}
	table.addRow("choices", strings.Join(adaptation.Choices, "; "))
}

// addAngleRows describes the principal angles, in radians, between the source and target subspaces.
func addAngleRows(table table, angles []float64) {
	var texts []string
	degreeSum := 0.0
	for _, angle := range angles {
		degrees := angle * 180 / math.Pi
		degreeSum += degrees
		texts = append(texts, fmt.Sprintf("%.0f°", degrees))
	}
	if len(texts) > maxListedAngles {
		lastText := texts[len(texts)-1]
		texts = append(texts[:maxListedAngles-1], "…", lastText)
	}
	table.addField("shift", "mean principal angle %.0f° at dimension %d (0° is identical, 90° orthogonal)",
		degreeSum/float64(len(angles)), len(angles))
	table.addRow("angles", strings.Join(texts, " "))
}

// addRejectionRows adds the threshold, and the estimated open-set error rates for sets of 1 frame and of the
// default frame count. rejection is nil for an adapted model that was stored without a calibration.
func addRejectionRows(table table, rejection *pipeline.Rejection) {
	if rejection == nil {
		table.addRow("unknown", "never: run `setspan adapt` again to calibrate rejection on the target")
		return
	}
	table.addField("unknown", "below a score of %g", rejection.Threshold)

	var fpirTexts []string
	var falseRejectionTexts []string
	for _, rates := range rejection.Expected {
		if rates.Frames != 1 && rates.Frames != pipeline.DefaultFrames {
			continue
		}
		fpirTexts = append(fpirTexts, formatExpectedRate(rates.FPIR, rates.Frames))
		if rates.FalseRejectionRate != nil {
			text := formatExpectedRate(*rates.FalseRejectionRate, rates.Frames)
			falseRejectionTexts = append(falseRejectionTexts, text)
		}
	}
	table.addField("expected", "FPIR (impostors given a label): %s (from %s)",
		strings.Join(fpirTexts, ", "), rejection.ImpostorEvidence)
	if len(falseRejectionTexts) == 0 {
		table.addRow("", "false rejections: no estimate, because no data could be held out")
		return
	}
	table.addField("", "false rejections: %s (from %s; other footage may do worse)",
		strings.Join(falseRejectionTexts, ", "), rejection.GenuineEvidence)
}

func formatExpectedRate(rate float64, frameCount int) string {
	return fmt.Sprintf("%.0f%% with %s", 100*rate, formatCount(frameCount, "frame"))
}
