package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/pipeline"
)

// dataHelp describes the DATA argument of the commands that take labelled data.
const dataHelp = `A set is one video, or a group of images, of one person or object. DATA is a directory with one
subdirectory per label:

  DATA/<label>/<clip>.mp4     each video is a set
  DATA/<label>/<name>/*.jpg   each subdirectory is a set
  DATA/<label>/*.jpg          the images directly under a label are one set

DATA can also be a .csv or .tsv manifest with the columns path and label, or a feature file (.npz, .mat, .csv
or .tsv).`

func (a *app) newTrainCommand() *cobra.Command {
	var options pipeline.TrainOptions
	var output modelOutput
	command := &cobra.Command{
		Use:   "train DATA -o MODEL",
		Short: "Train a model on labelled videos or images",
		Long: "Train a model. One set per class is enough, and only -o is required.\n\n" +
			dataHelp,
		Example: `  setspan train clips/ -o people.setspan
  setspan train products/ -o products.setspan --detect none`,
		Args: requireArguments("DATA"),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			dataPath := args[0]
			if err := validateOutputPath(output.path, dataPath, options.Backbone); err != nil {
				return err
			}
			model, err := p.Train(ctx, dataPath, options)
			if err != nil {
				return err
			}
			return a.saveModel(ctx, p, model, output)
		}),
	}
	output.addFlags(command)
	a.addTrainingFlags(command, &options)
	flags := command.Flags()
	flags.StringVar(&options.Head, "head", pipeline.DefaultHead,
		"`name` of the set classifier: "+strings.Join(pipeline.ListHeads(), ", "))
	flags.IntVar(&options.FinetuneEpochs, "finetune-epochs", 0,
		"fine-tune the ResNet for `N` epochs (default: 4, and at least 40 batches)")
	flags.Func("finetune-rate",
		"peak learning `rate` of the ResNet, relative to each filter's root mean square (default: 0.002)",
		newFloatParser(&options.FinetuneRate))
	return command
}

// modelOutput holds the flags of a command that writes a new model.
type modelOutput struct {
	path          string
	embedBackbone bool
}

func (o *modelOutput) addFlags(command *cobra.Command) {
	addOutputFlag(command, &o.path, "model `file` to write")
	command.Flags().BoolVar(&o.embedBackbone, "embed-backbone", false,
		"store the ResNet's weights in the model, for offline use")
}

// saveModel writes model to output.path and prints its summary.
func (a *app) saveModel(ctx context.Context, p *pipeline.Pipeline, model *pipeline.Model, output modelOutput) error {
	if output.embedBackbone {
		var err error
		model, err = p.EmbedBackbone(ctx, model)
		if err != nil {
			return err
		}
	}
	if err := model.Save(output.path); err != nil {
		return err
	}
	return printModelSummary(a.console, output.path, model.Info())
}
