package extract_test

import (
	"testing"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/pipeline/extract"
)

func computeFingerprint(settings extract.Extraction) string {
	return settings.GetFeatureSpec().ComputeFingerprint()
}

func newResNetSettings() extract.Extraction {
	settings := newFaceSettings(16)
	settings.Backbone = "resnet18"
	settings.SHA256 = "checksum"
	return settings
}

func newONNXSettings() extract.Extraction {
	settings := newFaceSettings(16)
	settings.Backbone = "model.onnx"
	settings.SHA256 = "checksum"
	settings.ONNX = &features.Signature{
		Input:    "input",
		Output:   "output",
		Layout:   "NCHW",
		Element:  "float32",
		Channels: 3,
		Scaling:  features.NewImageNetScaling(),
	}
	return settings
}

// assertDistinctFingerprints checks that settings, and each of the changes to them, all have different fingerprints.
func assertDistinctFingerprints(t *testing.T, settings extract.Extraction, changes map[string]settingsChange) {
	t.Helper()
	fieldsByFingerprint := map[string]string{computeFingerprint(settings): "no field"}
	for field, change := range changes {
		changed := change.applyTo(settings)
		fingerprint := computeFingerprint(changed)
		if otherField, exists := fieldsByFingerprint[fingerprint]; exists {
			t.Errorf("changing %s gives the same fingerprint as changing %s", field, otherField)
		}
		fieldsByFingerprint[fingerprint] = field
		if settings.IsCompatible(changed) {
			t.Errorf("IsCompatible = true after changing %s, expected false", field)
		}
	}
}

func assertEqualFingerprints(t *testing.T, settings extract.Extraction, changes map[string]settingsChange) {
	t.Helper()
	expected := computeFingerprint(settings)
	for field, change := range changes {
		changed := change.applyTo(settings)
		if actual := computeFingerprint(changed); actual != expected {
			t.Errorf("fingerprint after changing %s = %s, expected %s", field, actual, expected)
		}
		if !settings.IsCompatible(changed) {
			t.Errorf("IsCompatible = false after changing %s, expected true", field)
		}
	}
}

func TestFingerprintDependsOnEmbeddingSpace(t *testing.T) {
	assertDistinctFingerprints(t, newResNetSettings(), map[string]settingsChange{
		"Backbone": func(e *extract.Extraction) { e.Backbone = "resnet50" },
		"SHA256":   func(e *extract.Extraction) { e.SHA256 = "other checksum" },
		"Tuned":    func(e *extract.Extraction) { e.Tuned = extract.FinetuneAll },
		"Width":    func(e *extract.Extraction) { e.Width++ },
		"Height":   func(e *extract.Extraction) { e.Height++ },
		"Detect":   func(e *extract.Extraction) { e.Detect = extract.DetectNone },
		"Margin":   func(e *extract.Extraction) { e.Margin = 0 }, // Only the detector distinguishes it from Detect.
	})
}

func TestFingerprintDependsOnONNXContentAndSignature(t *testing.T) {
	assertDistinctFingerprints(t, newONNXSettings(), map[string]settingsChange{
		"SHA256":     func(e *extract.Extraction) { e.SHA256 = "other checksum" },
		"Width":      func(e *extract.Extraction) { e.Width++ },
		"Input":      func(e *extract.Extraction) { e.ONNX.Input = "other" },
		"Output":     func(e *extract.Extraction) { e.ONNX.Output = "other" },
		"CastOutput": func(e *extract.Extraction) { e.ONNX.CastOutput = true },
		"Layout":     func(e *extract.Extraction) { e.ONNX.Layout = "NHWC" },
		"Element":    func(e *extract.Extraction) { e.ONNX.Element = "uint8" },
		"Batch":      func(e *extract.Extraction) { e.ONNX.Batch = 2 },
		"Channels":   func(e *extract.Extraction) { e.ONNX.Channels = 1 },
		"BGR":        func(e *extract.Extraction) { e.ONNX.BGR = true },
		"Mean":       func(e *extract.Extraction) { e.ONNX.Scaling.Mean[2]++ },
		"Deviation":  func(e *extract.Extraction) { e.ONNX.Scaling.Deviation[2]++ },
	})
}

func TestFingerprintIgnoresSamplingPrecisionAndEmbeddedWeights(t *testing.T) {
	assertEqualFingerprints(t, newResNetSettings(), map[string]settingsChange{
		"Frames":      func(e *extract.Extraction) { e.Frames++ },
		"SinglePass":  func(e *extract.Extraction) { e.SinglePass = true },
		"Precision":   func(e *extract.Extraction) { e.Precision = features.INT8 },
		"Calibration": func(e *extract.Extraction) { e.Calibration = &extract.Calibration{SHA256: "checksum"} },
		"Embedded and Network": func(e *extract.Extraction) {
			e.Embedded = true
			e.Network = []byte("weights")
		},
	})
}

func TestFingerprintIgnoresONNXFileName(t *testing.T) {
	assertEqualFingerprints(t, newONNXSettings(), map[string]settingsChange{
		"Backbone": func(e *extract.Extraction) { e.Backbone = "renamed.onnx" },
		// The change is applied to a copy of the signature.
		"the address of ONNX": func(*extract.Extraction) {},
	})
}

func TestFingerprintIgnoresMarginOfWholeImages(t *testing.T) {
	settings := newResNetSettings()
	settings.Detect = extract.DetectNone
	assertEqualFingerprints(t, settings, map[string]settingsChange{
		"Margin": func(e *extract.Extraction) { e.Margin = 0.5 },
	})
}
