package dataset

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/setspan/setspan/internal/media/mediakind"
)

// manifestRow contains the reserved columns of one row. An absent column is "".
type manifestRow struct {
	path    string
	label   string
	setName string
	group   string
}

// manifestBuilder groups the rows of a manifest into sets.
type manifestBuilder struct {
	manifestPath   string
	hasLabelColumn bool
	spellings      Spellings
	sets           []Set
	// setIndexes contains the index in sets of each set that can span several rows.
	setIndexes map[setKey]int
}

// readManifest reads a table whose "path" column lists media files and directories.
func readManifest(path string, table *textTable) (*Data, error) {
	builder := manifestBuilder{
		manifestPath:   path,
		hasLabelColumn: table.hasColumn(labelColumn),
		spellings:      Spellings{},
		setIndexes:     map[setKey]int{},
	}
	err := table.visitRows(func(cells []string) error {
		return builder.addRow(manifestRow{
			path:    table.getCell(cells, pathColumn),
			label:   NormalizeLabel(table.getCell(cells, labelColumn)),
			setName: normalizeUnicode(table.getCell(cells, setColumn)),
			group:   normalizeUnicode(table.getCell(cells, groupColumn)),
		})
	})
	if err != nil {
		return nil, err
	}
	if len(builder.sets) == 0 {
		return nil, errors.New("the manifest lists no files")
	}
	return &Data{Path: path, Sets: builder.sets}, nil
}

func (b *manifestBuilder) addRow(row manifestRow) error {
	if row.path == "" {
		return errors.New("the path is empty")
	}
	if b.hasLabelColumn && row.label == "" {
		return fmt.Errorf("%s has no label", row.path)
	}
	if err := b.spellings.AddLabel(row.label); err != nil {
		return err
	}
	row.path = b.resolvePath(row.path)
	for _, set := range listSetsAtPath(row.path, row.label) {
		set.Group = row.group
		key, ok := row.getMergeKey()
		if !ok || set.Err != nil {
			b.sets = append(b.sets, set)
			continue
		}
		if err := b.mergeSet(key, set); err != nil {
			return err
		}
	}
	return nil
}

// resolvePath resolves a relative path against the manifest's directory. It accepts Windows separators.
func (b *manifestBuilder) resolvePath(path string) string {
	path = strings.ReplaceAll(path, `\`, "/")
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(b.manifestPath), path)
}

// listSetsAtPath returns one set for a file, and at least one for a directory: with Err if it contains no media.
func listSetsAtPath(path, label string) []Set {
	if !isDirectory(path) {
		return []Set{{Name: path, Label: label, Files: []string{path}}}
	}
	sets := collectSets(path, label, nil)
	if len(sets) == 0 {
		return []Set{{Name: path, Label: label, Err: fmt.Errorf("%s: %w", path, errNoMedia)}}
	}
	return sets
}

// getMergeKey returns the key under which the row merges with other rows: its label and set name,
// or its label and group for a labeled image with no set name. ok is false if the row does not merge.
func (r manifestRow) getMergeKey() (key setKey, ok bool) {
	switch {
	case r.setName != "":
		return setKey{label: r.label, setName: r.setName}, true
	case r.label != "" && mediakind.DetectKind(r.path) == mediakind.Image:
		return setKey{label: r.label, group: r.group}, true
	}
	return setKey{}, false
}

// mergeSet appends the files of partialSet to the set for key, which it creates if necessary.
func (b *manifestBuilder) mergeSet(key setKey, partialSet Set) error {
	setIndex, ok := b.setIndexes[key]
	if !ok {
		nameParts := removeEmptyStrings([]string{key.label, key.group, key.setName})
		partialSet.Name = b.manifestPath + "#" + strings.Join(nameParts, "/")
		b.setIndexes[key] = len(b.sets)
		b.sets = append(b.sets, partialSet)
		return nil
	}
	set := &b.sets[setIndex]
	if set.Group != partialSet.Group {
		return fmt.Errorf("the set %s is in both the groups %q and %q", key.setName, set.Group, partialSet.Group)
	}
	set.Files = append(set.Files, partialSet.Files...)
	return nil
}
