package dataset

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/setspan/setspan/internal/hint"
)

// splitNamePattern matches the names of data set splits, such as "train" and "test_images".
var splitNamePattern = regexp.MustCompile(
	`(?i)^(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval)([ _-]?(set|data|images))?$`)

// nameSet is a set of directory names.
type nameSet map[string]bool

// checkLabelDepth detects a layout in which the labels are at the second directory level, not the first. It returns an
// error if all top-level directories have split names. It adds a warning if they all contain the same subdirectories.
// d must have at least one set.
func (d *Data) checkLabelDepth() error {
	subdirectories := d.listSubdirectoryNames()
	topNames := slices.SortedFunc(maps.Keys(subdirectories), CompareNatural)
	candidateLabels := slices.SortedFunc(maps.Keys(subdirectories[topNames[0]]), CompareNatural)
	if len(candidateLabels) < 2 {
		return nil
	}

	topNameList := strings.Join(topNames, ", ")
	suggestion := fmt.Sprintf("%s; DATA may be %s", LayoutHint, filepath.Join(d.Path, topNames[0]))
	if areAllSplitNames(topNames) {
		err := fmt.Errorf("%s: its subdirectories (%s) are data set splits, so the labels are one level too deep",
			d.Path, topNameList)
		return hint.Add(err, "%s", suggestion)
	}
	// Subdirectory names with no letter are usually session numbers or dates, not labels.
	hasLetter := strings.ContainsFunc(candidateLabels[0], unicode.IsLetter)
	if len(candidateLabels) > len(topNames) && hasLetter && hasIdenticalSubdirectories(subdirectories, topNames[0]) {
		warning := fmt.Errorf("%s: using %s as labels; if names such as %s are the labels, they are one level too deep",
			d.Path, topNameList, candidateLabels[0])
		d.Warnings = append(d.Warnings, hint.Add(warning, "%s", suggestion))
	}
	return nil
}

// listSubdirectoryNames maps each top-level directory that contains sets to its subdirectories that contain sets.
func (d *Data) listSubdirectoryNames() map[string]nameSet {
	subdirectories := map[string]nameSet{}
	for _, set := range d.Sets {
		relativePath, _ := filepath.Rel(d.Path, set.Name) // set.Name is under d.Path, so Rel cannot fail.
		components := strings.Split(relativePath, string(filepath.Separator))
		isVideo := len(set.Files) == 1 && set.Files[0] == set.Name
		directoryDepth := len(components)
		if isVideo {
			directoryDepth--
		}
		topName := components[0]
		if subdirectories[topName] == nil {
			subdirectories[topName] = nameSet{}
		}
		if directoryDepth >= 2 {
			subdirectories[topName][components[1]] = true
		}
	}
	return subdirectories
}

func areAllSplitNames(names []string) bool {
	for _, name := range names {
		if !splitNamePattern.MatchString(name) {
			return false
		}
	}
	return true
}

// hasIdenticalSubdirectories reports whether every top-level directory has the subdirectories of referenceName.
func hasIdenticalSubdirectories(subdirectories map[string]nameSet, referenceName string) bool {
	for _, names := range subdirectories {
		if !maps.Equal(names, subdirectories[referenceName]) {
			return false
		}
	}
	return true
}
