package main

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/internal/parallel"
)

// task is one domain adaptation problem.
type task struct {
	source domain
	// target is given to the method without its labels.
	target domain
	// labeledTarget is the subset of target whose labels are given. It is nil in an unsupervised task.
	labeledTarget domain
	// testTarget is the subset of target on which accuracy is measured.
	testTarget    domain
	normalization adapt.Normalization
}

func newUnsupervisedTask(source, target domain, normalization adapt.Normalization) task {
	return task{source: source, target: target, testTarget: target, normalization: normalization}
}

// evaluator runs one method on a task, and returns its accuracy in percent.
type evaluator func(task) float64

// evaluateDefault runs [adapt.Fit] with its default settings.
var evaluateDefault = newEvaluator(adapt.Settings{})

func newEvaluator(settings adapt.Settings) evaluator {
	return func(problem task) float64 {
		taskSettings := settings
		taskSettings.Normalize = problem.normalization
		taskSettings.Threads = 1 // evaluateTasks runs the tasks in parallel.
		source := problem.source.stackRows()
		target := problem.target.stackRows().Rows
		labeledTarget := problem.labeledTarget.stackRows()
		model := mustGet(adapt.Fit(context.Background(), source, target, labeledTarget, taskSettings))

		test := problem.testTarget.stackRows()
		predictions := make([]int, len(test.Classes))
		for i, scores := range mustGet(model.ScoreRows(test.Rows)) {
			predictions[i] = floats.MaxIdx(scores)
		}
		return computeAccuracyPercent(test.Classes, predictions)
	}
}

func newNearestNeighborEvaluator(method adapt.Method, subspaceDim int) evaluator {
	return newEvaluator(adapt.Settings{Method: method, Classifier: adapt.NN, Dim: subspaceDim})
}

// evaluateUnadapted is the baseline: 1-nearest neighbor on normalized rows, with each feature of both domains divided
// by its standard deviation in the source. It uses no code of package adapt, so that it is an independent reference.
func evaluateUnadapted(problem task) float64 {
	source := problem.source.stackRows()
	test := problem.testTarget.stackRows()
	sourceRows := source.Rows.(*mat.Dense)
	testRows := test.Rows.(*mat.Dense)
	normalizeRows(sourceRows, problem.normalization)
	normalizeRows(testRows, problem.normalization)
	deviations := computeColumnDeviations(sourceRows)
	divideByDeviation := func(_, column int, value float64) float64 { return value / deviations[column] }
	sourceRows.Apply(divideByDeviation, sourceRows)
	testRows.Apply(divideByDeviation, testRows)

	// For test row t, the source row s that minimizes ‖t − s‖² maximizes t·s − ‖s‖²/2.
	halfSquaredNorms := make([]float64, len(source.Classes))
	for i := range halfSquaredNorms {
		halfSquaredNorms[i] = math.Pow(floats.Norm(sourceRows.RawRowView(i), 2), 2) / 2
	}
	var dotProducts mat.Dense
	dotProducts.Mul(testRows, sourceRows.T())
	predictions := make([]int, len(test.Classes))
	for i := range predictions {
		similarities := dotProducts.RawRowView(i)
		floats.Sub(similarities, halfSquaredNorms)
		predictions[i] = source.Classes[floats.MaxIdx(similarities)]
	}
	return computeAccuracyPercent(test.Classes, predictions)
}

// normalizeRows scales each row in place to unit norm. normalization must be [adapt.L1] or [adapt.L2].
func normalizeRows(matrix *mat.Dense, normalization adapt.Normalization) {
	normOrder := 2.0
	if normalization == adapt.L1 {
		normOrder = 1
	}
	for i := range matrix.RawMatrix().Rows {
		row := matrix.RawRowView(i)
		floats.Scale(1/floats.Norm(row, normOrder), row)
	}
}

// computeColumnDeviations returns the population standard deviation of each column, or 1 for a constant column.
func computeColumnDeviations(matrix *mat.Dense) []float64 {
	deviations := make([]float64, matrix.RawMatrix().Cols)
	for column := range deviations {
		deviations[column] = stat.PopStdDev(mat.Col(nil, column, matrix), nil)
		if deviations[column] == 0 {
			deviations[column] = 1
		}
	}
	return deviations
}

func computeAccuracyPercent(trueClasses, predictedClasses []int) float64 {
	correctCount := 0
	for i, class := range trueClasses {
		if predictedClasses[i] == class {
			correctCount++
		}
	}
	return 100 * float64(correctCount) / float64(len(trueClasses))
}

// evaluateTasks returns accuracies in percent, with one row per task and one column per evaluator.
func evaluateTasks(tasks []task, evaluators ...evaluator) [][]float64 {
	accuracies := make([][]float64, len(tasks))
	parallel.ForEach(len(tasks), 0, func(i int) {
		for _, evaluate := range evaluators {
			accuracies[i] = append(accuracies[i], evaluate(tasks[i]))
		}
	})
	return accuracies
}

func computeColumnMeans(rows [][]float64) []float64 {
	means := make([]float64, len(rows[0]))
	for _, row := range rows {
		floats.AddScaled(means, 1/float64(len(rows)), row)
	}
	return means
}
