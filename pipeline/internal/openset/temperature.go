package openset

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	minInverseTemperature = 0.25
	maxInverseTemperature = 8.0
	// maxCautiousInverseTemperature applies unless whole sets were held out. Other validation data is easier than new
	// footage, so it overestimates the accuracy.
	maxCautiousInverseTemperature = 2.0
	bisectionSteps                = 8

	// confidenceQuantile selects the confidence from which the score threshold is derived.
	confidenceQuantile = 0.1
	minScoreThreshold  = 0.01
)

// ScoredSet holds a head's scores for one set.
type ScoredSet struct {
	// Scores has one entry per class.
	Scores []float64
	// Class is the true class if the set was held out of the head's training, and otherwise [UnknownClass].
	Class int
}

// UnknownClass is the [ScoredSet.Class] of a set that measures the head's confidence but not its accuracy.
const UnknownClass = -1

// FitTemperature sets InverseTemperature so that the head's mean confidence on sets equals its accuracy, and Threshold
// to half the 10th percentile of that confidence, so that nearly all clearly genuine sets are accepted.
//
// If the sets have [UnknownClass], only Threshold changes. If sets is empty, nothing changes.
func (r *Rejector) FitTemperature(sets []ScoredSet) {
	if len(sets) == 0 {
		return
	}
	if sets[0].Class != UnknownClass {
		upperBound := maxCautiousInverseTemperature
		if r.GenuineEvidence == HeldOutSets {
			upperBound = maxInverseTemperature
		}
		r.InverseTemperature = fitInverseTemperature(sets, minInverseTemperature, upperBound)
	}

	confidences := make([]float64, len(sets))
	for i, set := range sets {
		confidences[i] = computeConfidence(set.Scores, r.InverseTemperature)
	}
	slices.Sort(confidences)
	lowConfidence := stat.Quantile(confidenceQuantile, stat.Empirical, confidences, nil)
	thresholdPercent := math.Floor(100 * lowConfidence / 2)
	r.Threshold = max(thresholdPercent/100, minScoreThreshold)
}

// fitInverseTemperature bisects [low, high] on a log scale for the value at which mean confidence equals accuracy.
func fitInverseTemperature(sets []ScoredSet, low, high float64) float64 {
	accuracy := estimateAccuracy(sets)
	for range bisectionSteps {
		middle := math.Sqrt(low * high)
		var meanConfidence float64
		for _, set := range sets {
			meanConfidence += computeConfidence(set.Scores, middle) / float64(len(sets))
		}
		if meanConfidence < accuracy {
			low = middle
		} else {
			high = middle
		}
	}
	return math.Sqrt(low * high)
}

// estimateAccuracy returns the rank-1 accuracy with Laplace smoothing, so an error-free validation gives less than 1.
func estimateAccuracy(sets []ScoredSet) float64 {
	correctCount := 0
	for _, set := range sets {
		if floats.MaxIdx(set.Scores) == set.Class {
			correctCount++
		}
	}
	return float64(correctCount+1) / float64(len(sets)+2)
}

// computeConfidence returns the largest score after temperature scaling.
func computeConfidence(scores []float64, inverseTemperature float64) float64 {
	return floats.Max(applyTemperature(scores, inverseTemperature))
}

// applyTemperature returns sᵢ^β / Σⱼ sⱼ^β for scores s and inverseTemperature β.
func applyTemperature(scores []float64, inverseTemperature float64) []float64 {
	maxScore := floats.Max(scores)
	scaled := make([]float64, len(scores))
	for i, score := range scores {
		scaled[i] = math.Pow(score/maxScore, inverseTemperature)
	}
	floats.Scale(1/floats.Sum(scaled), scaled)
	return scaled
}
