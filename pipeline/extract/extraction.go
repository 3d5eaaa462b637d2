package extract

import (
	"errors"
	"fmt"
	"image"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline/internal/inference"
)

// Detection says what part of an image the backbone sees.
type Detection string

const (
	// DetectAuto becomes DetectFace if most of the training sets show a face, and otherwise DetectNone.
	DetectAuto Detection = "auto"
	// DetectFace crops the set's subject, and skips frames that do not show them.
	DetectFace Detection = "face"
	// DetectNone uses the whole image.
	DetectNone Detection = "none"
)

// Finetune says how much is trained on single frames before their PCA is taken.
type Finetune string

const (
	// FinetuneNone takes the backbone's features as they are.
	FinetuneNone Finetune = "none"
	// FinetuneHead trains one dense layer, the frame layer, on top of the backbone.
	FinetuneHead Finetune = "head"
	// FinetuneLastStage first trains the convolutions of the backbone's last stage.
	FinetuneLastStage Finetune = "last-stage"
	// FinetuneAll first trains all of the backbone's convolutions.
	FinetuneAll Finetune = "all"
)

// ChangesBackbone reports whether the backbone's own weights are trained.
func (f Finetune) ChangesBackbone() bool { return f == FinetuneLastStage || f == FinetuneAll }

// PixelsBackbone names the backbone whose features are gray levels.
const PixelsBackbone = inference.PixelsBackbone

// Calibration holds the activation ranges that INT8 needs, and the accuracy that they give.
type Calibration = inference.Calibration

// Extraction is the stored form of every setting that features depend on: a [FeatureSpec], the sampling options,
// and the weights and precision to run with. Models and feature files hold its JSON.
type Extraction struct {
	// Backbone is a name from [models.ListBackbones], [PixelsBackbone], or the name of a user's ONNX file.
	Backbone string `json:"backbone"`
	// SHA256 is the checksum of the weights or of the ONNX model.
	SHA256 string `json:"sha256,omitempty"`
	// ONNX says how to feed a user's model.
	ONNX *features.Signature `json:"onnx,omitempty"`
	// Network holds a user's model, fine-tuned weights, or with Embedded the published weights.
	Network []byte `json:"-"`
	// Tuned is set if the backbone's weights were trained.
	Tuned Finetune `json:"tuned,omitempty"`
	// Embedded is set if Network holds the published weights of a registered backbone.
	Embedded bool `json:"embedded,omitempty"`
	// Width and Height are the size of the backbone's input.
	Width  int `json:"width"`
	Height int `json:"height"`
	// Detect is [DetectFace] or [DetectNone].
	Detect Detection `json:"detect"`
	// Margin pads a face's box on each side, as a fraction of its width.
	Margin float64 `json:"margin,omitempty"`
	// Frames is the maximum number of frames per set, or 0 for all.
	Frames int `json:"frames"`
	// SinglePass samples no further frames to replace those without a face.
	SinglePass bool `json:"single_pass,omitempty"`
	// Precision is [features.INT8], [features.FP16], or empty for the network's own. A model or feature file
	// records what it was made with; each run chooses again.
	Precision features.Precision `json:"precision,omitempty"`
	// Calibration, which INT8 needs, is made on the training data if the backbone supports INT8.
	Calibration *Calibration `json:"calibration,omitempty"`
}

// String describes the settings in a few words.
func (e Extraction) String() string {
	input := "whole images"
	if e.Detect == DetectFace {
		input = "faces"
	}
	return fmt.Sprintf("%s at %d×%d on %s", e.GetBackboneName(), e.Width, e.Height, input)
}

// GetBackboneName returns the backbone's name with any fine-tuning.
func (e Extraction) GetBackboneName() string {
	if e.Tuned != "" {
		return fmt.Sprintf("%s (fine-tuned: %s)", e.Backbone, e.Tuned)
	}
	return e.Backbone
}

// GetInputSize returns Width and Height.
func (e Extraction) GetInputSize() image.Point { return image.Pt(e.Width, e.Height) }

// HasWeights reports whether Network is in use, so that nothing is downloaded.
func (e Extraction) HasWeights() bool { return e.ONNX != nil || e.Tuned != "" || e.Embedded }

// LookupBackbone returns the backbone's registry row. There is none for pixels or a user's model.
func (e Extraction) LookupBackbone() (models.Backbone, bool) {
	return models.LookupBackbone(e.GetFeatureSpec().Backbone.Name)
}

// SupportsPrecision reports whether the backbone can be built in precision.
func (e Extraction) SupportsPrecision(precision features.Precision) bool {
	row, isRegistered := e.LookupBackbone()
	return isRegistered && row.SupportsPrecision(precision)
}

// ResolveAutoPrecision returns the Precision that [features.AutoPrecision] means on a device of this machine.
func (e Extraction) ResolveAutoPrecision(device features.Device) features.Precision {
	switch {
	case e.SupportsPrecision(features.FP16) && device.Resolve().IsCUDA():
		return features.FP16
	case e.SupportsPrecision(features.INT8) && e.Calibration.IsAccurate() && features.HasINT8Instructions():
		return features.INT8
	}
	return ""
}

// Validate checks settings that may have come from a file.
func (e Extraction) Validate() error {
	if err := e.getNetwork().VerifyWeights(); err != nil {
		return err
	}
	return e.ValidateFields()
}

// ValidateFields is [Extraction.Validate] without the checksum of Network, which is too slow for every request.
func (e Extraction) ValidateFields() error {
	switch {
	case e.Detect != DetectFace && e.Detect != DetectNone:
		return fmt.Errorf("invalid detection %q: expected face or none", e.Detect)
	case e.Frames < 0:
		return fmt.Errorf("invalid frame count %d: expected 0 or more", e.Frames)
	case !(e.Margin >= 0 && e.Margin <= 1):
		return fmt.Errorf("invalid margin %v: expected a value in [0, 1]", e.Margin)
	}
	if err := e.validateBackbone(); err != nil {
		return err
	}
	if err := e.validatePrecision(); err != nil {
		return err
	}
	if e.ONNX == nil {
		return features.ValidateSize(e.GetInputSize())
	}
	signature := *e.ONNX
	signature.Size = e.GetInputSize()
	return signature.Validate()
}

func (e Extraction) validateBackbone() error {
	row, isRegistered := e.LookupBackbone()
	switch {
	case !isRegistered && e.ONNX == nil && e.Backbone != PixelsBackbone:
		return fmt.Errorf("this release has no backbone %q", e.Backbone)
	case e.Tuned != "" && (!e.Tuned.ChangesBackbone() || !isRegistered || !row.IsTunable()):
		return fmt.Errorf("%s cannot have been fine-tuned as %q", e.Backbone, e.Tuned)
	case e.Embedded && (!isRegistered || e.Tuned != ""):
		return fmt.Errorf("%s has no published weights to embed", e.GetBackboneName())
	case isRegistered && e.Tuned == "" && row.Artifact.SHA256 != e.SHA256:
		return fmt.Errorf("it was made with other %s weights (SHA-256 %s) than this release uses", e.Backbone, e.SHA256)
	}
	return nil
}

func (e Extraction) validatePrecision() error {
	switch {
	case e.Precision != "" && (e.Precision == features.FP32 || !e.SupportsPrecision(e.Precision)):
		return fmt.Errorf("invalid precision %q for the backbone %s", e.Precision, e.Backbone)
	case e.Precision == features.INT8 && e.Calibration == nil:
		return errors.New("the precision is int8, but there is no calibration")
	case e.Calibration != nil && inference.ComputeChecksum(e.Calibration.Ranges) != e.Calibration.SHA256:
		return errors.New("the stored INT8 ranges do not have their recorded checksum")
	}
	return nil
}
