package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/pipeline"
)

func (a *app) newEnrollCommand() *cobra.Command {
	var sampling pipeline.Sampling
	command := &cobra.Command{
		Use:   "enroll MODEL LABEL INPUT...",
		Short: "Add a class to a model, or examples to a class",
		Long: `Add the inputs to MODEL as examples of LABEL, and update the file in place. The original training media
are not needed.

An INPUT is a video, an image, a directory, or a manifest or feature file of one class.`,
		Example: "  setspan enroll people.setspan grace grace.mp4",
		Args:    requireArguments("MODEL", "LABEL", "INPUT..."),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			modelPath := args[0]
			label := args[1]
			inputPaths := args[2:]
			updated, err := pipeline.Update(ctx, modelPath, func(model *pipeline.Model) (*pipeline.Model, error) {
				return p.Enroll(ctx, model, label, inputPaths, sampling)
			})
			if err != nil {
				return err
			}
			printClassSize(a.console, updated, label)
			return printModelSummary(a.console, modelPath, updated.Info())
		}),
	}
	addModelSamplingFlags(command, &sampling)
	a.addRuntimeFlags(command)
	return command
}

// printClassSize prints the set and frame counts of the class that label resolves to.
func printClassSize(out io.Writer, model *pipeline.Model, label string) {
	storedLabel, _ := model.ResolveLabel(label)
	for _, class := range model.Info().Classes {
		if class.Label == storedLabel {
			fmt.Fprintf(out, "%s has %s and %s\n\n", escapeControlCharacters(class.Label),
				formatCount(class.Sets, "set"), formatCount(class.Frames, "frame"))
			return
		}
	}
}
