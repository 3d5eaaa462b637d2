package pipeline

import (
	"cmp"
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline/internal/inference"
)

// The defaults of [FeatureOptions].
const (
	DefaultBackbone = "resnet50"
	// DefaultSize is for an .onnx file with a free input size. A registered backbone has its own.
	DefaultSize       = 224
	DefaultPixelsSize = 24
	DefaultFrames     = 16
	// DefaultPixelsFrames is higher, since pixels are cheap and each frame is less informative.
	DefaultPixelsFrames = 64
)

// AllFrames is the [Sampling.Frames] that sets no limit.
const AllFrames = -1

// defaultFaceMargin is for backbones that are not in the registry. It includes the hair, but little background.
const defaultFaceMargin = 0.25

// Sampling says which frames of a set are used, and which part of them. Its zero value means the defaults when
// training, and the model's own settings afterwards.
type Sampling struct {
	// Detect defaults to [DetectAuto].
	Detect Detection
	// Frames is the maximum number of frames per set, spread evenly, or [AllFrames].
	Frames int
	// Crops, if set, is a directory in which to save the backbone's inputs.
	Crops string
}

func (s Sampling) validate() error {
	if !slices.Contains([]Detection{"", DetectAuto, DetectFace, DetectNone}, s.Detect) {
		return newOptionError("unknown Sampling.Detect %q: choose auto, face or none", s.Detect)
	}
	if s.Frames < AllFrames {
		return newOptionError("Sampling.Frames is %d: expected a positive count", s.Frames)
	}
	return nil
}

func (s Sampling) hasExplicitDetection() bool {
	return s.Detect == DetectFace || s.Detect == DetectNone
}

// applyTo returns settings with the fields that s sets.
func (s Sampling) applyTo(settings Extraction) Extraction {
	if s.Frames != 0 {
		settings.Frames = max(s.Frames, 0)
	}
	if s.hasExplicitDetection() && s.Detect != settings.Detect {
		settings.Detect = s.Detect
		settings.Margin = getDefaultMargin(settings)
	}
	return settings
}

func getDefaultMargin(settings Extraction) float64 {
	if settings.Detect != DetectFace {
		return 0
	}
	if row, isRegistered := settings.LookupBackbone(); isRegistered {
		return row.FaceMargin
	}
	return defaultFaceMargin
}

// FeatureOptions say how images become features. The zero value works.
type FeatureOptions struct {
	Sampling
	// Backbone is a name from [models.ListBackbones], [PixelsBackbone] or the path of an .onnx file.
	Backbone string
	// Size is the side of the backbone's input, in pixels.
	Size int
	// ONNX says how to feed an .onnx file.
	ONNX ONNXOptions
}

// hasBackboneOptions reports whether any option of the backbone is set.
func (o FeatureOptions) hasBackboneOptions() bool {
	return o.Backbone != "" || o.Size != 0 || o.ONNX.isSet()
}

func (o FeatureOptions) isONNXFile() bool {
	return strings.EqualFold(filepath.Ext(o.Backbone), ".onnx")
}

func (o FeatureOptions) lookupBackbone() (models.Backbone, bool) {
	return models.LookupBackbone(cmp.Or(o.Backbone, DefaultBackbone))
}

func (o FeatureOptions) validate() error {
	_, isRegistered := o.lookupBackbone()
	switch {
	case !isRegistered && o.Backbone != PixelsBackbone && !o.isONNXFile():
		var names []string
		for _, row := range models.ListBackbones() {
			names = append(names, row.Name)
		}
		return newOptionError("unknown backbone %q: choose %s, pixels or an .onnx file",
			o.Backbone, strings.Join(names, ", "))
	case o.Size < 0 || o.Size > features.MaxSize:
		return newOptionError("FeatureOptions.Size is %d: expected 1 to %d", o.Size, features.MaxSize)
	case !o.isONNXFile() && o.ONNX.isSet():
		return newOptionError("scaling, channel order and output apply only to an .onnx backbone")
	}
	if _, err := o.ONNX.buildScaling(3); err != nil {
		return err
	}
	return o.Sampling.validate()
}

// buildExtraction resolves valid options. It takes whole images unless they ask for faces.
func (o FeatureOptions) buildExtraction() (Extraction, error) {
	settings := Extraction{Backbone: o.Backbone, Detect: DetectNone, Frames: DefaultFrames}
	defaultSide := DefaultSize
	row, isRegistered := o.lookupBackbone()
	switch {
	case isRegistered:
		settings.Backbone = row.Name
		settings.SHA256 = row.Artifact.SHA256
		defaultSide = row.InputSize
	case o.Backbone == PixelsBackbone:
		settings.Frames = DefaultPixelsFrames
		defaultSide = DefaultPixelsSize
	default:
		if err := o.loadONNXFile(&settings); err != nil {
			return Extraction{}, err
		}
	}

	settings.Width = cmp.Or(settings.Width, o.Size, defaultSide)
	settings.Height = cmp.Or(settings.Height, o.Size, defaultSide)
	if o.Size != 0 && settings.Width != o.Size && settings.Height != o.Size {
		return Extraction{}, fmt.Errorf("%s takes only images of %d×%d, not of size %d",
			o.Backbone, settings.Width, settings.Height, o.Size)
	}
	settings = o.applyTo(settings)
	return settings, settings.ValidateFields()
}

// loadONNXFile sets the backbone of settings, and the sides of its input that the file fixes.
func (o FeatureOptions) loadONNXFile(settings *Extraction) error {
	content, err := onnx.ReadFile(o.Backbone)
	if err != nil {
		return err
	}
	signature, err := o.ONNX.buildSignature(content)
	if err != nil {
		return fmt.Errorf("%s: %w", o.Backbone, err)
	}
	settings.Backbone = filepath.Base(o.Backbone)
	settings.Network = content
	settings.SHA256 = inference.ComputeChecksum(content)
	settings.Width = signature.Size.X
	settings.Height = signature.Size.Y
	signature.Size = image.Point{}
	settings.ONNX = &signature
	return nil
}

// conflictsWith reports whether o asks for other features than those made with settings, which may be nil.
func (o FeatureOptions) conflictsWith(settings *Extraction) bool {
	if settings == nil {
		return o.Backbone != "" && o.Backbone != PixelsBackbone || o.Size != 0 || o.Detect == DetectFace
	}
	if o.isONNXFile() {
		o.Detect = o.applyTo(*settings).Detect
		requested, err := o.buildExtraction()
		return err != nil || !requested.IsCompatible(*settings)
	}
	return o.Backbone != "" && o.Backbone != settings.Backbone ||
		o.Size != 0 && o.Size != settings.Width ||
		o.hasExplicitDetection() && o.Detect != settings.Detect
}
