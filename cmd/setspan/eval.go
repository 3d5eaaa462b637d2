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

// maxListedConfusions limits the text output to about one screen. The JSON output lists all confusions.
const maxListedConfusions = 20

type evalFlags struct {
	options    pipeline.PredictOptions
	isJSON     bool
	reportPath string
}

func (a *app) newEvalCommand() *cobra.Command {
	var values evalFlags
	command := &cobra.Command{
		Use:   "eval MODEL DATA",
		Short: "Measure a model's accuracy on labelled videos or images",
		Long: `Print the model's error rates, the recall and precision of each class, and the confusions. A set is
genuine if the model has its label. Otherwise it is an impostor, whose correct result is unknown.

  rank-1 accuracy    genuine sets whose top class is correct, at any score
  TPIR               genuine sets that get their label, at the threshold
  false rejections   genuine sets that are reported as unknown
  FPIR               impostors that get a label

` + dataHelp,
		Example: "  setspan eval people.setspan test-clips/ --report eval.html",
		Args:    requireArguments("MODEL", "DATA"),
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.runEval(ctx, p, args[0], args[1], values)
		}),
	}
	a.addPredictFlags(command, &values.options)
	addReportFlag(command, &values.reportPath, "plots and the misclassified sets")
	command.Flags().BoolVar(&values.isJSON, "json", false,
		"print one JSON object, which also lists the misclassified sets")
	return command
}

func (a *app) runEval(ctx context.Context, p *pipeline.Pipeline, modelPath, dataPath string, flags evalFlags) error {
	if err := validateReportPath(flags.reportPath, modelPath, dataPath); err != nil {
		return err
	}
	model, err := pipeline.Load(modelPath)
	if err != nil {
		return err
	}
	evaluation, err := p.Evaluate(ctx, model, dataPath, flags.options)
	if err != nil {
		return err
	}
	translateEvaluationErrors(evaluation)
	if flags.isJSON {
		err = json.NewEncoder(a.console).Encode(evaluation)
	} else {
		err = printEvaluation(a.console, evaluation)
	}
	if err != nil {
		return err
	}
	if flags.reportPath != "" {
		sampling := flags.options.Sampling
		err := report.WriteEvaluation(ctx, flags.reportPath, modelPath, dataPath, model, sampling, evaluation)
		if err != nil {
			return err
		}
	}
	if evaluation.Errors > 0 {
		return errAlreadyReported
	}
	return nil
}

func printEvaluation(out io.Writer, evaluation *pipeline.Evaluation) error {
	table := newTable(out)
	addMetricRows(table, evaluation)
	addDataWarningRows(table, evaluation)
	if evaluation.Sets > evaluation.Impostors {
		table.addRow()
		addClassRows(table, evaluation.Classes)
		table.addRow()
		addConfusionRows(table, evaluation.Confusions)
	}
	return table.Flush()
}

// addMetricRows adds each rate whose denominator is not zero.
func addMetricRows(table table, evaluation *pipeline.Evaluation) {
	genuineCount := evaluation.Sets - evaluation.Impostors
	if genuineCount > 0 {
		table.addField("rank-1 accuracy", "%s (%d of %s)",
			formatPercent(evaluation.Accuracy), evaluation.Correct, formatCount(genuineCount, "set"))
		tpir := float64(evaluation.TruePositives) / float64(genuineCount)
		table.addField("TPIR", "%s (%s given the correct label at threshold %g)",
			formatPercent(tpir), formatCount(evaluation.TruePositives, "set"), evaluation.Threshold)
	}
	if evaluation.FalseRejectionRate != nil {
		table.addField("false rejections", "%s (%s reported as unknown)",
			formatPercent(*evaluation.FalseRejectionRate), formatCount(evaluation.FalseRejections, "genuine set"))
	}
	if evaluation.FPIR != nil {
		table.addField("FPIR", "%s (%d of %s given a label)",
			formatPercent(*evaluation.FPIR), evaluation.FalsePositives, formatCount(evaluation.Impostors, "impostor"))
	}
}

// addDataWarningRows adds the counts of the sets that bias the metrics.
func addDataWarningRows(table table, evaluation *pipeline.Evaluation) {
	if evaluation.SeenInTraining > 0 {
		table.addRow("in training data", formatCount(evaluation.SeenInTraining, "set"))
	}
	if evaluation.NoFace > 0 {
		table.addRow("no face", formatCount(evaluation.NoFace, "set"))
	}
	if evaluation.Errors > 0 {
		table.addRow("unreadable", formatCount(evaluation.Errors, "input"))
	}
}

// addClassRows adds a row for each class that occurs as a true or as a predicted label.
func addClassRows(table table, classes []pipeline.ClassResult) {
	table.addRow("class", "sets", "correct", "recall", "precision")
	for _, class := range classes {
		if class.Sets > 0 || class.Predicted > 0 {
			table.addRow(class.Label, class.Sets, class.Correct,
				formatRate(class.Recall, class.Sets), formatRate(class.Precision, class.Predicted))
		}
	}
}

// formatRate returns rate as a percentage, or "-" if it is undefined because denominator is 0.
func formatRate(rate float64, denominator int) string {
	if denominator == 0 {
		return "-"
	}
	return formatPercent(rate)
}

func addConfusionRows(table table, confusions []pipeline.Confusion) {
	if len(confusions) == 0 {
		table.addRow("no confusions")
		return
	}
	table.addRow("true label", "predicted", "sets")
	listedCount := min(len(confusions), maxListedConfusions)
	for _, confusion := range confusions[:listedCount] {
		table.addRow(confusion.Label, confusion.Predicted, confusion.Sets)
	}
	if len(confusions) > listedCount {
		table.addRow(fmt.Sprintf("and %d more, which --json lists", len(confusions)-listedCount))
	}
}
