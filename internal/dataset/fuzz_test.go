package dataset_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"math"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/matfile"
	"github.com/setspan/setspan/internal/testenv"
)

// requireInvariants checks what the pipeline assumes of any file that [dataset.ReadInput] accepts.
func requireInvariants(t *testing.T, path string) {
	t.Helper()
	data, err := dataset.ReadInput(path)
	if err != nil {
		return
	}
	if len(data.Sets) == 0 {
		t.Fatal("set count = 0, expected at least 1 or an error")
	}
	for _, set := range data.Sets {
		if len(set.Rows) == 0 && len(set.Files) == 0 && set.Err == nil {
			t.Fatalf("set %s is empty, expected rows, files or an error", set.Name)
		}
		for _, row := range set.Rows {
			requireFiniteRow(t, row, data.Features.Width)
		}
	}
}

func requireFiniteRow(t *testing.T, row []float32, expectedLength int) {
	t.Helper()
	if len(row) != expectedLength {
		t.Fatalf("row length = %d, expected %d", len(row), expectedLength)
	}
	for i, value := range row {
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			t.Fatalf("row[%d] = %v, expected a finite value", i, value)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{
		"label,f0,f1\na,1.5,2\nb,3,-4e0\n",
		"\ufeffTitle\r\n\r\nF0;Label;set\r\n1,5;a;2\r\n;;\r\n",
		",0,1\n0,1,2\n",
		"path\tlabel\tset\tgroup\nv.mp4\t007\t\tg\n\"a b.jpg\"\t7\ts\t\n",
		"\xff\xfep\x00a\x00t\x00h\x00\n\x00a\x00",
	} {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "table.csv")
	f.Fuzz(func(t *testing.T, content []byte) {
		if bytes.ContainsAny(content, `/\`) || bytes.Contains(content, []byte("..")) {
			t.Skip("the manifest could refer to a path outside the temporary directory")
		}
		requireInvariants(t, testenv.WriteFile(t, path, content))
	})
}

// FuzzNPZ mutates the arrays and then builds the archive, because the ZIP checksums would reject a mutated archive.
func FuzzNPZ(f *testing.F) {
	archive, err := zip.OpenReader("npz/testdata/numpy.npz")
	testenv.RequireNoError(f, err)
	defer archive.Close()
	var seedArrays [][]byte
	for _, entry := range archive.File {
		content, err := fs.ReadFile(archive, entry.Name)
		testenv.RequireNoError(f, err)
		seedArrays = append(seedArrays, content)
	}
	for i, array := range seedArrays {
		f.Add(array, []byte{})
		f.Add(array, seedArrays[(i+1)%len(seedArrays)])
	}

	path := filepath.Join(f.TempDir(), "features.npz")
	f.Fuzz(func(t *testing.T, features, labels []byte) {
		entries := map[string][]byte{"features.npy": features}
		if len(labels) > 0 {
			entries["labels.npy"] = labels
		}
		requireInvariants(t, testenv.WriteFile(t, path, testenv.BuildZip(t, entries)))
	})
}

func FuzzMATFile(f *testing.F) {
	for _, name := range []string{"plain", "compressed", "sparse"} {
		f.Add(testenv.ReadFile(f, "testdata/"+name+".mat"))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		variables, _ := matfile.Parse(content)
		for name, array := range variables {
			if array == nil {
				continue
			}
			values, err := array.DecodeStrings()
			testenv.RequireNoError(t, err)
			if expected := array.Shape[0] * array.Shape[1]; len(values) != expected {
				t.Errorf("value count of %s = %d, expected %d for shape %v", name, len(values), expected, array.Shape)
			}
		}
	})
}
