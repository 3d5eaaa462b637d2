package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maruel/natural"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/media/mediakind"
	"github.com/setspan/setspan/internal/userfile"
)

// LayoutHint describes the directory layouts that [ReadLabeled] accepts. DATA stands for its path.
const LayoutHint = "use the layout DATA/<label>/<clip>.mp4, DATA/<label>/<name>/*.jpg or DATA/<label>/*.jpg"

// systemDirectories are created by operating systems and file servers, and are skipped.
var systemDirectories = []string{"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}

var errNoMedia = errors.New("the directory contains no images or videos")

// directoryListing is the media content of one directory, in natural sort order.
type directoryListing struct {
	imagePaths []string
	// children are the videos and the subdirectories.
	children []childEntry
}

// childEntry is a video or a subdirectory.
type childEntry struct {
	path        string
	isDirectory bool
}

// CompareNatural compares in natural sort order, where "2" precedes "10". It breaks ties by byte order.
func CompareNatural(a, b string) int {
	if order := natural.Compare(a, b); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

// listDirectory skips hidden entries, system directories and non-media files.
func listDirectory(directory string) (directoryListing, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return directoryListing{}, userfile.WrapWithPath(directory, err)
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return CompareNatural(a.Name(), b.Name()) })

	var listing directoryListing
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || slices.Contains(systemDirectories, entry.Name()) {
			continue
		}
		path := filepath.Join(directory, entry.Name())
		if entry.IsDir() || (entry.Type() == fs.ModeSymlink && isDirectory(path)) {
			listing.children = append(listing.children, childEntry{path: path, isDirectory: true})
			continue
		}
		switch mediakind.ClassifyListedFile(path) {
		case mediakind.Video:
			listing.children = append(listing.children, childEntry{path: path})
		case mediakind.Image:
			listing.imagePaths = append(listing.imagePaths, path)
		}
	}
	return listing, nil
}

// isDirectory reports whether path is a directory or a symbolic link to one.
func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// collectSets returns the sets in directory, recursively: one for its images, then one per video and those of each
// subdirectory. An unreadable directory becomes a set with Err. ancestors is used to detect symbolic link cycles.
func collectSets(directory, label string, ancestors []fs.FileInfo) []Set {
	info, err := statPath(directory)
	if err != nil {
		return []Set{{Name: directory, Label: label, Err: err}}
	}
	for _, ancestor := range ancestors {
		if os.SameFile(ancestor, info) {
			return nil
		}
	}
	listing, err := listDirectory(directory)
	if err != nil {
		return []Set{{Name: directory, Label: label, Err: err}}
	}

	var sets []Set
	if len(listing.imagePaths) > 0 {
		sets = append(sets, Set{Name: directory, Label: label, Files: listing.imagePaths})
	}
	childAncestors := append(slices.Clip(ancestors), info)
	for _, child := range listing.children {
		if child.isDirectory {
			sets = append(sets, collectSets(child.path, label, childAncestors)...)
		} else {
			sets = append(sets, Set{Name: child.path, Label: label, Files: []string{child.path}})
		}
	}
	return sets
}

// readLabeledDirectory uses the name of each subdirectory of root as the label of the sets in it.
func readLabeledDirectory(root string) (*Data, error) {
	rootInfo, err := statPath(root)
	if err != nil {
		return nil, err
	}
	listing, err := listDirectory(root)
	if err != nil {
		return nil, err
	}

	data := &Data{Path: root}
	unlabeledPaths := listing.imagePaths
	for _, child := range listing.children {
		if !child.isDirectory {
			unlabeledPaths = append(unlabeledPaths, child.path)
			continue
		}
		label := NormalizeLabel(filepath.Base(child.path))
		sets := collectSets(child.path, label, []fs.FileInfo{rootInfo})
		if len(sets) == 0 {
			data.Warnings = append(data.Warnings, fmt.Errorf("%s: %w, so it is skipped", child.path, errNoMedia))
		}
		data.Sets = append(data.Sets, sets...)
	}

	switch {
	case len(data.Sets) == 0 && len(unlabeledPaths) > 0:
		err := fmt.Errorf("%s: found %d media file(s) but no label directories with media", root, len(unlabeledPaths))
		return nil, hint.Add(err, LayoutHint)
	case len(data.Sets) == 0:
		return nil, hint.Add(fmt.Errorf("%s: %w", root, errNoMedia), LayoutHint)
	case len(unlabeledPaths) > 0:
		warning := fmt.Errorf("%s: skipped %d file(s) outside the label directories, such as %s",
			root, len(unlabeledPaths), filepath.Base(unlabeledPaths[0]))
		data.Warnings = append(data.Warnings, warning)
	}
	if err := data.checkLabelDepth(); err != nil {
		return nil, err
	}
	return data, nil
}
