// Package head is the registry of set classifiers. Nothing outside it knows a head by its name or type.
package head

import (
	"context"
	"encoding"
	"fmt"
	"image"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/openset"
)

// Head classifies a set by the features of its frames. It is safe for concurrent use.
type Head interface {
	// Scores returns a score from 0 to 1 for each class, given one frame per row.
	Scores(frames mat.Matrix) ([]float64, error)
	// Classes returns the number of scores.
	Classes() int
	// Width returns the length of a row.
	Width() int
	// String describes the head in one line.
	fmt.Stringer
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// rowScorer is a [Head] that scores many sets of one row faster together.
type rowScorer interface {
	ScoreRows(rows mat.Matrix) ([][]float64, error)
}

// Trainer fits one kind of head.
type Trainer interface {
	Train(ctx context.Context, request Request) (Result, error)
}

// Request is what a head is trained on, and how.
type Request struct {
	Sets    []gallery.Set
	Options Options
	// Previous, if set, is a head of the same kind whose hyperparameters replace Options.
	Previous Head
	// MayReuseValidation says that Sets are nearly those that Previous was validated on.
	MayReuseValidation bool
	// Validate asks for a held-out estimate and its scores, even if that takes a second fit.
	Validate bool
	// InputSize is that of the backbone, and IsPixels says that the features are its gray levels.
	InputSize image.Point
	IsPixels  bool

	Seed    uint64
	Threads int
	// Progress and StartStage are optional.
	Progress   func(done, total int)
	StartStage func(name string) (end func())
}

// Result is a trained head.
type Result struct {
	Head    Head
	HeldOut logmodel.HeldOut
	// ValidationScores is set only if [Request.Validate] was, and something could be held out.
	ValidationScores []openset.ScoredSet
	// HasReusedValidation is set if the head was not validated again.
	HasReusedValidation bool
}

// ScoreRows scores each frame as a set of its own. After an error, the remaining scores are nil.
func ScoreRows(classifier Head, frames [][]float32) ([][]float64, error) {
	if scorer, ok := classifier.(rowScorer); ok {
		return scorer.ScoreRows(nn.Rows(frames))
	}
	scores := make([][]float64, len(frames))
	for i := range frames {
		frameScores, err := classifier.Scores(nn.Rows(frames[i : i+1]))
		if err != nil {
			return scores, err
		}
		scores[i] = frameScores
	}
	return scores, nil
}

// FitOpenSetRule fits the open-set decision of a trained head. It sets settings.ScoreFrames itself.
func FitOpenSetRule(
	ctx context.Context, classifier Head, sets []gallery.Set, settings openset.RuleSettings,
) (openset.Rule, error) {
	settings.ScoreFrames = func(frames [][]float32) [][]float64 {
		scores, _ := ScoreRows(classifier, frames) // A blank frame has no scores.
		return scores
	}
	return openset.FitRule(ctx, sets, settings)
}
