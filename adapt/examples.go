package adapt

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/sampling"
)

// examples holds labeled rows in the classifier's space.
type examples struct {
	rows *mat.Dense
	// labels holds the class of each row.
	labels []int
	// sourceCount is the number of leading rows that belong to the source domain.
	sourceCount int
}

// appendTargetExamples returns the rows of base followed by those of target. It modifies neither.
func appendTargetExamples(base, target examples) examples {
	if len(target.labels) == 0 {
		return base
	}
	var rows mat.Dense
	rows.Stack(base.rows, target.rows)
	return examples{rows: &rows, labels: slices.Concat(base.labels, target.labels), sourceCount: base.sourceCount}
}

// transformLabeledRows returns the transformed labeled rows of both domains, with about maxRows of each at most.
func (p *problem) transformLabeledRows(sourceTransform, targetTransform transform, maxRows int) examples {
	source := newExamples(p.source, sourceTransform, maxRows)
	source.sourceCount = len(source.labels)
	return appendTargetExamples(source, newExamples(p.labeledTarget, targetTransform, maxRows))
}

// newExamples applies rowTransform to labeled, or to a balanced sample if it has more than maxRows rows.
func newExamples(labeled LabeledRows, rowTransform transform, maxRows int) examples {
	if len(labeled.Classes) == 0 {
		return examples{}
	}
	rowIndexes := listRowIndexes(labeled.Rows)
	if maxRows != noRowLimit && len(rowIndexes) > maxRows {
		rowIndexes = sampleBalancedIndexes(labeled.Classes, maxRows)
	}
	labels := make([]int, len(rowIndexes))
	for i, rowIndex := range rowIndexes {
		labels[i] = labeled.Classes[rowIndex]
	}
	return examples{rows: rowTransform.transformRows(labeled.Rows, rowIndexes), labels: labels}
}

// sampleBalancedIndexes returns about maxRows indexes into labels. It subsamples the largest classes, and keeps at
// least one row of every class.
func sampleBalancedIndexes(labels []int, maxRows int) []int {
	indexesByClass := make([][]int, slices.Max(labels)+1)
	for index, class := range labels {
		indexesByClass[class] = append(indexesByClass[class], index)
	}
	// Small classes come first, so that their unused quota passes to the larger ones.
	slices.SortStableFunc(indexesByClass, func(a, b []int) int {
		return cmp.Compare(len(a), len(b))
	})
	var sampled []int
	for i, classIndexes := range indexesByClass {
		remainingClassCount := len(indexesByClass) - i
		quota := max(1, (maxRows-len(sampled))/remainingClassCount)
		sampled = append(sampled, sampling.SampleUniformly(classIndexes, quota)...)
	}
	return sampled
}
