package openset

import (
	"context"
	"slices"

	"github.com/setspan/setspan/internal/sampling"
)

// Rule is a model's open-set decision. It is safe for concurrent use.
type Rule interface {
	// CalibrateScores turns a head's scores for each of sets into class probabilities. What they lack of 1 is the
	// probability of an impostor. Many sets at once are faster.
	CalibrateScores(headScores [][]float64, sets [][][]float32) [][]float64
	// GetThreshold returns the default score below which a set is rejected.
	GetThreshold() float64
	// FindNearestClasses returns the nearest class of each frame, or nil if the rule has no metric.
	FindNearestClasses(frames [][]float32) []int
	// AreSimilar reports whether two sets from one camera show one identity.
	AreSimilar(a, b [][]float32) bool
	// GetCalibration returns what the rule expects of its own errors, or nil if it never rejects.
	GetCalibration() *Calibration
	// Encode returns the rule's stored form, or nil if it has none.
	Encode() ([]byte, error)
}

// AcceptAll is the [Rule] that rejects nothing and leaves a head's scores as they are.
type AcceptAll struct{}

// CalibrateScores implements [Rule].
func (AcceptAll) CalibrateScores(headScores [][]float64, _ [][][]float32) [][]float64 {
	return headScores
}

// GetThreshold implements [Rule].
func (AcceptAll) GetThreshold() float64 { return 0 }

// FindNearestClasses implements [Rule].
func (AcceptAll) FindNearestClasses([][]float32) []int { return nil }

// AreSimilar implements [Rule].
func (AcceptAll) AreSimilar(_, _ [][]float32) bool { return false }

// GetCalibration implements [Rule].
func (AcceptAll) GetCalibration() *Calibration { return nil }

// Encode implements [Rule].
func (AcceptAll) Encode() ([]byte, error) { return nil, nil }

// marginRule is the [Rule] of a [Rejector].
type marginRule struct{ *Rejector }

// RuleSettings control [FitRule].
type RuleSettings struct {
	Settings
	// ValidationScores are the head's scores for held-out sets. Without any, ScoreFrames is used.
	ValidationScores []ScoredSet
	// ScoreFrames returns the head's scores for each frame on its own, or nil for a frame that it cannot score.
	ScoreFrames func(frames [][]float32) [][]float64
	// ReusedCalibration, if set, supplies the temperature and threshold of a head that was not validated again.
	ReusedCalibration *Calibration
}

// FitRule fits a [Rejector] to sets, and calibrates it for a head.
func FitRule(ctx context.Context, sets []Set, settings RuleSettings) (Rule, error) {
	rejector, err := Fit(ctx, sets, settings.Settings)
	if err != nil {
		return nil, err
	}
	switch {
	case settings.ReusedCalibration != nil:
		rejector.InverseTemperature = settings.ReusedCalibration.InverseTemperature
		rejector.Threshold = settings.ReusedCalibration.Threshold
	case settings.ValidationScores != nil:
		rejector.FitTemperature(settings.ValidationScores)
	default:
		rejector.FitTemperature(scoreTrainingFrames(sets, settings.ScoreFrames))
	}
	return marginRule{rejector}, nil
}

// DecodeRule reads what [Rule.Encode] wrote, for a model with that many classes and features.
func DecodeRule(content []byte, classCount, dimension int) (Rule, error) {
	rejector, err := Decode(content, classCount, dimension)
	if err != nil {
		return nil, err
	}
	return marginRule{rejector}, nil
}

// scoreTrainingFrames shows only how confident a head usually is, since it was trained on these frames.
func scoreTrainingFrames(sets []Set, scoreFrames func([][]float32) [][]float64) []ScoredSet {
	const maxSets, maxFramesPerSet = 64, 4
	var scored []ScoredSet
	for _, set := range sampling.SampleUniformly(sets, maxSets) {
		for _, scores := range scoreFrames(sampling.SampleUniformly(set.Frames, maxFramesPerSet)) {
			if scores != nil {
				scored = append(scored, ScoredSet{Scores: scores, Class: UnknownClass})
			}
		}
	}
	return scored
}

func (r marginRule) CalibrateScores(headScores [][]float64, sets [][][]float32) [][]float64 {
	calibrated := make([][]float64, len(sets))
	for i, projection := range r.ProjectSets(sets...) {
		calibrated[i] = r.Rejector.CalibrateScores(headScores[i], projection)
	}
	return calibrated
}

func (r marginRule) GetThreshold() float64 { return r.Threshold }

func (r marginRule) FindNearestClasses(frames [][]float32) []int {
	classes := make([]int, len(frames))
	for i, projection := range r.ProjectSets(slices.Collect(slices.Chunk(frames, 1))...) {
		classes[i] = projection.FindNearestClass()
	}
	return classes
}

func (r marginRule) GetCalibration() *Calibration { return &r.Calibration }
