package dataset

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/setspan/setspan/internal/hint"
)

// metadataColumnPattern matches the names of columns that are probably identifiers or labels, not features.
var metadataColumnPattern = regexp.MustCompile(
	`^(.*[ _.-])?(id|idx|index|class|classes|labels|fold|split|target|category|subject|domain)$|^(sets|groups|gnd)$`)

// summaryLabelPattern matches the label of a spreadsheet's summary row.
var summaryLabelPattern = regexp.MustCompile(`(?i)^((grand )?total|sum|mean|average):?$`)

// isFeatureHeader is the [headerPredicate] for a feature table with no label column. row must have at least two names,
// which are all non-numeric or are pandas' defaults 0, 1, 2, …. nextRow must have as many cells, including a number.
func isFeatureHeader(row, nextRow []string) bool {
	if len(nextRow) != len(row) || !slices.ContainsFunc(nextRow, isNumber) {
		return false
	}
	names := removeEmptyStrings(row)
	if len(names) < 2 {
		return false
	}
	return isIndexSequence(names) || !slices.ContainsFunc(names, isNumber)
}

// isIndexSequence reports whether names is "0", "1", "2", ….
func isIndexSequence(names []string) bool {
	for i, name := range names {
		if name != strconv.Itoa(i) {
			return false
		}
	}
	return true
}

// isNumber reports whether cell is a number with a decimal point or a decimal comma.
func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return err == nil
}

// readFeatureTable reads one feature vector per row of table.
func readFeatureTable(path string, table *textTable) (*Data, error) {
	featureIndexes, featureNames, err := findFeatureColumns(table)
	if err != nil {
		return nil, err
	}
	var rows [][]float32
	var labels, setNames, groups []string
	var parser numberParser
	spellings := Spellings{}
	err = table.visitRows(func(cells []string) error {
		row := make([]float32, len(featureIndexes))
		for i, columnIndex := range featureIndexes {
			value, err := parser.parseNumber(cells[columnIndex])
			if err != nil {
				return fmt.Errorf("column %s: %w", featureNames[i], err)
			}
			row[i] = value
		}
		// The cells are cloned, because a substring would keep its whole line in memory.
		label := NormalizeLabel(strings.Clone(table.getCell(cells, labelColumn)))
		rows = append(rows, row)
		labels = append(labels, label)
		setNames = append(setNames, strings.Clone(table.getCell(cells, setColumn)))
		groups = append(groups, strings.Clone(table.getCell(cells, groupColumn)))
		return spellings.AddLabel(label)
	})
	if err != nil {
		return nil, err
	}
	if len(featureIndexes) == 0 {
		return nil, errors.New(`the table has no "path" column and no feature columns`)
	}
	if len(rows) == 0 {
		return nil, errors.New(`the table has no "path" column and no rows of features`)
	}
	if err := rejectSummaryRow(labels); err != nil {
		return nil, err
	}
	return &Data{
		Path:     path,
		Sets:     groupRows(path, rows, labels, setNames, groups),
		Features: &FeatureInfo{Width: len(featureIndexes), Columns: featureNames},
	}, nil
}

// findFeatureColumns returns the indexes and names of all columns except the reserved ones and pandas' index.
func findFeatureColumns(table *textTable) (indexes []int, names []string, err error) {
	for i, name := range table.columnNames {
		isPandasIndex := name == "" || name == "unnamed: 0"
		if isPandasIndex || slices.Contains(reservedColumns, name) {
			continue
		}
		if metadataColumnPattern.MatchString(name) {
			err := fmt.Errorf("the column %q is ambiguous: its name suggests metadata, not a feature", name)
			return nil, nil, hint.Add(err, `remove the column, or rename it to "label", "set" or "group"`)
		}
		indexes = append(indexes, i)
		names = append(names, name)
	}
	return indexes, names, nil
}

// rejectSummaryRow returns an error if the last row, and no other, has a label such as "Total".
func rejectSummaryRow(labels []string) error {
	lastIndex := len(labels) - 1
	lastLabel := labels[lastIndex]
	if !summaryLabelPattern.MatchString(lastLabel) || slices.Contains(labels[:lastIndex], lastLabel) {
		return nil
	}
	err := fmt.Errorf("the last row has the label %q, which suggests a summary row, not a sample", lastLabel)
	return hint.Add(err, "remove the row, or move it up if it is a sample")
}

// ReorderColumns permutes the features of a CSV or TSV file in place, to the order of columnNames.
// It has no effect unless columnNames is a permutation of d.Features.Columns.
func (d *Data) ReorderColumns(columnNames []string) {
	if d.Features == nil || slices.Equal(d.Features.Columns, columnNames) {
		return
	}
	sourceIndexes, ok := findPermutation(d.Features.Columns, columnNames)
	if !ok {
		return
	}
	originalRow := make([]float32, len(sourceIndexes))
	for _, set := range d.Sets {
		for _, row := range set.Rows {
			copy(originalRow, row)
			for i, sourceIndex := range sourceIndexes {
				row[i] = originalRow[sourceIndex]
			}
		}
	}
	d.Features.Columns = columnNames
}

// findPermutation returns indexes such that target[i] == source[indexes[i]].
// ok is false unless both slices contain the same names, without duplicates.
func findPermutation(source, target []string) (indexes []int, ok bool) {
	if len(source) != len(target) {
		return nil, false
	}
	unusedIndexes := map[string]int{}
	for i, name := range source {
		unusedIndexes[name] = i
	}
	indexes = make([]int, len(target))
	for i, name := range target {
		sourceIndex, ok := unusedIndexes[name]
		if !ok {
			return nil, false
		}
		indexes[i] = sourceIndex
		delete(unusedIndexes, name)
	}
	return indexes, true
}

// numberParser parses the numbers of one table. It accepts decimal points or decimal commas,
// but not both: one of them would then be a thousands separator.
type numberParser struct {
	hasSeenPoint bool
	hasSeenComma bool
}

// parseNumber returns the finite value of cell.
func (p *numberParser) parseNumber(cell string) (float32, error) {
	const unicodeMinusSign = "\u2212"
	if cell == "" {
		return 0, errors.New("the cell is empty")
	}
	p.hasSeenPoint = p.hasSeenPoint || strings.Contains(cell, ".")
	p.hasSeenComma = p.hasSeenComma || strings.Contains(cell, ",")

	normalized := strings.Replace(cell, ",", ".", 1)
	normalized = strings.Replace(normalized, unicodeMinusSign, "-", 1)
	value, err := strconv.ParseFloat(normalized, 32)
	switch {
	case err != nil:
		err := fmt.Errorf("%q is not a number", cell)
		return 0, hint.Add(err, `a table with no "path" column is read as features`)
	case math.IsNaN(value) || math.IsInf(value, 0):
		return 0, fmt.Errorf("%q is NaN or infinite", cell)
	case p.hasSeenPoint && p.hasSeenComma:
		return 0, fmt.Errorf("%q is ambiguous, because the table's numbers contain both points and commas", cell)
	}
	return float32(value), nil
}
