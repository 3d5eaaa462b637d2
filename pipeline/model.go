package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/head"
	"github.com/setspan/setspan/pipeline/internal/modelfile"
	"github.com/setspan/setspan/pipeline/internal/openset"
)

var errUnknownOrigin = errors.New("the model's features are of unknown origin, so it cannot read videos or images")

// Model is a trained model. It holds no native resources, and is safe for concurrent use.
type Model struct {
	info     Info
	contents modelfile.Contents
}

// Head classifies a set by the features of its frames. Its method Scores takes one frame per row, and returns a
// score for each class. It is safe for concurrent use.
type Head = head.Head

// Class has a Label, the Sets and Frames that it was trained on, and whether it was Enrolled after training.
type Class = gallery.Class

// Info describes a model.
type Info struct {
	// Format is the version of the file format.
	Format  int     `json:"format"`
	Classes []Class `json:"classes"`
	// Extraction is nil if the model was trained on features of unknown origin.
	Extraction *Extraction `json:"extraction"`
	// Detection is nil unless [DetectAuto] made the choice.
	Detection *DetectionChoice `json:"detection,omitempty"`
	// Columns names the features, if they came from a table.
	Columns []string `json:"columns,omitempty"`
	// Width is the number of features of a frame.
	Width       int              `json:"width"`
	Head        string           `json:"head"`
	HeadSummary string           `json:"head_summary"`
	HeldOut     logmodel.HeldOut `json:"held_out"`
	// FramesSinceValidation counts the frames that were enrolled after HeldOut was measured.
	FramesSinceValidation int `json:"since_trial,omitempty"`
	// Rejection is nil if the model cannot answer [StatusUnknown].
	Rejection *Rejection `json:"rejection,omitempty"`
	// Adaptation is nil unless the model was adapted.
	Adaptation *Adaptation `json:"adaptation,omitempty"`
	// Skipped counts the sets and files that training could not use.
	Skipped int    `json:"skipped"`
	Seed    uint64 `json:"seed"`
}

// Rejection says when a model answers [StatusUnknown], and how often to expect that decision to be wrong.
type Rejection struct {
	// Threshold is the score that a set needs to be named.
	Threshold float64 `json:"threshold"`
	// ImpostorEvidence is what stood in for impostors in training: "held-out classes" or "own spread".
	ImpostorEvidence string `json:"strangers"`
	// GenuineEvidence is what stood in for genuine probes: "held-out sets", "held-out frames", "target" or "none".
	GenuineEvidence string `json:"known"`
	// Expected has an entry for sets of 1, 2, 4, 8, 16 and 32 frames.
	Expected []ErrorRates `json:"expected"`
}

// ErrorRates are fractions from 0 to 1, for sets of that many Frames.
type ErrorRates struct {
	Frames int     `json:"frames"`
	FPIR   float64 `json:"strangers_named"`
	// FalseRejectionRate is nil if training had no genuine probes to measure it on.
	FalseRejectionRate *float64 `json:"known_rejected"`
}

// Adaptation describes the fit of an adapted model.
type Adaptation struct {
	adapt.Report
	TargetRows int `json:"target_rows"`
	// SourceSets is the number of labeled sets that are the source's. The rest are the target's.
	SourceSets int `json:"source_sets,omitempty"`
}

// Example is some of the features of a labeled set.
type Example struct {
	Label    string
	Features [][]float32
}

// Info describes the model. What its pointers refer to must not be changed.
func (m *Model) Info() Info {
	info := m.info
	info.Classes = slices.Clone(info.Classes)
	info.Rejection = describeRejection(m.contents.OpenSetRule.GetCalibration())
	return info
}

func describeRejection(calibration *openset.Calibration) *Rejection {
	if calibration == nil {
		return nil
	}
	rejection := &Rejection{
		Threshold:        calibration.Threshold,
		ImpostorEvidence: string(calibration.ImpostorEvidence),
		GenuineEvidence:  string(calibration.GenuineEvidence),
	}
	for i, thresholds := range calibration.ThresholdsByLength {
		rates := ErrorRates{Frames: 1 << i, FPIR: thresholds.FPIR}
		if calibration.GenuineEvidence != openset.NoEvidence {
			rates.FalseRejectionRate = &thresholds.FalseRejectionRate
		}
		rejection.Expected = append(rejection.Expected, rates)
	}
	return rejection
}

// Head returns the model's head, whose classes are in the order of [Info].
func (m *Model) Head() Head { return m.contents.Head }

// Extraction returns the model's settings under the given sampling, or nil if it has none.
func (m *Model) Extraction(sampling Sampling) *Extraction {
	if m.info.Extraction == nil {
		return nil
	}
	return new(sampling.applyTo(*m.info.Extraction))
}

// ResolveLabel returns the model's spelling of a label, and whether it has that class.
func (m *Model) ResolveLabel(label string) (string, bool) {
	resolved := gallery.NewLabelResolver(m.info.Classes)(dataset.NormalizeLabel(label))
	_, exists := gallery.MapClassIndexes(m.info.Classes)[resolved]
	return resolved, exists
}

// ListSamples returns the frames that the model keeps of the sets that it was fitted to.
func (m *Model) ListSamples() ([]Example, error) {
	sets, _, err := m.contents.Samples.DecodeGallerySets(m.info.Classes, m.info.Width)
	if err != nil {
		return nil, err
	}
	examples := make([]Example, len(sets))
	for i, set := range sets {
		examples[i] = Example{Label: m.info.Classes[set.Class].Label, Features: set.Frames}
	}
	return examples, nil
}

func (info *Info) isFinetuned() bool { return info.Extraction != nil && info.Extraction.Tuned != "" }

// prepareData puts the columns of data in the model's order, and reports why the model cannot be applied to it.
func (m *Model) prepareData(data *dataset.Data) error {
	data.ReorderColumns(m.info.Columns)
	if err := checkCompatibility(data, m.info.Extraction, "model"); err != nil {
		return err
	}
	if data.Features != nil && data.Features.Width != m.info.Width {
		return fmt.Errorf("%s: its rows have %d features, but the model takes %d",
			data.Path, data.Features.Width, m.info.Width)
	}
	return nil
}

// setHead gives a new model its head, and samples of the sets that the head was fitted to.
func (m *Model) setHead(classifier Head, sets []gallery.Set) error {
	samples, err := modelfile.EncodeSamples(sets, m.info.Classes)
	if err != nil {
		return err
	}
	m.contents.Head = classifier
	m.contents.Samples = samples
	m.info.Width = classifier.Width()
	m.info.HeadSummary = classifier.String()
	return nil
}
