package extract

import (
	"encoding/json"

	"github.com/setspan/setspan/pipeline/internal/inference"
)

// BackboneSpec identifies a backbone: its name, the checksum of its weights and its input.
type BackboneSpec = inference.BackboneSpec

// FeatureSpec identifies an embedding space: features can be compared only if their specs are equal. It is a
// comparable value, and holds neither weights nor anything that may differ between runs.
type FeatureSpec struct {
	// Detector is a name in the detector registry.
	Detector string
	// Margin pads a detection's box on each side, as a fraction of its width.
	Margin   float64
	Backbone BackboneSpec
}

// ComputeFingerprint returns a SHA-256 digest that is equal for equal specs, in any process.
func (s FeatureSpec) ComputeFingerprint() string {
	encoded, _ := json.Marshal(s) // Validated settings hold only finite numbers.
	return inference.ComputeChecksum(encoded)
}

// samplingOptions select the frames of a set. They change which features there are, but not their space.
type samplingOptions struct {
	// MaxFrames is 0 for all frames.
	MaxFrames  int
	SinglePass bool
}

// GetFeatureSpec returns the part of the settings that defines the embedding space.
func (e Extraction) GetFeatureSpec() FeatureSpec {
	spec := FeatureSpec{
		Detector: wholeImageDetector,
		Backbone: BackboneSpec{Name: e.Backbone, SHA256: e.SHA256, IsTuned: e.Tuned != "", Size: e.GetInputSize()},
	}
	if e.Detect == DetectFace {
		spec.Detector = violaJonesDetector
		spec.Margin = e.Margin
	}
	if e.ONNX != nil {
		spec.Backbone.Name = "" // A user's model is identified by its content, not by its file name.
		spec.Backbone.ONNX = *e.ONNX
	}
	return spec
}

// IsCompatible reports whether features made with e and with other can be compared.
func (e Extraction) IsCompatible(other Extraction) bool {
	return e.GetFeatureSpec().ComputeFingerprint() == other.GetFeatureSpec().ComputeFingerprint()
}

func (e Extraction) getSamplingOptions() samplingOptions {
	return samplingOptions{MaxFrames: e.Frames, SinglePass: e.SinglePass}
}

// getNetwork returns the backbone with this run's weights, precision and calibration.
func (e Extraction) getNetwork() inference.Network {
	network := inference.Network{
		Spec:        e.GetFeatureSpec().Backbone,
		DisplayName: e.Backbone,
		Precision:   e.Precision,
		Calibration: e.Calibration,
	}
	if e.HasWeights() {
		network.Weights = e.Network
		if network.Weights == nil {
			network.Weights = []byte{} // Missing weights must fail their checksum, not be downloaded.
		}
	}
	return network
}
