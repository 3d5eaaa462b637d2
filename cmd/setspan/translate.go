package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/setspan/setspan/pipeline"
)

// Library messages name Go options as Type.Field and calls as Type.Method. This file rewrites those names
// as flags and commands. translate_test.go checks the tables against the libraries' string literals.

// optionTypes lists the structs whose fields the flags set. They embed and mirror each other,
// and a field name has the same meaning in all of them.
var optionTypes = []string{
	"Options", "Sampling", "FeatureOptions", "ONNXOptions", "TrainOptions", "PredictOptions", "ScanOptions",
	"CompareOptions", "ExtractOptions", "AdaptOptions", "Settings", "Convolutions", "Store",
}

// flagByField maps a field of any of optionTypes to the flag, or the environment variable, that sets it.
var flagByField = map[string]string{
	// pipeline.Options and models.Store.
	"Device":    "--device",
	"Precision": "--precision",
	"Threads":   "--threads",
	"NoCache":   "--no-cache",
	"Weights":   "--weights",
	"Directory": "--weights",
	"Endpoint":  "HF_ENDPOINT",

	// pipeline.Sampling, FeatureOptions and ONNXOptions.
	"Detect":    "--detect",
	"Frames":    "--frames",
	"Crops":     "--crops",
	"Backbone":  "--backbone",
	"Size":      "--size",
	"Scale":     "--scale",
	"Mean":      "--mean",
	"Deviation": "--std",
	"BGR":       "--channels",
	"Output":    "--onnx-output",

	// pipeline.TrainOptions and the heads' Settings.
	"Head":           "--head",
	"Finetune":       "--finetune",
	"FinetuneEpochs": "--finetune-epochs",
	"FinetuneRate":   "--finetune-rate",
	"FrameWidth":     "--frame-width",
	"Normalize":      "--normalize",
	"Dim":            "--dim",
	"Cutoff":         "--cutoff",
	"PlainPCA":       "--plain-pca",
	"Anchors":        "--anchors",
	"Start":          "--start",
	"Tether":         "--tether",
	"Hidden":         "--hidden",
	"PlainLayers":    "--plain-layers",
	"Filters":        "--filters",
	"Pooling":        "--pooling",
	"Epochs":         "--epochs",
	"AllEpochs":      "--all-epochs",
	"BatchSize":      "--batch-size",
	"LearningRate":   "--learning-rate",
	"AnchorRate":     "--anchor-rate",
	"WholeSets":      "--whole-sets",
	"Variants":       "--variants",
	"Seed":           "--seed",

	// pipeline.PredictOptions, ScanOptions, CompareOptions, ExtractOptions and AdaptOptions.
	"Top":        "--top",
	"Threshold":  "--threshold",
	"Each":       "--each",
	"FPS":        "--fps",
	"Heads":      "--heads",
	"TrainSets":  "--train-sets",
	"Repeats":    "--repeats",
	"Lengths":    "--lengths",
	"Like":       "--like",
	"Labelled":   "--labelled",
	"Method":     "--method",
	"Classifier": "--classifier",
}

// commandByMethod maps a library method to the command, or the flag, that calls it.
var commandByMethod = map[string]string{
	"Pipeline.Train":         "`setspan train`",
	"Pipeline.Enroll":        "`setspan enroll`",
	"Pipeline.Forget":        "`setspan forget`",
	"Pipeline.Adapt":         "`setspan adapt`",
	"Pipeline.Predict":       "`setspan predict`",
	"Pipeline.Scan":          "`setspan scan`",
	"Pipeline.Evaluate":      "`setspan eval`",
	"Pipeline.Compare":       "`setspan compare`",
	"Pipeline.Extract":       "`setspan extract`",
	"Pipeline.Doctor":        "`setspan doctor`",
	"Pipeline.EmbedBackbone": "--embed-backbone",
	"Model.Info":             "`setspan info`",
}

// wordPattern matches a word with any slashes, dots and quotes that adjoin it, but not a sentence's final period.
// A path such as clips/Options.Device or a quoted label is thus one word, which is in no table.
var wordPattern = regexp.MustCompile(`[^\s()\[\],;:=]*[^\s()\[\],;:=.]`)

// verbReplacer adapts the verb before a method that has become a command or a flag.
var verbReplacer = strings.NewReplacer("call `setspan ", "run `setspan ", "call --", "pass --")

// translateMessage replaces the Go options and methods in a library message with flags and commands.
func translateMessage(message string) string {
	return verbReplacer.Replace(wordPattern.ReplaceAllStringFunc(message, translateWord))
}

func translateWord(word string) string {
	if word == fmt.Sprint(explicitZero) {
		return "0" // The value that the user gave.
	}
	if command, ok := commandByMethod[word]; ok {
		return command
	}
	typeName, fieldName, _ := strings.Cut(word, ".")
	flag, ok := flagByField[fieldName]
	if ok && slices.Contains(optionTypes, typeName) {
		return flag
	}
	return word
}

// translatedError is a library error whose message names flags and commands.
type translatedError struct {
	cause error
}

func (e translatedError) Error() string { return translateMessage(e.cause.Error()) }
func (e translatedError) Unwrap() error { return e.cause }

// translatePredictionErrors translates the errors that JSON, CSV and HTML output take from prediction.
func translatePredictionErrors(prediction *pipeline.Prediction) {
	if prediction.Err != nil {
		prediction.Err = translatedError{prediction.Err}
	}
	for i, err := range prediction.Skipped {
		prediction.Skipped[i] = translatedError{err}
	}
}

func translateEvaluationErrors(evaluation *pipeline.Evaluation) {
	for i := range evaluation.Mistakes {
		translatePredictionErrors(&evaluation.Mistakes[i].Prediction)
	}
}
