package main

import (
	"context"
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/pipeline"
)

func (a *app) newInfoCommand() *cobra.Command {
	var isJSON bool
	command := &cobra.Command{
		Use:     "info MODEL",
		Short:   "Print a model's settings, expected error rates and classes",
		Example: "  setspan info people.setspan",
		Args:    requireArguments("MODEL"),
		RunE: a.newRunFunc(func(_ context.Context, _ *pipeline.Pipeline, args []string) error {
			modelPath := args[0]
			model, err := pipeline.Load(modelPath)
			if err != nil {
				return err
			}
			info := model.Info()
			if isJSON {
				return json.NewEncoder(a.console).Encode(info)
			}
			if err := printModelSummary(a.console, modelPath, info); err != nil {
				return err
			}
			return printClasses(a.console, info.Classes)
		}),
	}
	command.Flags().BoolVar(&isJSON, "json", false, "print one JSON object")
	return command
}

func printClasses(out io.Writer, classes []pipeline.Class) error {
	table := newTable(out)
	table.addRow()
	table.addRow("class", "sets", "frames")
	for _, class := range classes {
		table.addRow(class.Label, class.Sets, class.Frames)
	}
	return table.Flush()
}
