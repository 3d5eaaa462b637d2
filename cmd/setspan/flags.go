package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/pipeline"
)

// This file defines the flags that several commands have; flaggroups.go arranges all flags in the help.
//
// In a usage string, the word in backquotes is the placeholder of the value. A flag whose zero value
// selects the library's default states that default at the end, as "(default: ...)".

// modelDefault describes the default of a flag that overrides a setting of the model.
const modelDefault = "the model's"

func (a *app) addDeviceFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar((*string)(&a.pipelineOptions.Device), "device", string(features.Auto),
		"`device` that runs the backbone: auto, cpu, cuda or cuda:N")
	flags.StringVar(&a.pipelineOptions.Weights.Directory, "weights", "",
		"`directory` in which pretrained weights are found or saved (default: $SETSPAN_WEIGHTS, or the cache)")
}

// addProcessFlags adds --threads and --verbose.
func (a *app) addProcessFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&a.pipelineOptions.Threads, "threads", 0, "use `N` CPU cores (default: all)")
	flags.BoolVarP(&a.console.isVerbose, "verbose", "v", false, "log automatic choices, cache hits and timings")
}

// addInferenceFlags adds the flags of a command that runs the backbone in its own process.
func (a *app) addInferenceFlags(command *cobra.Command) {
	a.addDeviceFlags(command)
	a.addProcessFlags(command)
	command.Flags().StringVar((*string)(&a.pipelineOptions.Precision), "precision", string(features.AutoPrecision),
		"numeric `type` of ResNet inference: auto, fp32, fp16 or int8")
}

// addRuntimeFlags adds the flags of a command that extracts features, locally or on workers.
func (a *app) addRuntimeFlags(command *cobra.Command) {
	a.addInferenceFlags(command)
	a.addNATSFlags(command)
	command.Flags().BoolVar(&a.pipelineOptions.NoCache, "no-cache", false, "neither read nor write the feature cache")
}

// addModelSamplingFlags adds the sampling flags of a command whose defaults come from a model.
func addModelSamplingFlags(command *cobra.Command, sampling *pipeline.Sampling) {
	addDetectFlag(command, sampling, "as the model was trained")
	addFramesFlag(command, sampling, modelDefault)
	addCropsFlag(command, sampling)
}

func addDetectFlag(command *cobra.Command, sampling *pipeline.Sampling, autoDescription string) {
	command.Flags().StringVar((*string)(&sampling.Detect), "detect", string(pipeline.DetectAuto),
		"detection `mode`: face crops the face, none uses the whole frame, and auto chooses "+autoDescription)
}

func addCropsFlag(command *cobra.Command, sampling *pipeline.Sampling) {
	command.Flags().StringVar(&sampling.Crops, "crops", "", "save the backbone's input images in this `directory`")
}

func addFramesFlag(command *cobra.Command, sampling *pipeline.Sampling, defaultFrames string) {
	command.Flags().Func("frames",
		"sample at most `N` evenly spaced frames per set; 0 uses all (default: "+defaultFrames+")",
		newCountParser(&sampling.Frames, pipeline.AllFrames))
}

func addFeatureFlags(command *cobra.Command, options *pipeline.FeatureOptions) {
	defaultFrames := fmt.Sprintf("%d; %d for pixels", pipeline.DefaultFrames, pipeline.DefaultPixelsFrames)
	addFramesFlag(command, &options.Sampling, defaultFrames)
	addDetectFlag(command, &options.Sampling, "from the data")
	addCropsFlag(command, &options.Sampling)
	flags := command.Flags()
	flags.StringVar(&options.Backbone, "backbone", "",
		"`name` of the feature extractor: resnet18, resnet50, pixels or the path of an .onnx file "+
			"(default: "+pipeline.DefaultBackbone+")")
	flags.IntVar(&options.Size, "size", 0,
		fmt.Sprintf("resize the backbone's input to `N`×N pixels (default: %d; %d for pixels)",
			pipeline.DefaultSize, pipeline.DefaultPixelsSize))
	addONNXFlags(command, &options.ONNX)
}

func addONNXFlags(command *cobra.Command, options *pipeline.ONNXOptions) {
	flags := command.Flags()
	flags.StringVar(&options.Scale, "scale", "",
		"input `range`: unit (0 to 1), signed (-1 to 1), raw (0 to 255) or imagenet "+
			"(default: imagenet; unit with --mean or --std)")
	flags.Float32SliceVar(&options.Mean, "mean", nil, "one or three `values` to subtract after --scale")
	flags.Float32SliceVar(&options.Deviation, "std", nil, "one or three `values` to divide by after --mean")
	flags.Func("channels", "channel `order`: rgb or bgr (default: rgb)", newChannelOrderParser(&options.BGR))
	flags.StringVar(&options.Output, "onnx-output", "", "`name` of the output tensor (default: the first)")
}

// addPredictFlags adds the flags that predict and eval share.
func (a *app) addPredictFlags(command *cobra.Command, options *pipeline.PredictOptions) {
	addModelSamplingFlags(command, &options.Sampling)
	a.addRuntimeFlags(command)
	addThresholdFlag(command, &options.Threshold)
	command.Flags().BoolVar(&options.Each, "each", false,
		"treat each image, and each row of a feature file, as a separate set")
}

func addThresholdFlag(command *cobra.Command, threshold *float64) {
	command.Flags().Func("threshold",
		"report unknown below this `score`, from 0 to 1; 0 always gives a label (default: "+modelDefault+")",
		newThresholdParser(threshold))
}

func addTopFlag(command *cobra.Command, top *int) {
	command.Flags().IntVar(top, "top", pipeline.DefaultTop, "list the `N` highest-scoring classes")
}

func addOutputFlag(command *cobra.Command, path *string, usage string) {
	command.Flags().StringVarP(path, "output", "o", "", usage+" (required)")
	cobra.CheckErr(command.MarkFlagRequired("output"))
}

func addReportFlag(command *cobra.Command, path *string, content string) {
	command.Flags().StringVar(path, "report", "", "also write "+content+" to this HTML `file`")
}
