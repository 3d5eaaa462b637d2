package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/pipeline"
)

func (a *app) newForgetCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "forget MODEL LABEL",
		Short: "Remove a class from a model",
		Long: `Remove the class LABEL, retrain MODEL on its stored samples of the other classes, and update the file in
place. Then list where data of the class may remain.`,
		Example: "  setspan forget people.setspan grace",
		Args:    requireArguments("MODEL", "LABEL"),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			modelPath := args[0]
			label := args[1]
			updated, err := pipeline.Update(ctx, modelPath, func(model *pipeline.Model) (*pipeline.Model, error) {
				return p.Forget(ctx, model, label)
			})
			if err != nil {
				return err
			}
			printResidualData(a.console, updated, label)
			return printModelSummary(a.console, modelPath, updated.Info())
		}),
	}
	a.addProcessFlags(command)
	return command
}

func printResidualData(out io.Writer, model *pipeline.Model, label string) {
	fmt.Fprintf(out, "%s is no longer in the model. Data of the class may remain in:\n", escapeControlCharacters(label))
	for _, location := range model.ListResidualData() {
		fmt.Fprintln(out, "  -", escapeControlCharacters(translateMessage(location)))
	}
	fmt.Fprintln(out)
}
