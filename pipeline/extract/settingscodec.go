package extract

import (
	"bytes"
	"fmt"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/pipeline/internal/modelfile"
)

// algorithmVersion must increase with any change to decoding, detection, sampling or tracking that alters results.
// It invalidates the feature cache, and keeps workers of another release out.
const algorithmVersion = 5

const settingsEntry = "settings.json"

type settingsHeader struct {
	Version int `json:"version"`
	// Fingerprint lets the receiver check that it derives the same [FeatureSpec].
	Fingerprint string `json:"fingerprint"`
	Extraction
}

// Encode returns the settings, with any weights and calibration, for another machine. Equal settings give
// equal bytes.
func (e Extraction) Encode() ([]byte, error) {
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	writer.WriteJSON(settingsEntry, settingsHeader{
		Version:     algorithmVersion,
		Fingerprint: e.GetFeatureSpec().ComputeFingerprint(),
		Extraction:  e,
	})
	modelfile.WriteAttachments(writer, e.ListAttachments())
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// DecodeExtraction reads what [Extraction.Encode] wrote. It refuses settings from a release that extracts differently.
func DecodeExtraction(content []byte) (Extraction, error) {
	var header settingsHeader
	reader, err := npz.OpenVersioned(content, settingsEntry, algorithmVersion, &header)
	if err != nil {
		return Extraction{}, err
	}
	attachments, err := modelfile.ReadAttachments(reader)
	if err != nil {
		return Extraction{}, err
	}
	settings, err := header.RestoreAttachments(attachments)
	if err != nil {
		return Extraction{}, err
	}
	if actual := settings.GetFeatureSpec().ComputeFingerprint(); actual != header.Fingerprint {
		return Extraction{}, fmt.Errorf("the settings have fingerprint %s, expected %s", actual, header.Fingerprint)
	}
	return settings, nil
}

// ListAttachments returns the parts that are too large for JSON, by the names of their entries in an archive.
func (e Extraction) ListAttachments() map[string][]byte {
	attachments := map[string][]byte{}
	if e.HasWeights() {
		attachments[e.getWeightsEntry()] = e.Network
	}
	if e.Calibration != nil {
		attachments[dataset.RangesEntry] = e.Calibration.Ranges
	}
	return attachments
}

// RestoreAttachments completes and validates settings that were read from JSON.
func (e Extraction) RestoreAttachments(attachments map[string][]byte) (Extraction, error) {
	for name := range e.ListAttachments() {
		if attachments[name] == nil {
			return Extraction{}, fmt.Errorf("it has no entry %s", name)
		}
	}
	if e.HasWeights() {
		e.Network = attachments[e.getWeightsEntry()]
	}
	if e.Calibration != nil {
		calibration := *e.Calibration
		calibration.Ranges = attachments[dataset.RangesEntry]
		e.Calibration = &calibration
	}
	return e, e.Validate()
}

func (e Extraction) getWeightsEntry() string {
	switch {
	case e.ONNX != nil:
		return dataset.NetworkEntry
	case e.Tuned != "":
		return dataset.TunedEntry
	}
	return modelfile.PublishedWeightsEntry
}
