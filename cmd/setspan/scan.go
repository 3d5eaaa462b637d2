package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/cmd/internal/report"
	"github.com/setspan/setspan/pipeline"
)

type scanFlags struct {
	options    pipeline.ScanOptions
	format     outputFormat
	reportPath string
}

func (a *app) newScanCommand() *cobra.Command {
	var values scanFlags
	command := &cobra.Command{
		Use:   "scan MODEL INPUT...",
		Short: "List who appears when in long videos",
		Long: `Track the faces in each video, and print one prediction per track, with its start and end times.

An INPUT is a video, or a directory or manifest of videos. An interrupted scan resumes from the feature cache.`,
		Example: "  setspan scan people.setspan footage/ --report timeline.html",
		Args:    requireArguments("MODEL", "INPUT..."),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.runScan(ctx, p, args[0], args[1:], values)
		}),
	}
	a.addRuntimeFlags(command)
	command.Flags().Func("fps", fmt.Sprintf("sample `N` frames per second (default: %d)", pipeline.DefaultFPS),
		newFloatParser(&values.options.FPS))
	addThresholdFlag(command, &values.options.Threshold)
	addTopFlag(command, &values.options.Top)
	values.format.addFlags(command)
	addReportFlag(command, &values.reportPath, "a timeline with thumbnails")
	return command
}

func (a *app) runScan(
	ctx context.Context, p *pipeline.Pipeline, modelPath string, inputPaths []string, flags scanFlags,
) error {
	if err := validateReportPath(flags.reportPath, append([]string{modelPath}, inputPaths...)...); err != nil {
		return err
	}
	model, err := pipeline.Load(modelPath)
	if err != nil {
		return err
	}
	writer := newResultWriter(a.console, flags.format)
	var timeline report.Timeline
	hasFailure := false
	for appearance, err := range p.Scan(ctx, model, inputPaths, flags.options) {
		if err != nil {
			return err
		}
		translatePredictionErrors(&appearance.Prediction)
		if appearance.Status == pipeline.StatusError {
			a.console.printError(appearance.Err)
			hasFailure = true
		}
		if err := writer.writeAppearance(appearance); err != nil {
			return err
		}
		if flags.reportPath != "" {
			timeline.Add(appearance)
		}
	}
	if flags.reportPath != "" {
		if err := timeline.Write(ctx, flags.reportPath, modelPath, model); err != nil {
			return err
		}
	}
	if hasFailure {
		return errAlreadyReported
	}
	return nil
}
