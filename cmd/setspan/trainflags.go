package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/setspan/setspan/pipeline"
)

// addTrainingFlags adds the flags that train and compare share.
func (a *app) addTrainingFlags(command *cobra.Command, options *pipeline.TrainOptions) {
	addFeatureFlags(command, &options.FeatureOptions)
	a.addRuntimeFlags(command)
	flags := command.Flags()
	addFrameLayerFlags(flags, options)
	addSubspaceFlags(flags, options)
	addLogHeadFlags(flags, options)
	addOptimizationFlags(flags, options)
}

func addFrameLayerFlags(flags *pflag.FlagSet, options *pipeline.TrainOptions) {
	flags.StringVar((*string)(&options.Finetune), "finetune", string(pipeline.FinetuneHead),
		"`layers` to train on single frames: none, or head for one dense layer; "+
			"train also accepts last-stage and all, which fine-tune the ResNet")
	flags.Func("frame-width", "give that dense layer `N` units; 0 omits it (default: 256)",
		newCountParser(&options.FrameWidth, pipeline.NoFrameLayer))
}

func addSubspaceFlags(flags *pflag.FlagSet, options *pipeline.TrainOptions) {
	flags.StringVar((*string)(&options.Normalize), "normalize", "",
		"`norm` applied to each frame's features: l2, l1, centred or none (default: l2)")
	flags.IntVar(&options.Dim, "dim", 0,
		"keep at most `N` principal components per set (default: 3; 5 for pixels; 10 for msm and gda)")
	flags.Func("cutoff",
		"drop components whose eigenvalue is below this `fraction` of the largest "+
			"(default: 0.01; 0.001 for pixels; 0 for msm and gda)",
		newFloatParser(&options.Cutoff))
	flags.BoolVar(&options.PlainPCA, "plain-pca", false,
		"weight all components equally, as in the paper, and not by eigenvalue")
}

func addLogHeadFlags(flags *pflag.FlagSet, options *pipeline.TrainOptions) {
	flags.IntVar(&options.Anchors, "anchors", 0, "learn `N` anchors, the base points of the log map (default: 2)")
	flags.StringVar((*string)(&options.Start), "start", "",
		"`method` that initializes the anchors: data or random (default: data)")
	flags.BoolVar(&options.Tether, "tether", false,
		"penalize anchors that are nearly orthogonal to a set; for low-dimensional features")
	flags.IntSliceVar(&options.Hidden, "hidden", nil,
		"`widths` of dense layers after the log map, such as 512,256,128 (default: none)")
	flags.BoolVar(&options.PlainLayers, "plain-layers", false,
		"omit dropout and batch normalization after the log map")
	flags.IntSliceVar(&options.Filters, "filters", nil,
		"conv-log only: filter `counts`, one per block (default: 8,2,2)")
	flags.IntSliceVar(&options.Pooling, "pooling", nil,
		"conv-log only: pooling window `sizes`, one per block; 1 disables pooling (default: 2,1,1)")
}

func addOptimizationFlags(flags *pflag.FlagSet, options *pipeline.TrainOptions) {
	flags.IntVar(&options.Epochs, "epochs", 0, "train for at most `N` epochs, with early stopping (default: 30)")
	flags.BoolVar(&options.AllEpochs, "all-epochs", false, "disable early stopping and the held-out estimate")
	flags.IntVar(&options.BatchSize, "batch-size", 0,
		"train on `N` sets per step (default: 32; 128 for more than 128 classes)")
	flags.Func("learning-rate", "learning `rate` of Adam (default: 0.001; 0.003 for more than 128 classes)",
		newFloatParser(&options.LearningRate))
	flags.Func("anchor-rate",
		"learning `rate` of the anchors' Riemannian SGD (default: 0.1; 0.01 for more than 128 classes)",
		newFloatParser(&options.AnchorRate))
	flags.BoolVar(&options.WholeSets, "whole-sets", false, "train on whole sets, not on random subsets")
	flags.Func("variants",
		fmt.Sprintf("add `N` augmented face crops per class (default: %d)", pipeline.DefaultVariants),
		newCountParser(&options.Variants, pipeline.NoVariants))
	flags.Uint64Var(&options.Seed, "seed", 0, "seed the random number generator with `N` (default: 0)")
}
