package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/cmd/internal/report"
	"github.com/setspan/setspan/pipeline"
)

type compareFlags struct {
	options    pipeline.CompareOptions
	isJSON     bool
	reportPath string
}

func (a *app) newCompareCommand() *cobra.Command {
	var values compareFlags
	command := &cobra.Command{
		Use:   "compare DATA",
		Short: "Compare the heads on repeated splits of labelled data",
		Long: `Train and test each head (set classifier) on the same random splits. The features are extracted once.
A split never divides a set or a group. Each training flag applies to the heads that support it.

` + dataHelp,
		Example: "  setspan compare clips/ --train-sets 1 --lengths 1,3,10 --report heads.html",
		Args:    requireArguments("DATA"),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.runCompare(ctx, p, args[0], values)
		}),
	}
	a.addTrainingFlags(command, &values.options.TrainOptions)
	addReportFlag(command, &values.reportPath, "plots and the misclassified sets")
	flags := command.Flags()
	flags.StringSliceVar(&values.options.Heads, "heads", nil,
		"comma-separated `names` of the heads to compare (default: all; conv-log only for pixels)")
	flags.IntVar(&values.options.TrainSets, "train-sets", 0, "train on `N` sets per class (default: half of them)")
	flags.IntVar(&values.options.Repeats, "repeats", pipeline.DefaultRepeats, "evaluate `N` random splits")
	flags.IntSliceVar(&values.options.Lengths, "lengths", nil,
		"also test on random subsets with these frame `counts`, such as 1,3,10")
	flags.BoolVar(&values.isJSON, "json", false, "print one JSON object, with each split's sets and accuracies")
	return command
}

func (a *app) runCompare(ctx context.Context, p *pipeline.Pipeline, dataPath string, flags compareFlags) error {
	if err := validateReportPath(flags.reportPath, dataPath); err != nil {
		return err
	}
	comparison, err := p.Compare(ctx, dataPath, flags.options)
	if err != nil {
		return err
	}
	for _, result := range comparison.Heads {
		translateEvaluationErrors(result.Pooled)
	}
	if flags.isJSON {
		err = json.NewEncoder(a.console).Encode(comparison)
	} else {
		err = printComparison(a.console, comparison)
	}
	if err != nil {
		return err
	}
	if flags.reportPath == "" {
		return nil
	}
	return report.WriteComparison(ctx, flags.reportPath, dataPath, comparison)
}

func printComparison(out io.Writer, comparison *pipeline.Comparison) error {
	data := comparison.Data
	table := newTable(out)
	table.addField("data", "%d classes, %d sets, %s",
		len(data.Classes), comparison.Sets, formatCount(comparison.Repeats, "split"))
	addFeatureRows(table, data.Extraction, data.Detection, data.Width)
	table.addRow()

	header := []any{"head", "accuracy", "deviation", "seconds"}
	for _, length := range comparison.Heads[0].Lengths {
		header = append(header, formatCount(length.Frames, "frame"))
	}
	table.addRow(header...)
	for _, result := range comparison.Heads {
		cells := []any{
			result.Head,
			formatPercent(result.Mean),
			fmt.Sprintf("%.1f", 100*result.Deviation),
			fmt.Sprintf("%.2f", result.Seconds),
		}
		for _, length := range result.Lengths {
			cells = append(cells, formatPercent(length.Mean))
		}
		table.addRow(cells...)
	}
	return table.Flush()
}
