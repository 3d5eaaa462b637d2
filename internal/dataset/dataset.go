// Package dataset reads directories, manifests and feature files as sets.
package dataset

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/userfile"
)

// Set is the unit of classification: media files, or rows of a feature file.
type Set struct {
	// Name identifies the set in results and messages.
	Name string
	// Label is the class name, or "" for an unlabeled set.
	Label string
	// Group is optional. Sets of one group must be on the same side of a validation split.
	Group string
	// Files are the paths of the set's videos and images, in order.
	Files []string
	// Rows are the feature vectors, if the set is from a feature file.
	Rows [][]float32
	// RowNumbers are the zero-based indexes of Rows in the feature file.
	RowNumbers []int
	// Err is the error from listing the set's files, or nil.
	Err error
}

// Data is the content of one input path.
type Data struct {
	Path string
	Sets []Set
	// Features is the metadata of a feature file. It is nil for media.
	Features *FeatureInfo
	// Warnings report skipped files and a suspicious directory layout.
	Warnings []error
}

// ReadLabeled reads labeled sets from a directory with one subdirectory per label, a manifest or a feature file.
func ReadLabeled(path string) (*Data, error) {
	info, err := statPath(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return readLabeledDirectory(path)
	}
	readTable := selectTableReader(path)
	if readTable == nil {
		err := fmt.Errorf("%s: not a directory of labels, a manifest or a feature file", path)
		return nil, hint.Add(err, LayoutHint)
	}
	data, err := readTable(path)
	if err != nil {
		return nil, err
	}
	for _, set := range data.Sets {
		if set.Label == "" {
			err := fmt.Errorf("%s: the set %s has no label", path, set.Name)
			return nil, hint.Add(err, `a manifest needs a "label" column, and a feature file a "labels" array`)
		}
	}
	return data, nil
}

// ReadInput reads sets that need no labels from a video, an image, a directory of those, a manifest or a feature file.
func ReadInput(path string) (*Data, error) {
	info, err := statPath(path)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		sets := collectSets(path, "", nil)
		if len(sets) == 0 {
			return nil, fmt.Errorf("%s: %w", path, errNoMedia)
		}
		return &Data{Path: path, Sets: sets}, nil
	}
	if readTable := selectTableReader(path); readTable != nil {
		return readTable(path)
	}
	return &Data{Path: path, Sets: []Set{{Name: path, Files: []string{path}}}}, nil
}

// ReadAny is [ReadLabeled] for a directory with label subdirectories, and [ReadInput] for any other path.
func ReadAny(path string) (*Data, error) {
	if data, err := readLabeledDirectory(path); err == nil {
		return data, nil
	}
	return ReadInput(path)
}

// IsTable reports whether path has the extension of a manifest or a feature file.
func IsTable(path string) bool {
	return selectTableReader(path) != nil
}

// selectTableReader returns the reader for the extension of path, or nil if it is not a manifest or a feature file.
func selectTableReader(path string) func(path string) (*Data, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv", ".tsv":
		return readTextFile
	case ".npz":
		return readNPZFile
	case ".mat":
		return readMATFile
	}
	return nil
}

// SplitByItem replaces d.Sets with one set per image, per video and per feature row.
func (d *Data) SplitByItem() {
	var itemSets []Set
	for _, set := range d.Sets {
		if set.Err != nil {
			itemSets = append(itemSets, set)
		}
		for _, file := range set.Files {
			itemSets = append(itemSets, Set{Name: file, Label: set.Label, Group: set.Group, Files: []string{file}})
		}
		for i, rowNumber := range set.RowNumbers {
			itemSets = append(itemSets, Set{
				Name:       formatSetName(d.Path, rowNumber),
				Label:      set.Label,
				Group:      set.Group,
				Rows:       set.Rows[i : i+1],
				RowNumbers: set.RowNumbers[i : i+1],
			})
		}
	}
	if d.Features != nil {
		slices.SortFunc(itemSets, func(a, b Set) int { return a.RowNumbers[0] - b.RowNumbers[0] })
	}
	d.Sets = itemSets
}

// setKey identifies a set that spans several rows of a table. A set name is unique only within its label.
type setKey struct {
	label   string
	setName string
	group   string
}

// groupRows returns one set per distinct combination of label, set name and group, in order of first occurrence.
// labels, setNames and groups have one element per row.
func groupRows(path string, rows [][]float32, labels, setNames, groups []string) []Set {
	var sets []Set
	setIndexes := map[setKey]int{}
	for rowNumber, row := range rows {
		key := setKey{
			label:   NormalizeLabel(labels[rowNumber]),
			setName: normalizeUnicode(setNames[rowNumber]),
			group:   normalizeUnicode(groups[rowNumber]),
		}
		setIndex, ok := setIndexes[key]
		if !ok {
			setIndex = len(sets)
			setIndexes[key] = setIndex
			sets = append(sets, Set{Name: formatSetName(path, setIndex), Label: key.label, Group: key.group})
		}
		set := &sets[setIndex]
		set.Rows = append(set.Rows, row)
		set.RowNumbers = append(set.RowNumbers, rowNumber)
	}
	return sets
}

// formatSetName returns the name of a set in the feature file at path.
func formatSetName(path string, index int) string {
	return fmt.Sprintf("%s#%d", path, index)
}

// statPath is [os.Stat], with errors of the form "path: cause".
func statPath(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, userfile.WrapWithPath(path, err)
	}
	return info, nil
}
