package main

import (
	"math/rand/v2"
	"path/filepath"

	"github.com/setspan/setspan/adapt"
)

const (
	officeSubspaceDim = 20
	// developmentPairCount is the number of leading pairs on which the default settings were tuned.
	developmentPairCount = 6
	// repeatCount is the number of random label samples per pair.
	repeatCount          = 20
	targetLabelsPerClass = 3
	// paperColumn has the paper's figures for Gopalan's sampled subspaces and for its geodesic integral.
	paperColumn = "Paper: sampled, geodesic"
)

var evaluateSampledPLS = newEvaluator(adapt.Settings{
	Method:     adapt.Sampled,
	Classifier: adapt.PLS,
	Dim:        officeSubspaceDim,
})

// domainPair is a source and a target domain of Office-Caltech.
type domainPair struct {
	name   string
	source domain
	target domain
	// sourceLabelsPerClass applies to the protocols that sample labels.
	sourceLabelsPerClass int
}

// readOfficePairs returns the 12 ordered pairs of the 4 domains.
func readOfficePairs(dataDirectory string) []domainPair {
	names := []string{"amazon", "dslr", "caltech", "webcam"}
	sourceLabelsPerClass := map[string]int{"amazon": 20, "dslr": 8, "caltech": 20, "webcam": 8}
	domains := map[string]domain{}
	for _, name := range names {
		domains[name] = readDomain(filepath.Join(dataDirectory, "office", "surf", name+".mat"))
	}
	var pairs []domainPair
	for _, sourceName := range names {
		for _, targetName := range names {
			if sourceName == targetName {
				continue
			}
			pairs = append(pairs, domainPair{
				name:                 sourceName + " → " + targetName,
				source:               domains[sourceName],
				target:               domains[targetName],
				sourceLabelsPerClass: sourceLabelsPerClass[sourceName],
			})
		}
	}
	return pairs
}

// buildOfficeTasks returns an unsupervised task with all source labels for each pair.
func buildOfficeTasks(pairs []domainPair) []task {
	tasks := make([]task, len(pairs))
	for i, pair := range pairs {
		tasks[i] = newUnsupervisedTask(pair.source, pair.target, adapt.L1)
	}
	return tasks
}

func printAllLabelsTable(pairs []domainPair) {
	printTableHeader("Office-Caltech, all source labels",
		"Pair", "unadapted", "none", "pca", "sampled", "sampled, pls", "geodesic", "default")
	accuracies := evaluateTasks(buildOfficeTasks(pairs),
		evaluateUnadapted,
		newNearestNeighborEvaluator(adapt.None, officeSubspaceDim),
		newNearestNeighborEvaluator(adapt.PCA, officeSubspaceDim),
		newNearestNeighborEvaluator(adapt.Sampled, officeSubspaceDim),
		evaluateSampledPLS,
		newNearestNeighborEvaluator(adapt.Geodesic, officeSubspaceDim),
		evaluateDefault,
	)
	for i, pair := range pairs {
		printPercentageRow(pair.name, accuracies[i])
	}
	printPercentageRow("**Mean of the six development pairs**", computeColumnMeans(accuracies[:developmentPairCount]))
	printPercentageRow("**Mean of the other six**", computeColumnMeans(accuracies[developmentPairCount:]))
	printPercentageRow("**Mean**", computeColumnMeans(accuracies))
}

// protocol is one way to label and test the target in the paper's Table 1.
type protocol struct {
	name        string
	splitTarget func(target domain, rng *rand.Rand) (labeled, test domain)
	// paperResults is the cell in paperColumn, by pair. The paper uses Office-31, and only some pairs.
	paperResults map[string]string
}

var protocols = []protocol{
	{
		name:        "unsupervised",
		splitTarget: splitUnsupervisedTarget,
	},
	{
		name:        "semi-supervised",
		splitTarget: splitSemiSupervisedTarget,
		paperResults: map[string]string{
			"webcam → dslr":   "37, 66",
			"dslr → webcam":   "36, 61",
			"amazon → webcam": "57, 45",
		},
	},
	{
		name:         "new-category",
		splitTarget:  splitNewCategoryTarget,
		paperResults: map[string]string{"webcam → dslr": "59, 66"},
	},
}

func splitUnsupervisedTarget(target domain, _ *rand.Rand) (labeled, test domain) {
	return nil, target
}

func splitSemiSupervisedTarget(target domain, rng *rand.Rand) (labeled, test domain) {
	return target.sampleRows(targetLabelsPerClass, rng)
}

// splitNewCategoryTarget samples labels from half of the classes, and tests on the other half.
func splitNewCategoryTarget(target domain, rng *rand.Rand) (labeled, test domain) {
	classes := rng.Perm(len(target))
	labeledClassCount := len(classes) / 2
	labeled, _ = target.selectClasses(classes[:labeledClassCount]).sampleRows(targetLabelsPerClass, rng)
	return labeled, target.selectClasses(classes[labeledClassCount:])
}

// sampleTasks returns repeatCount tasks for pair. Task i samples its labels with seed i.
func (p protocol) sampleTasks(pair domainPair) []task {
	tasks := make([]task, repeatCount)
	for i := range tasks {
		rng := rand.New(rand.NewPCG(uint64(i), 0))
		source, _ := pair.source.sampleRows(pair.sourceLabelsPerClass, rng)
		tasks[i] = task{source: source, target: pair.target, normalization: adapt.L1}
		tasks[i].labeledTarget, tasks[i].testTarget = p.splitTarget(pair.target, rng)
	}
	return tasks
}

func printSampledLabelsTables(pairs []domainPair) {
	for _, labelProtocol := range protocols {
		printTableHeader("Office-Caltech, sampled labels, "+labelProtocol.name,
			"Pair", "none", "sampled, pls", "geodesic", "default", paperColumn)
		pairMeans := make([][]float64, len(pairs))
		for i, pair := range pairs {
			accuracies := evaluateTasks(labelProtocol.sampleTasks(pair),
				newNearestNeighborEvaluator(adapt.None, 1),
				evaluateSampledPLS,
				newNearestNeighborEvaluator(adapt.Geodesic, officeSubspaceDim),
				evaluateDefault,
			)
			pairMeans[i] = computeColumnMeans(accuracies)
			printPercentageRow(pair.name, pairMeans[i], labelProtocol.paperResults[pair.name])
		}
		printPercentageRow("**Mean**", computeColumnMeans(pairMeans), "")
	}
}
