package dataset_test

import (
	"bytes"
	"testing"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/testenv"
)

// writeFeatureArchive writes "f.npz" with the features [[1] [2] [3]] and one more array, and returns its path.
func writeFeatureArchive(t *testing.T, arrayName string, values ...int64) string {
	t.Helper()
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	npz.WriteMatrix(writer, "features", [][]float64{{1}, {2}, {3}})
	npz.WriteVector(writer, arrayName, values)
	testenv.RequireNoError(t, writer.Close())
	return testenv.WriteFile(t, "f.npz", content.Bytes())
}

func TestNPZRowsAreGroupedIntoSets(t *testing.T) {
	enterTempDirectory(t)
	data := readInput(t, writeFeatureArchive(t, "labels", 5, 6, 5))
	assertSets(t, data, "5/f.npz#0[[1] [3]]", "6/f.npz#1[[2]]")
	data.SplitByItem()
	assertSets(t, data, "5/f.npz#0[[1]]", "6/f.npz#1[[2]]", "5/f.npz#2[[3]]")

	data = readInput(t, writeFeatureArchive(t, "sets", 9, 9, 4))
	assertSets(t, data, "/f.npz#0[[1] [2]]", "/f.npz#1[[3]]")
}

func TestInconsistentNPZArraysAreRejected(t *testing.T) {
	enterTempDirectory(t)
	for arrayName, cause := range map[string]string{
		"labels": "has 2 values, expected 3",
		"shape":  "whose product is the feature dimension 1",
	} {
		_, err := dataset.ReadInput(writeFeatureArchive(t, arrayName, 2, 2))
		testenv.AssertErrorContains(t, err, arrayName, cause)
	}
}

// scipy.io.savemat wrote the files in testdata.
func TestReadMATFiles(t *testing.T) {
	for _, name := range []string{"plain", "compressed", "columns"} {
		path := "testdata/" + name + ".mat"
		assertSets(t, readLabeled(t, path), "7/"+path+"#0[[1 2] [5 6]]", "8/"+path+"#1[[3 4]]")

		content := testenv.ReadFile(t, path)
		assertRejected(t, writeTempFile(t, "prefix.mat", content[:len(content)-9]), "truncated")
	}
}

func TestInvalidMATFilesAreRejectedWithCause(t *testing.T) {
	for path, cause := range map[string]string{
		"testdata/sparse.mat":  "not a dense matrix",
		"testdata/nan.mat":     "X[1, 1] is NaN",
		"testdata/short.mat":   "expected one per row or column",
		"testdata/unnamed.mat": `has the variables ["data"]`,
	} {
		assertRejected(t, path, cause)
	}
	assertRejected(t, writeTempFile(t, "hdf5.mat", []byte("MATLAB 7.3 MAT-file, Platform: GLNXA64")), "v7.3")
}

func TestReadLabeledFeatureTables(t *testing.T) {
	enterTempDirectory(t)
	for name, content := range map[string]string{
		"canonical": "label,f0,f1\na,1.5,2\nb,3,-4e0\n",
		"Excel":     "\ufeffSURF, run 2\r\n\r\nF0;Label;F1\r\n1,5;a;2\r\n3;b;-4\r\n;;\r\n",
		"pandas":    ",0,1,label\n0,1.5,2,a\n1,3,-4,b\n",
	} {
		t.Run(name, func(t *testing.T) {
			data := readLabeled(t, testenv.WriteFile(t, "f.csv", []byte(content)))
			assertSets(t, data, "a/f.csv#0[[1.5 2]]", "b/f.csv#1[[3 -4]]")
		})
	}
}

func TestReadUnlabeledFeatureTables(t *testing.T) {
	enterTempDirectory(t)
	for name, content := range map[string]string{
		"tabs":           "x\ty\n1.5\t2\n",
		"title":          "Camera two, day one\nx,y\n1.5,2\n",
		"pandas":         ",0,1\n0,1.5,2\n",
		"decimal commas": "x;y\n1,5;2\n",
	} {
		t.Run(name, func(t *testing.T) {
			data := readInput(t, testenv.WriteFile(t, "f.tsv", []byte(content)))
			assertSets(t, data, "/f.tsv#0[[1.5 2]]")
		})
	}
}

func TestInvalidFeatureTablesAreRejectedWithCause(t *testing.T) {
	for content, cause := range map[string]string{
		"1,2,3\n4,5,6\n":          "no header",
		"label,ID,x\na,1,2":       `"id" is ambiguous`,
		"class,x\n1,2":            `"class" is ambiguous`,
		"label,x\na,NaN":          `line 2: column x: "NaN" is NaN`,
		"label,x,y\na,1":          "column y: the cell is empty",
		"file,label\na.jpg,x":     `"a.jpg" is not a number`,
		"label;x\na;1.234\nb;1,5": "both points and commas",
		"label,x\na,1\nTotal,1":   "summary row",
		"label,x\n":               "no rows",
		"label,set\na,1\n":        "no feature columns",
	} {
		assertRejected(t, writeTempFile(t, "f.csv", []byte(content)), cause)
	}
}

func TestReorderColumnsAppliesOnlyPermutations(t *testing.T) {
	enterTempDirectory(t)
	path := testenv.WriteFile(t, "f.csv", []byte("x,y,z\n1,2,3\n4,5,6\n"))
	testCases := []struct {
		columnNames []string
		expected    string
	}{
		{[]string{"z", "x", "y"}, "/f.csv#0[[3 1 2] [6 4 5]]"},
		{[]string{"z", "x", "x"}, "/f.csv#0[[1 2 3] [4 5 6]]"},
		{[]string{"z", "x"}, "/f.csv#0[[1 2 3] [4 5 6]]"},
	}
	for _, testCase := range testCases {
		data := readInput(t, path)
		data.ReorderColumns(testCase.columnNames)
		assertSets(t, data, testCase.expected)
	}
}
