package pipeline

import (
	"encoding/json"
	"errors"
	"image"
	"time"
)

// Status is the kind of answer that a set got.
type Status string

const (
	// StatusOK means that the set was given a label.
	StatusOK Status = "ok"
	// StatusUnknown means that its best score is below the threshold.
	StatusUnknown Status = "unknown"
	// StatusNoFace means that no face was detected in it.
	StatusNoFace Status = "no-face"
	// StatusError means that it could not be read or scored.
	StatusError Status = "error"
)

func getStatus(err error) Status {
	switch {
	case err == nil:
		return StatusOK
	case errors.Is(err, ErrNoFace):
		return StatusNoFace
	}
	return StatusError
}

// Candidate is a class and the probability that it is the right one.
type Candidate struct {
	Label string  `json:"label"`
	Score float64 `json:"score"`
}

// Prediction is the answer for one set.
type Prediction struct {
	// Input names the set. A set or row of a feature file is FILE#N, counting from 0.
	Input  string
	Status Status
	// Candidate is the best class. With [StatusUnknown] its label is empty, and with [StatusNoFace] or
	// [StatusError] all of it is.
	Candidate
	// Top lists the best few classes, by descending score.
	Top []Candidate
	// Frames is the number of frames that the answer rests on.
	Frames int
	// Used locates those frames, if they came from media.
	Used []Frame
	// Mixed lists the classes that different frames clearly show, if there are several.
	Mixed []string
	// Err is the reason why there are no scores.
	Err error
	// Skipped has the errors of files that could not be read, if others could.
	Skipped []error
}

type predictionJSON struct {
	Input   string      `json:"input"`
	Status  Status      `json:"status"`
	Label   *string     `json:"label"`
	Score   *float64    `json:"score,omitempty"`
	Top     []Candidate `json:"top,omitempty"`
	Frames  int         `json:"frames"`
	Mixed   []string    `json:"mixed,omitempty"`
	Error   string      `json:"error,omitempty"`
	Skipped []string    `json:"skipped,omitempty"`
}

// MarshalJSON gives the object that the command prints for a prediction.
func (p Prediction) MarshalJSON() ([]byte, error) { return json.Marshal(p.buildJSON()) }

func (p Prediction) buildJSON() predictionJSON {
	object := predictionJSON{Input: p.Input, Status: p.Status, Top: p.Top, Frames: p.Frames, Mixed: p.Mixed}
	if p.Status == StatusOK {
		object.Label = &p.Label
	}
	if len(p.Top) > 0 {
		object.Score = &p.Score
	}
	if p.Status == StatusError && p.Err != nil {
		object.Error = p.Err.Error()
	}
	for _, err := range p.Skipped {
		object.Skipped = append(object.Skipped, err.Error())
	}
	return object
}

// Appearance is an identified track. Its prediction's Used holds one frame, from the middle of the track.
type Appearance struct {
	Prediction
	// Track counts from 1 in each video. It is 0 for [StatusNoFace] and [StatusError], which have no times.
	Track int
	Start time.Duration
	End   time.Duration
	// Box is the face at Start.
	Box image.Rectangle
}

// MarshalJSON gives the object that the command prints for a track.
func (a Appearance) MarshalJSON() ([]byte, error) {
	if a.Track == 0 {
		return a.Prediction.MarshalJSON()
	}
	return json.Marshal(struct {
		predictionJSON
		Track int     `json:"track"`
		Start float64 `json:"start"`
		End   float64 `json:"end"`
		Box   [4]int  `json:"box"`
	}{
		predictionJSON: a.buildJSON(),
		Track:          a.Track,
		Start:          roundToMilliseconds(a.Start),
		End:            roundToMilliseconds(a.End),
		Box:            [4]int{a.Box.Min.X, a.Box.Min.Y, a.Box.Dx(), a.Box.Dy()},
	})
}

// roundToMilliseconds returns seconds with at most three decimals.
func roundToMilliseconds(duration time.Duration) float64 {
	return float64(duration.Round(time.Millisecond).Milliseconds()) / 1000
}
