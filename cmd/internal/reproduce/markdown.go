package main

import (
	"fmt"
	"slices"
	"strings"
)

func printTableHeader(title string, columns ...string) {
	fmt.Printf("\n## %s\n\n", title)
	printRow(columns...)
	printRow(slices.Repeat([]string{"---"}, len(columns))...)
}

func printRow(cells ...string) {
	fmt.Printf("| %s |\n", strings.Join(cells, " | "))
}

// printPercentageRow prints name, then percentages, then trailingCells.
func printPercentageRow(name string, percentages []float64, trailingCells ...string) {
	cells := []string{name}
	for _, percentage := range percentages {
		cells = append(cells, formatPercentage(percentage))
	}
	printRow(append(cells, trailingCells...)...)
}

func formatPercentage(percentage float64) string {
	return fmt.Sprintf("%.1f", percentage)
}
