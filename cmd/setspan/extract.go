package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/pipeline"
)

type extractFlags struct {
	options    pipeline.ExtractOptions
	outputPath string
	// likeModelPath is the model whose feature settings are used, or empty.
	likeModelPath string
}

func (a *app) newExtractCommand() *cobra.Command {
	var values extractFlags
	command := &cobra.Command{
		Use:   "extract DATA -o FILE.npz",
		Short: "Write the features of videos or images to a NumPy file",
		Long: `Write one feature vector per frame. The train, predict and eval commands accept the file instead of the
media.

DATA is labelled data, as a manifest or a directory with one subdirectory per label, or unlabelled data, as a
video, an image or a flat directory.`,
		Example: "  setspan extract test-clips/ --like people.setspan -o test.npz",
		Args:    requireArguments("DATA"),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.runExtract(ctx, p, args[0], values)
		}),
	}
	addOutputFlag(command, &values.outputPath, "feature `file` to write")
	addFeatureFlags(command, &values.options.FeatureOptions)
	a.addRuntimeFlags(command)
	flags := command.Flags()
	flags.StringVar(&values.likeModelPath, "like", "", "use the backbone and sampling settings of this `model`")
	flags.BoolVar(&values.options.Each, "each", false, "treat each image as a separate set")
	return command
}

func (a *app) runExtract(ctx context.Context, p *pipeline.Pipeline, dataPath string, flags extractFlags) error {
	options := flags.options
	if err := validateOutputPath(flags.outputPath, dataPath, flags.likeModelPath, options.Backbone); err != nil {
		return err
	}
	if flags.likeModelPath != "" {
		model, err := pipeline.Load(flags.likeModelPath)
		if err != nil {
			return err
		}
		options.Like = model
	}
	summary, err := p.Extract(ctx, dataPath, flags.outputPath, options)
	if err != nil {
		return err
	}

	table := newTable(a.console)
	table.addRow("file", flags.outputPath)
	table.addField("data", "%s, %s", formatCount(summary.Sets, "set"), formatCount(summary.Frames, "frame"))
	addFeatureRows(table, &summary.Extraction, summary.Detection, summary.Width)
	if err := table.Flush(); err != nil {
		return err
	}
	if summary.Failed > 0 {
		return errAlreadyReported
	}
	return nil
}
