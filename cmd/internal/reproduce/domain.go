package main

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/nn"
)

// domain is labeled feature vectors, indexed by class, row and feature.
type domain [][][]float64

// readDomain reads a feature file with one set per class. Classes are in the natural order of their labels.
func readDomain(path string) domain {
	sets := mustGet(dataset.ReadLabeled(path)).Sets
	slices.SortFunc(sets, func(a, b dataset.Set) int { return dataset.CompareNatural(a.Label, b.Label) })
	result := make(domain, len(sets))
	for class, set := range sets {
		for _, row := range set.Rows {
			converted := make([]float64, len(row))
			nn.ConvertValues(converted, row)
			result[class] = append(result[class], converted)
		}
	}
	return result
}

// selectClasses returns a domain with the same class indexes, in which all other classes have no rows.
func (d domain) selectClasses(classes []int) domain {
	selected := make(domain, len(d))
	for _, class := range classes {
		selected[class] = d[class]
	}
	return selected
}

// sampleRows splits each class at random into at most rowsPerClass rows and the remaining ones.
func (d domain) sampleRows(rowsPerClass int, rng *rand.Rand) (sampled, remaining domain) {
	sampled = make(domain, len(d))
	remaining = make(domain, len(d))
	for class, rows := range d {
		for i, rowIndex := range rng.Perm(len(rows)) {
			if i < rowsPerClass {
				sampled[class] = append(sampled[class], rows[rowIndex])
			} else {
				remaining[class] = append(remaining[class], rows[rowIndex])
			}
		}
	}
	return sampled, remaining
}

// stackRows copies all rows into a new [mat.Dense]. It returns the zero value for a domain with no rows.
func (d domain) stackRows() adapt.LabeledRows {
	var stacked adapt.LabeledRows
	for class, rows := range d {
		stacked.Classes = append(stacked.Classes, slices.Repeat([]int{class}, len(rows))...)
	}
	if rows := slices.Concat(d...); len(rows) > 0 {
		stacked.Rows = mat.NewDense(len(rows), len(rows[0]), slices.Concat(rows...))
	}
	return stacked
}
