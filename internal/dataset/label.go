package dataset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// NormalizeLabel trims whitespace, replaces invalid UTF-8 and converts name to Unicode NFC.
func NormalizeLabel(name string) string {
	return normalizeUnicode(strings.ToValidUTF8(strings.TrimSpace(name), "\uFFFD"))
}

// normalizeUnicode converts name to NFC, because file systems and editors differ in how they encode accented letters.
func normalizeUnicode(name string) string {
	return norm.NFC.String(name)
}

// Spellings detects labels that differ only in letter case, character width or a trailing period.
// It maps each folded label to its spelling.
type Spellings map[string]string

// AddLabel records label. It returns an error if a different spelling of it is already recorded.
func (s Spellings) AddLabel(label string) error {
	if recorded := s.FindSpelling(label); recorded != label {
		return fmt.Errorf("the labels %q and %q differ only in case, character width or a trailing period: "+
			"use one spelling, or distinct names", recorded, label)
	}
	s[foldLabel(label)] = label
	return nil
}

// FindSpelling returns the recorded spelling of label, or label if there is none.
func (s Spellings) FindSpelling(label string) string {
	if recorded, ok := s[foldLabel(label)]; ok {
		return recorded
	}
	return label
}

// foldLabel returns label in NFKC and lowercase, without a trailing period.
// A single character is unchanged, because handwriting data sets distinguish "A" from "a".
func foldLabel(label string) string {
	if utf8.RuneCountInString(label) == 1 {
		return label
	}
	return strings.ToLower(strings.TrimSuffix(norm.NFKC.String(label), "."))
}
