package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// table buffers rows, and writes them in aligned columns on Flush.
type table struct {
	writer *tabwriter.Writer
}

func newTable(out io.Writer) table {
	const columnPadding = 2
	return table{writer: tabwriter.NewWriter(out, 0, 0, columnPadding, ' ', 0)}
}

// addRow appends a row. A row without cells is a blank line, after which the columns are aligned anew.
func (t table) addRow(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = escapeControlCharacters(fmt.Sprint(cell))
	}
	fmt.Fprintln(t.writer, strings.Join(texts, "\t"))
}

// addField appends a row of two cells: name, and a value that is formatted as by fmt.Sprintf.
func (t table) addField(name, format string, args ...any) {
	t.addRow(name, fmt.Sprintf(format, args...))
}

// Flush writes the buffered rows.
func (t table) Flush() error {
	return t.writer.Flush()
}
