package main

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// formatPercent formats a fraction in [0, 1] as a percentage with one decimal.
func formatPercent(fraction float64) string {
	return fmt.Sprintf("%.1f%%", 100*fraction)
}

// formatCount returns "1 set" or "2 sets". The plural of noun must be noun + "s".
func formatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

// escapeControlCharacters replaces control characters with Go escape sequences,
// so that a file name or a label cannot send commands to the terminal.
func escapeControlCharacters(text string) string {
	var escaped strings.Builder
	for _, character := range text {
		if unicode.IsControl(character) {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(character), "'"))
		} else {
			escaped.WriteRune(character)
		}
	}
	return escaped.String()
}

// escapeCSVFormula prefixes cell with an apostrophe if a spreadsheet would evaluate it as a formula.
func escapeCSVFormula(cell string) string {
	trimmed := strings.TrimSpace(cell)
	if trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) {
		return "'" + cell
	}
	return cell
}
