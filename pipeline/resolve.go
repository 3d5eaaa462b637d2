package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/sampling"
)

// What [DetectAuto] samples.
const (
	faceCheckSets   = 12
	faceCheckFrames = 10
)

// DetectionChoice records the evidence of [DetectAuto], which chooses faces if at least two thirds of the sampled
// sets show one.
type DetectionChoice struct {
	Sampled   int `json:"sampled"`
	WithFaces int `json:"with_faces"`
}

// resolveFeatureSpec returns the fields of a new model's [Info] that say where the features of data come from.
func (p *Pipeline) resolveFeatureSpec(ctx context.Context, data *dataset.Data, options FeatureOptions) (Info, error) {
	if data.Features != nil {
		settings, err := readStoredExtraction(data)
		if err != nil {
			return Info{}, err
		}
		return Info{Extraction: settings, Columns: data.Features.Columns}, options.checkStored(data.Path, settings)
	}

	if err := p.options.Validate(); err != nil {
		return Info{}, err
	}
	settings, err := options.buildExtraction()
	if err != nil {
		return Info{}, err
	}
	var choice *DetectionChoice
	if !options.hasExplicitDetection() {
		choice, err = p.estimateFacePresence(ctx, data.Sets)
		if err != nil {
			return Info{}, err
		}
		if choice.WithFaces > 0 && 3*choice.WithFaces >= 2*choice.Sampled {
			settings = Sampling{Detect: DetectFace}.applyTo(settings)
		}
	}
	// A later run may be on a processor with INT8 instructions, whatever this one's precision.
	settings, err = p.addCalibration(ctx, settings, data.Sets)
	return Info{Extraction: &settings, Detection: choice}, err
}

// checkStored fails if o asks for other features than those in the file at path.
func (o FeatureOptions) checkStored(path string, settings *Extraction) error {
	if !o.conflictsWith(settings) {
		return nil
	}
	return hint.Add(fmt.Errorf("%s holds features already, and not those that the options ask for", path),
		"leave out the options for the backbone and detection")
}

// readStoredExtraction returns how a feature file was made, or nil if it does not say.
func readStoredExtraction(data *dataset.Data) (*Extraction, error) {
	stored := data.Features
	var settings Extraction
	switch {
	case stored.Settings != "":
		if err := json.Unmarshal([]byte(stored.Settings), &settings); err != nil {
			return nil, fmt.Errorf("%s: its settings cannot be read: %w", data.Path, err)
		}
	case stored.Shape.X > 0:
		settings = Extraction{
			Backbone: PixelsBackbone,
			Width:    stored.Shape.X,
			Height:   stored.Shape.Y,
			Detect:   DetectNone,
			Frames:   DefaultPixelsFrames,
		}
	default:
		return nil, nil
	}
	settings, err := settings.RestoreAttachments(stored.Attachments)
	if err != nil {
		return nil, fmt.Errorf("%s: its settings cannot be used: %w", data.Path, err)
	}
	return &settings, nil
}

// checkCompatibility reports why data cannot be compared with the features of owner. Those were made with expected,
// or are of unknown origin if that is nil.
func checkCompatibility(data *dataset.Data, expected *Extraction, owner string) error {
	if data.Features == nil && expected == nil {
		return fmt.Errorf("%s: the %s's features are of unknown origin, so it takes only feature files",
			data.Path, owner)
	}
	if data.Features == nil {
		return nil
	}
	actual, err := readStoredExtraction(data)
	if err != nil || expected == nil || actual == nil || expected.IsCompatible(*actual) {
		return err
	}
	err = fmt.Errorf("%s: it was made with other settings (%v) than the %s's features (%v)",
		data.Path, actual, owner, expected)
	return hint.Add(err, "extract it again with the same options, or with ExtractOptions.Like")
}

// estimateFacePresence goes through the extractor, so it is cached and runs where the extraction will.
func (p *Pipeline) estimateFacePresence(ctx context.Context, sets []dataset.Set) (*DetectionChoice, error) {
	var sample []Set
	for _, set := range sampling.SampleUniformly(sets, faceCheckSets) {
		sample = append(sample, Set{Name: set.Name, Files: sampling.SampleUniformly(set.Files, faceCheckFrames)})
	}
	settings := Extraction{
		Backbone:   PixelsBackbone,
		Width:      16,
		Height:     16,
		Detect:     DetectFace,
		Frames:     faceCheckFrames,
		SinglePass: true,
	}

	choice := &DetectionChoice{}
	doneCount := 0
	for result, err := range p.options.Extractor.Extract(ctx, settings, sample) {
		if err != nil {
			return nil, err
		}
		if result.Err == nil || errors.Is(result.Err, ErrNoFace) {
			choice.Sampled++
		}
		if len(result.Frames) > 0 {
			choice.WithFaces++
		}
		doneCount++
		p.options.Observer.Progress("checking for faces", doneCount, len(sample))
	}
	return choice, nil
}

// addCalibration returns settings with an INT8 calibration on the media of sets, if they need one and have none.
func (p *Pipeline) addCalibration(ctx context.Context, settings Extraction, sets []dataset.Set) (Extraction, error) {
	media := listMediaSets(sets)
	if settings.Calibration != nil || !settings.SupportsPrecision(features.INT8) || len(media) == 0 {
		return settings, nil
	}
	p.options.Observer.Progress("calibrating", 0, 1)
	defer p.options.Observer.Progress("calibrating", 1, 1)
	calibration, err := p.local.CalibrateINT8(ctx, settings, media)
	settings.Calibration = calibration
	return settings, err
}

// prepareExtraction returns the settings with which this run extracts sets: settings itself if there are no media.
func (p *Pipeline) prepareExtraction(
	ctx context.Context, settings *Extraction, sets []dataset.Set,
) (*Extraction, error) {
	if !slices.ContainsFunc(sets, isMediaSet) {
		return settings, nil
	}
	resolved, err := p.resolvePrecision(ctx, *settings, sets)
	return &resolved, err
}

// resolvePrecision returns settings with this run's precision. It calibrates on sets if INT8 needs that.
func (p *Pipeline) resolvePrecision(ctx context.Context, settings Extraction, sets []dataset.Set) (Extraction, error) {
	if err := p.options.Validate(); err != nil {
		return settings, err
	}
	settings.Precision = ""
	requested := cmp.Or(p.options.Precision, features.AutoPrecision)
	switch {
	case requested == features.AutoPrecision:
		settings.Precision = settings.ResolveAutoPrecision(p.options.Device)
	case requested == features.FP32 || settings.Backbone == PixelsBackbone:
	case !settings.SupportsPrecision(requested):
		return settings, newOptionError("Options.Precision is %s, but %s runs only as it was exported",
			requested, settings.Backbone)
	case requested == features.INT8:
		return p.enableINT8(ctx, settings, sets)
	default:
		settings.Precision = requested
	}
	return settings, nil
}

// enableINT8 leaves the precision unset if sets have no frame to calibrate on, and so none to extract.
func (p *Pipeline) enableINT8(ctx context.Context, settings Extraction, sets []dataset.Set) (Extraction, error) {
	settings, err := p.addCalibration(ctx, settings, sets)
	if err != nil || settings.Calibration == nil {
		return settings, err
	}
	settings.Precision = features.INT8
	if calibration := settings.Calibration; calibration.IsInaccurate() {
		p.reportWarnings(fmt.Errorf(
			"INT8 is too coarse for this data: its cosine with FP32 is %.3f, against %.3f between frames",
			1-calibration.Error, 1-calibration.Spread))
	}
	return settings, nil
}
