package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/pipeline"
)

func (a *app) newAdaptCommand() *cobra.Command {
	var options pipeline.AdaptOptions
	var output modelOutput
	command := &cobra.Command{
		Use:   "adapt SOURCE TARGET -o MODEL",
		Short: "Create a model for a new camera from its unlabelled images",
		Long: `Create a model for a target domain, such as a new camera, without labels from that domain. The other
commands use the result like any other model.

SOURCE is labelled data, as for train, or a trained model. TARGET is a directory, a video, a manifest or a
feature file from the target domain. Any labels in TARGET are ignored.`,
		Example: "  setspan adapt catalogue/ webcam-images/ -o webcam.setspan",
		Args:    requireArguments("SOURCE", "TARGET"),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			sourcePath := args[0]
			targetPath := args[1]
			err := validateOutputPath(output.path, sourcePath, targetPath, options.Labelled, options.Backbone)
			if err != nil {
				return err
			}
			model, err := p.Adapt(ctx, sourcePath, targetPath, options)
			if err != nil {
				return err
			}
			return a.saveModel(ctx, p, model, output)
		}),
	}
	output.addFlags(command)
	addFeatureFlags(command, &options.FeatureOptions)
	a.addRuntimeFlags(command)
	flags := command.Flags()
	flags.StringVar(&options.Labelled, "labelled", "", "also train on this labelled `data` from the target domain")
	flags.StringVar((*string)(&options.Method), "method", string(adapt.Geodesic),
		"`name` of the adaptation method: geodesic, sampled, pca or none")
	flags.StringVar((*string)(&options.Classifier), "classifier", string(adapt.Auto),
		"`name` of the classifier: nn (nearest neighbour), pls (partial least squares) or auto")
	flags.StringVar((*string)(&options.Normalize), "normalize", string(adapt.L2),
		"`norm` applied to each sample's features: l2, l1 or none")
	flags.IntVar(&options.Dim, "dim", 0, "use subspaces of dimension `N` (default: chosen from the class count)")
	flags.Uint64("seed", 0, "`N` is ignored, because adaptation is deterministic")
	return command
}
