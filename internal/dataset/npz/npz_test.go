package npz_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/testenv"
)

var (
	sampleRows   = [][]float64{{0.1, -2}, {1e300, 4}}
	sampleLabels = []string{"ü", "two"}
)

// openNumPyArchive opens an archive that numpy.savez_compressed wrote.
func openNumPyArchive(t *testing.T) *npz.Reader {
	t.Helper()
	reader, err := npz.NewReader(testenv.ReadFile(t, "testdata/numpy.npz"))
	testenv.RequireNoError(t, err)
	return reader
}

func buildSampleArchive(t *testing.T) []byte {
	t.Helper()
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	npz.WriteMatrix(writer, "rows", sampleRows)
	writer.WriteStrings("labels", sampleLabels)
	testenv.RequireNoError(t, writer.Close())
	return content.Bytes()
}

func readStrings(t *testing.T, reader *npz.Reader, name string) []string {
	t.Helper()
	array, err := reader.ReadArray(name)
	testenv.RequireNoError(t, err)
	values, err := array.DecodeStrings()
	testenv.RequireNoError(t, err)
	return values
}

func TestReadMatrixDecodesNumPyDataTypes(t *testing.T) {
	reader := openNumPyArchive(t)
	expected := [][]float32{{0, 1, 2}, {3, 4, 5}}
	for _, name := range []string{"f2", "f4", "big", "u1", "i8", "fortran"} {
		actual, err := npz.ReadMatrix[float32](reader, name)
		testenv.RequireNoError(t, err)
		if !reflect.DeepEqual(actual, expected) {
			t.Errorf("array %s = %v, expected %v", name, actual, expected)
		}
	}
}

func TestDecodeStringsDecodesNumPyDataTypes(t *testing.T) {
	reader := openNumPyArchive(t)
	for name, expected := range map[string][]string{
		"unicode": {"é", "猫 2", ""},
		"bytes":   {"a", "bc"},
		"ids":     {"1152921504606846977", "-7"},
		"floats":  {"1", "2.5"},
	} {
		if actual := readStrings(t, reader, name); !slices.Equal(actual, expected) {
			t.Errorf("array %s = %q, expected %q", name, actual, expected)
		}
	}
}

func TestReadMatrixRejectsInvalidArrays(t *testing.T) {
	reader := openNumPyArchive(t)
	for name, cause := range map[string]string{
		"pickled": "pickled Python objects",
		"nan":     "nan[1, 1] is NaN",
		"ids":     "has the shape [2], expected a non-empty matrix",
		"absent":  "no entry",
	} {
		_, err := npz.ReadMatrix[float32](reader, name)
		testenv.AssertErrorContains(t, err, name, cause)
	}
}

func TestWrittenArraysRoundTrip(t *testing.T) {
	reader, err := npz.NewReader(buildSampleArchive(t))
	testenv.RequireNoError(t, err)
	rows, err := npz.ReadMatrix[float64](reader, "rows")
	testenv.RequireNoError(t, err)
	if !reflect.DeepEqual(rows, sampleRows) {
		t.Errorf("rows = %v, expected %v", rows, sampleRows)
	}
	if labels := readStrings(t, reader, "labels"); !slices.Equal(labels, sampleLabels) {
		t.Errorf("labels = %q, expected %q", labels, sampleLabels)
	}
}

func TestCorruptByteNeverChangesValuesSilently(t *testing.T) {
	content := buildSampleArchive(t)
	for offset := range content {
		corrupted := slices.Clone(content)
		corrupted[offset] ^= 0x55
		reader, err := npz.NewReader(corrupted)
		if err != nil {
			continue
		}
		rows, err := npz.ReadMatrix[float64](reader, "rows")
		if err == nil && !reflect.DeepEqual(rows, sampleRows) {
			t.Fatalf("rows with byte %d corrupted = %v, expected an error or %v", offset, rows, sampleRows)
		}
	}
}
