package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/setspan/setspan/adapt"
)

const (
	classSubsetsPerTask = 5
	// maxToleratedLoss is in percentage points. A larger loss against the unadapted baseline is negative transfer.
	maxToleratedLoss = 2
)

// printFewClassesTable measures negative transfer in partial domain adaptation, where the target has only a subset
// of the source's classes.
func printFewClassesTable(pairs []domainPair, pie pieDataset) {
	officeTasks := buildOfficeTasks(pairs)
	pieTasks := []task{pie.buildBlurTask(newGaussianKernel(1)), pie.buildBlurTask(newGaussianKernel(3))}
	printTableHeader("Partial domain adaptation", "Data: classes in the target", "unadapted", "geodesic", "default",
		"Minimum of default − unadapted", fmt.Sprintf("Tasks where that is below −%d", maxToleratedLoss))
	printFewClassesRows("Office-Caltech, development pairs", officeTasks[:developmentPairCount])
	printFewClassesRows("Office-Caltech, other pairs", officeTasks[developmentPairCount:])
	printFewClassesRows("PIE, σ = 1 and 3", pieTasks)
}

func printFewClassesRows(dataName string, fullTasks []task) {
	const unadaptedColumn, defaultColumn = 0, 2
	for _, classCount := range []int{5, 2, 1} {
		tasks := samplePartialTasks(fullTasks, classCount)
		evaluateGeodesic := newNearestNeighborEvaluator(adapt.Geodesic, 0)
		accuracies := evaluateTasks(tasks, evaluateUnadapted, evaluateGeodesic, evaluateDefault)
		minGain := math.Inf(1)
		negativeTransferCount := 0
		for _, row := range accuracies {
			gain := row[defaultColumn] - row[unadaptedColumn]
			minGain = min(minGain, gain)
			if gain < -maxToleratedLoss {
				negativeTransferCount++
			}
		}
		printPercentageRow(fmt.Sprintf("%s: %d", dataName, classCount), computeColumnMeans(accuracies),
			formatPercentage(minGain), fmt.Sprintf("%d of %d", negativeTransferCount, len(tasks)))
	}
}

// samplePartialTasks returns classSubsetsPerTask variants of each task, each with classCount random target classes.
func samplePartialTasks(fullTasks []task, classCount int) []task {
	rng := rand.New(rand.NewPCG(uint64(classCount), 0))
	var tasks []task
	for _, fullTask := range fullTasks {
		for range classSubsetsPerTask {
			classes := rng.Perm(len(fullTask.target))[:classCount]
			target := fullTask.target.selectClasses(classes)
			tasks = append(tasks, newUnsupervisedTask(fullTask.source, target, fullTask.normalization))
		}
	}
	return tasks
}
