package dataset_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/testenv"
)

// enterTempDirectory changes to a new temporary directory, and creates an empty file at each of paths.
func enterTempDirectory(t *testing.T, paths ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, path := range paths {
		testenv.WriteFile(t, path, nil)
	}
}

func writeTempFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), name), content)
}

func readLabeled(t *testing.T, path string) *dataset.Data {
	t.Helper()
	data, err := dataset.ReadLabeled(path)
	testenv.RequireNoError(t, err)
	return data
}

func readInput(t *testing.T, path string) *dataset.Data {
	t.Helper()
	data, err := dataset.ReadInput(path)
	testenv.RequireNoError(t, err)
	return data
}

// formatSet returns "label/group[files]" for media, and "label/group" + name + "[rows]" for features.
func formatSet(set dataset.Set) string {
	if set.Rows != nil {
		return fmt.Sprintf("%s/%s%s%v", set.Label, set.Group, set.Name, set.Rows)
	}
	return fmt.Sprintf("%s/%s%v", set.Label, set.Group, set.Files)
}

// assertSets compares data.Sets with expected, in the notation of formatSet.
func assertSets(t *testing.T, data *dataset.Data, expected ...string) {
	t.Helper()
	var actual []string
	for _, set := range data.Sets {
		actual = append(actual, formatSet(set))
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("sets of %s = %q, expected %q", data.Path, actual, expected)
	}
}

// assertRejected checks that [dataset.ReadLabeled] fails with a message that contains path and cause.
func assertRejected(t *testing.T, path, cause string) {
	t.Helper()
	_, err := dataset.ReadLabeled(path)
	testenv.AssertErrorContains(t, err, path, cause)
}
