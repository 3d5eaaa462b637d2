package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/userfile"
)

const (
	maxTableBytes = 2 << 30
	// maxHeaderSearchRows is the number of non-empty rows that are searched for the header, which can follow a title.
	maxHeaderSearchRows = 20
	// candidateSeparators are tried in this order.
	candidateSeparators = ",;\t|"
)

// The names of the reserved columns.
const (
	pathColumn  = "path"
	labelColumn = "label"
	setColumn   = "set"
	groupColumn = "group"
)

var reservedColumns = []string{pathColumn, labelColumn, setColumn, groupColumn}

// textTable reads the rows of a CSV or TSV file. It tolerates a title, empty rows and omitted trailing cells.
type textTable struct {
	reader *csv.Reader
	// columnNames are the header's cells in lowercase. They are nil until the header is found.
	columnNames []string
	// reservedColumnIndexes contains the index of each reserved column that the table has.
	reservedColumnIndexes map[string]int
}

// readTextFile reads a CSV or TSV file: as a manifest if it has a "path" column, and otherwise as a feature table.
func readTextFile(path string) (*Data, error) {
	table, err := openTable(path)
	if err != nil {
		return nil, userfile.WrapWithPath(path, err)
	}
	readRows := readFeatureTable
	if table.hasColumn(pathColumn) {
		readRows = readManifest
	}
	data, err := readRows(path, table)
	if err != nil {
		return nil, userfile.WrapWithPath(path, err)
	}
	return data, nil
}

// headerPredicate reports whether row, in lowercase, is the header. nextRow is nil if row is the last.
type headerPredicate func(row, nextRow []string) bool

// headerPredicates are in order of precedence.
var headerPredicates = []headerPredicate{isManifestHeader, isLabeledHeader, isFeatureHeader}

func isManifestHeader(row, _ []string) bool {
	return slices.Contains(row, pathColumn)
}

func isLabeledHeader(row, _ []string) bool {
	return slices.Contains(row, labelColumn)
}

// openTable detects the separator and the header, and returns a table that is positioned after the header.
func openTable(path string) (*textTable, error) {
	content, err := readNormalizedText(path)
	if err != nil {
		return nil, err
	}
	for _, isHeader := range headerPredicates {
		for _, separator := range candidateSeparators {
			if table, ok := findHeader(content, separator, isHeader); ok {
				return table, table.indexReservedColumns()
			}
		}
	}
	return nil, hint.Add(errors.New(`found no header row with a "path" column or with feature columns`),
		`a manifest has the columns "path" and "label"; `+
			`a feature table needs a header, in which "label", "set" and "group" are optional`)
}

// readNormalizedText reads a file, decodes it according to its byte order mark, and converts line endings to LF.
func readNormalizedText(path string) ([]byte, error) {
	content, err := userfile.ReadFile(path, maxTableBytes)
	if err != nil {
		return nil, err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(content)) == 0 {
		return nil, userfile.ErrEmpty
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))), nil
}

func newTextTable(content []byte, separator rune) *textTable {
	reader := csv.NewReader(bytes.NewReader(content))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.TrimLeadingSpace = separator != '\t' // Trimming would consume the tabs around an empty cell.
	return &textTable{reader: reader}
}

// findHeader returns a table that is positioned after the first row that satisfies isHeader.
// It ignores parse errors, because a title need not be valid CSV.
func findHeader(content []byte, separator rune, isHeader headerPredicate) (*textTable, bool) {
	table := newTextTable(content, separator)
	lookahead := newTextTable(content, separator)
	_, _, _ = lookahead.readRow()
	for range maxHeaderSearchRows {
		row, _, _ := table.readRow()
		nextRow, _, _ := lookahead.readRow()
		for i, cell := range row {
			row[i] = strings.ToLower(cell)
		}
		if isHeader(row, nextRow) {
			table.columnNames = row
			return table, true
		}
	}
	return nil, false
}

func (t *textTable) indexReservedColumns() error {
	t.reservedColumnIndexes = map[string]int{}
	for i, name := range t.columnNames {
		if t.hasColumn(name) {
			return fmt.Errorf("two columns are named %q", name)
		}
		if slices.Contains(reservedColumns, name) {
			t.reservedColumnIndexes[name] = i
		}
	}
	return nil
}

// hasColumn reports whether the table has the reserved column name.
func (t *textTable) hasColumn(name string) bool {
	_, ok := t.reservedColumnIndexes[name]
	return ok
}

// getCell returns the cell of a row in the reserved column name, or "" if the table has no such column.
func (t *textTable) getCell(cells []string, name string) string {
	if i, ok := t.reservedColumnIndexes[name]; ok {
		return cells[i]
	}
	return ""
}

// readRow returns the trimmed cells of the next non-empty row, padded to the number of columns, or [io.EOF].
func (t *textTable) readRow() (cells []string, lineNumber int, err error) {
	for {
		cells, err = t.reader.Read()
		if err != nil {
			return nil, 0, err
		}
		lineNumber, _ = t.reader.FieldPos(0)
		usedCellCount := 0 // It excludes trailing empty cells.
		for i, cell := range cells {
			if !utf8.ValidString(cell) {
				err := fmt.Errorf("line %d is not UTF-8 text", lineNumber)
				return nil, 0, hint.Add(err, `save the file as "CSV UTF-8"`)
			}
			cells[i] = strings.TrimSpace(cell)
			if cells[i] != "" {
				usedCellCount = i + 1
			}
		}
		if usedCellCount == 0 {
			continue
		}
		columnCount := len(t.columnNames)
		if t.columnNames != nil && usedCellCount > columnCount {
			err := fmt.Errorf("line %d has %d cells, but the header has %d", lineNumber, usedCellCount, columnCount)
			return nil, 0, err
		}
		missingCellCount := max(0, columnCount-len(cells))
		return append(cells, make([]string, missingCellCount)...), lineNumber, nil
	}
}

// visitRows calls visit for each data row, and adds the line number to its error.
func (t *textTable) visitRows(visit func(cells []string) error) error {
	for {
		cells, lineNumber, err := t.readRow()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// Concatenated files repeat their header.
		if slices.EqualFunc(cells[:len(t.columnNames)], t.columnNames, strings.EqualFold) {
			continue
		}
		if err := visit(cells); err != nil {
			return fmt.Errorf("line %d: %w", lineNumber, err)
		}
	}
}

// removeEmptyStrings returns a copy of values without the empty strings.
func removeEmptyStrings(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
}
