// Command reproduce runs the experiments of the two papers on public data, and prints the tables as Markdown.
//
//	reproduce adaptation DATA [TABLE...]   prints docs/benchmarks/adaptation-tables.md
//	reproduce heads DATA [TABLE...]        prints docs/benchmarks/head-tables.md
//
// Run it from the repository's root: "heads" also writes two SVG files to docs/benchmarks. Any error exits the program.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
)

const (
	usage         = "usage: reproduce adaptation|heads DATA [TABLE...]"
	plotDirectory = "docs/benchmarks"
	// pageHeaderFormat takes the page's title and a description of its figures.
	pageHeaderFormat = "# %s\n\n`make reproduce` generates this page. " +
		"[Papers](papers.md) gives the methods and compares the results with the paper's.\n%s\n"
)

// experiment prints one or more tables. Its name is a TABLE argument.
type experiment struct {
	name        string
	printTables func()
}

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal(usage)
	}
	dataDirectory := mustGet(filepath.Abs(os.Args[2]))
	selectedNames := os.Args[3:]
	switch os.Args[1] {
	case "adaptation":
		printAdaptationPage(dataDirectory, selectedNames)
	case "heads":
		printHeadPage(dataDirectory, selectedNames)
	default:
		log.Fatal(usage)
	}
}

func printAdaptationPage(dataDirectory string, selectedNames []string) {
	officePairs := readOfficePairs(dataDirectory)
	pie := readPIE(dataDirectory)
	fmt.Printf(pageHeaderFormat, "Adaptation tables", "Figures are rank-1 accuracy on the target's rows, in percent.")
	runExperiments(selectedNames, []experiment{
		{"all", func() { printAllLabelsTable(officePairs) }},
		{"sampled", func() { printSampledLabelsTables(officePairs) }},
		{"blur", func() { printBlurTables(pie) }},
		{"few", func() { printFewClassesTable(officePairs, pie) }},
	})
}

func printHeadPage(dataDirectory string, selectedNames []string) {
	tempDirectory := mustGet(os.MkdirTemp("", "reproduce"))
	defer os.RemoveAll(tempDirectory)
	benchmark := newHeadBenchmark(dataDirectory, tempDirectory)
	defer benchmark.pipeline.Close()
	fmt.Printf(pageHeaderFormat, "Head tables",
		"Figures are rank-1 accuracy on the test sets, in percent, as mean ± standard deviation over the splits.")
	runExperiments(selectedNames, []experiment{
		{"lines", func() { printLinesTable(plotDirectory) }},
		{"1", benchmark.printTable1},
		{"2", benchmark.printTable2},
		{"pixels", benchmark.printPixelsTable},
		{"emotions", benchmark.printEmotionsTable},
	})
}

// runExperiments runs the experiments in selectedNames, or all if it is empty.
func runExperiments(selectedNames []string, experiments []experiment) {
	for _, candidate := range experiments {
		if len(selectedNames) == 0 || slices.Contains(selectedNames, candidate.name) {
			candidate.printTables()
		}
	}
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// mustGet returns value, and exits if err is not nil.
func mustGet[T any](value T, err error) T {
	exitOnError(err)
	return value
}
