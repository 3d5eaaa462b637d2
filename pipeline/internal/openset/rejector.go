// Package openset rejects impostors, which are sets of no enrolled class, and calibrates a head's scores.
//
// A head only ranks the enrolled classes. A [Rejector] computes two statistics of a probe set for the head's best
// class, the margin deficit and the distance ratio, and compares them with thresholds that [Fit] estimates on
// held-out classes and held-out sets.
package openset

import (
	"math"
	"math/bits"

	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/floats"
)

const (
	// distanceRatioScale is the change of the distance ratio that changes the genuine odds by a factor of e.
	distanceRatioScale = 0.01
	// maxLogOdds keeps math.Exp finite.
	maxLogOdds = 100
)

// Rejector estimates the probability that a set is genuine. It is safe for concurrent use.
type Rejector struct {
	metric *metric
	Calibration
}

// Calibration holds the parameters that [Fit] and [Rejector.FitTemperature] estimate.
type Calibration struct {
	// ThresholdsByLength[i] applies to sets of 2^i to 2^(i+1) − 1 frames. The last entry also applies to longer sets.
	ThresholdsByLength []Thresholds `json:"limits"`
	// InverseTemperature is the exponent of the head's scores. Above 1 it sharpens them, and below 1 it flattens them.
	InverseTemperature float64 `json:"exponent"`
	// Threshold is the calibrated score below which a set is rejected.
	Threshold float64 `json:"threshold"`
	// ImpostorEvidence is the source of the impostor distribution.
	ImpostorEvidence Evidence `json:"strangers"`
	// GenuineEvidence is the source of the genuine distribution.
	GenuineEvidence Evidence `json:"known"`
}

// Thresholds holds the decision thresholds for one set length, and their estimated error rates.
type Thresholds struct {
	// MaxMarginDeficit is the margin deficit at which genuine and impostor are equally probable.
	MaxMarginDeficit float64 `json:"shortfall"`
	// MaxDistanceRatio is the distance ratio above which a set is rejected at any margin deficit.
	MaxDistanceRatio float64 `json:"remoteness"`
	// AcceptDistanceRatio is the distance ratio below which a set is accepted at any margin deficit.
	AcceptDistanceRatio float64 `json:"near"`
	// MarginDeficitScale is the change of the margin deficit that changes the genuine odds by a factor of e.
	MarginDeficitScale float64 `json:"width"`
	// FPIR is the estimated false positive identification rate: the fraction of impostors below MaxMarginDeficit.
	FPIR float64 `json:"strangers_named"`
	// FalseRejectionRate is the estimated fraction of genuine sets above MaxMarginDeficit.
	FalseRejectionRate float64 `json:"known_rejected"`
}

// Evidence names the data from which a score distribution was estimated.
type Evidence string

const (
	// HeldOutClasses means that each class was scored as an impostor against a metric fitted without it.
	HeldOutClasses Evidence = "held-out classes"
	// WithinClassSpread means that there were too few classes to hold one out, so the impostor distribution is a
	// prior, widened by the genuine distribution.
	WithinClassSpread Evidence = "own spread"
	// HeldOutSets means that whole sets were held out as genuine probes.
	HeldOutSets Evidence = "held-out sets"
	// HeldOutFrames means that the last frames of sets were held out. They are closer to the training frames than new
	// footage is.
	HeldOutFrames Evidence = "held-out frames"
	// PseudoLabeledTarget means that the genuine probes were target-domain rows, labeled by a head.
	PseudoLabeledTarget Evidence = "target"
	// NoEvidence means that no genuine probe could be held out.
	NoEvidence Evidence = "none"
)

// Projection holds the distances from a set's mean to the class means.
type Projection struct {
	// squaredDistances has one entry per class.
	squaredDistances []float32
	frameCount       int
}

// FindNearestClass returns the index of the class with the nearest mean.
func (p Projection) FindNearestClass() int {
	return vek32.ArgMin(p.squaredDistances)
}

// ProjectSets returns one projection per set. Each set needs at least one frame. One call for many sets is faster
// than one call per set.
func (r *Rejector) ProjectSets(sets ...[][]float32) []Projection {
	distances := r.projectSetMeans(sets...).computeSquaredDistances(r.metric.classPoints)
	projections := make([]Projection, len(sets))
	for i, frames := range sets {
		projections[i] = Projection{squaredDistances: distances.GetRow(i), frameCount: len(frames)}
	}
	return projections
}

// projectSetMeans returns one point per set: the mean of its power-normalized frames.
func (r *Rejector) projectSetMeans(sets ...[][]float32) points {
	means := make([][]float32, len(sets))
	for i, frames := range sets {
		means[i] = computeMean(applyPowerNormalization(frames))
	}
	return r.metric.projectPoints(means)
}

// CalibrateScores converts a head's scores for a set into class probabilities. Their sum is the probability that the
// set is genuine.
func (r *Rejector) CalibrateScores(headScores []float64, projection Projection) []float64 {
	scores := applyTemperature(headScores, r.InverseTemperature)
	bestClass := floats.MaxIdx(headScores)
	floats.Scale(r.computeGenuineProbability(projection, bestClass), scores)
	return scores
}

// computeGenuineProbability returns the probability that a set belongs to class and is not an impostor. It is a soft
// form of: (deficit < MaxMarginDeficit or ratio < AcceptDistanceRatio) and ratio < MaxDistanceRatio.
func (r *Rejector) computeGenuineProbability(projection Projection, class int) float64 {
	thresholds := r.getThresholds(projection.frameCount)
	deficit := r.metric.computeMarginDeficit(projection.squaredDistances, class)
	ratio := computeDistanceRatio(projection.squaredDistances, class)

	belowMaxDeficit := applySoftThreshold(deficit, thresholds.MaxMarginDeficit, thresholds.MarginDeficitScale)
	belowAcceptRatio := applySoftThreshold(ratio, thresholds.AcceptDistanceRatio, distanceRatioScale)
	belowMaxRatio := applySoftThreshold(ratio, thresholds.MaxDistanceRatio, distanceRatioScale)
	return max(belowMaxDeficit, belowAcceptRatio) * belowMaxRatio
}

// getThresholds returns the thresholds for a set of frameCount ≥ 1 frames.
func (r *Rejector) getThresholds(frameCount int) Thresholds {
	lengthIndex := bits.Len(uint(frameCount)) - 1
	return r.ThresholdsByLength[min(lengthIndex, len(r.ThresholdsByLength)-1)]
}

// applySoftThreshold returns the logistic function of (threshold − value)/scale: 1 far below threshold, 0.5 at it and
// 0 far above it.
func applySoftThreshold(value, threshold, scale float64) float64 {
	logOdds := min((value-threshold)/scale, maxLogOdds)
	return 1 / (1 + math.Exp(logOdds))
}

// AreSimilar reports whether two sets from one camera are much closer to each other than to the class means. It takes
// the distance ratio of first, with second substituted for the nearest class.
func (r *Rejector) AreSimilar(first, second [][]float32) bool {
	pair := r.projectSetMeans(first, second)
	squaredDistances := pair.computeSquaredDistances(r.metric.classPoints).GetRow(0)
	nearestClass := vek32.ArgMin(squaredDistances)
	squaredDistances[nearestClass] = pair.computeSquaredDistances(pair).GetRow(0)[1]
	return computeDistanceRatio(squaredDistances, nearestClass) < maxAcceptDistanceRatio
}
