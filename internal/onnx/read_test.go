package onnx

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func encodeModelWithInitializer(tensor message) message {
	graph := message{}.appendBytes(graphInitializerField, tensor)
	return message{}.appendBytes(modelGraphField, graph)
}

// writeExternalModel writes the data file model.data, and a model whose tensor w is bytes 2 to 5 of the file at
// location. It returns the model's path.
func writeExternalModel(t *testing.T, location string) string {
	t.Helper()
	tensor := message{}.appendString(tensorNameField, "w")
	for key, value := range map[string]string{"location": location, "offset": "2", "length": "4"} {
		entry := message{}.appendString(entryKeyField, key).appendString(entryValueField, value)
		tensor = tensor.appendBytes(tensorExternalDataField, entry)
	}
	directory := t.TempDir()
	files := map[string][]byte{"model.onnx": encodeModelWithInitializer(tensor), "model.data": []byte("..ABCD..")}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(directory, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(directory, "model.onnx")
}

func TestReadFileInlinesExternalData(t *testing.T) {
	actual, err := ReadFile(writeExternalModel(t, "model.data"))
	if err != nil {
		t.Fatal(err)
	}
	expected := encodeModelWithInitializer(message{}.
		appendString(tensorNameField, "w").
		appendString(tensorRawDataField, "ABCD").
		appendInt(tensorDataLocationField, dataLocationDefault))
	if !bytes.Equal(actual, expected) {
		t.Errorf("model = %q, expected %q", actual, expected)
	}
}

func TestReadFileRejectsInvalidLocations(t *testing.T) {
	expectedErrors := map[string]string{
		"../model.data": "outside the model's directory",
		"missing.data":  "no such file",
	}
	for location, expected := range expectedErrors {
		_, err := ReadFile(writeExternalModel(t, location))
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("location %s: error = %v, expected it to contain %q", location, err, expected)
		}
	}
}
