package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/pipeline"
)

type predictFlags struct {
	options pipeline.PredictOptions
	format  outputFormat
}

func (a *app) newPredictCommand() *cobra.Command {
	var values predictFlags
	command := &cobra.Command{
		Use:   "predict MODEL INPUT...",
		Short: "Identify the subject of each video or directory of images",
		Long: `Print one prediction per set, in input order: a label and its score, or unknown.

An INPUT is a video, an image, a manifest, a feature file or a directory. The images directly in a directory are
one set, and each video or subdirectory in it is another.`,
		Example: `  setspan predict people.setspan clip.mp4 images/
  setspan predict people.setspan images/ --each --csv`,
		Args: requireArguments("MODEL", "INPUT..."),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.runPredict(ctx, p, args[0], args[1:], values)
		}),
	}
	a.addPredictFlags(command, &values.options)
	addTopFlag(command, &values.options.Top)
	values.format.addFlags(command)
	return command
}

func (a *app) runPredict(
	ctx context.Context, p *pipeline.Pipeline, modelPath string, inputPaths []string, flags predictFlags,
) error {
	model, err := pipeline.Load(modelPath)
	if err != nil {
		return err
	}
	writer := newResultWriter(a.console, flags.format)
	hasFailure := false
	for prediction, err := range p.Predict(ctx, model, inputPaths, flags.options) {
		if err != nil {
			return err
		}
		translatePredictionErrors(&prediction)
		for _, inputErr := range listPredictionErrors(prediction) {
			a.console.printError(inputErr)
			hasFailure = true
		}
		if err := writer.writePrediction(prediction); err != nil {
			return err
		}
		if len(prediction.Mixed) > 0 {
			a.console.printWarning(newMixedClassesWarning(prediction))
		}
	}
	if hasFailure {
		return errAlreadyReported
	}
	return nil
}

// listPredictionErrors returns the errors of the skipped files, and then that of the set if it failed.
func listPredictionErrors(prediction pipeline.Prediction) []error {
	errs := slices.Clone(prediction.Skipped)
	if prediction.Status == pipeline.StatusError {
		errs = append(errs, prediction.Err)
	}
	return errs
}

func newMixedClassesWarning(prediction pipeline.Prediction) error {
	warning := fmt.Errorf("%s shows more than one class: %s", prediction.Input, strings.Join(prediction.Mixed, ", "))
	return hint.Add(warning, "use `setspan scan` for one result per face track, or --each for one per image")
}
