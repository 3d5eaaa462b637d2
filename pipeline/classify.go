package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline/internal/head"
)

// scoreSet returns the calibrated probability of each class.
func (m *Model) scoreSet(frames [][]float32) ([]float64, error) {
	scores, err := m.contents.Head.Scores(nn.Rows(frames))
	if err != nil {
		return nil, err
	}
	return m.contents.OpenSetRule.CalibrateScores([][]float64{scores}, [][][]float32{frames})[0], nil
}

// scoreLeadingRows scores the leading sets that are single rows of a feature file, which is faster in batches. If
// that fails the scores are nil, so that each set reports its own error.
func (m *Model) scoreLeadingRows(sets []dataset.Set, threads int) [][]float64 {
	const batchSize, maxBatches = 128, 8
	var rows [][]float32
	for _, set := range sets[:min(len(sets), batchSize*maxBatches)] {
		if len(set.Rows) != 1 {
			break
		}
		rows = append(rows, set.Rows[0])
	}
	batches := slices.Collect(slices.Chunk(rows, batchSize))
	scores := make([][][]float64, len(batches))
	err := parallel.For(len(batches), threads, func(i int) error {
		headScores, err := head.ScoreRows(m.contents.Head, batches[i])
		if err != nil {
			return err
		}
		scores[i] = m.contents.OpenSetRule.CalibrateScores(headScores, slices.Collect(slices.Chunk(batches[i], 1)))
		return nil
	})
	if err != nil {
		return make([][]float64, len(rows))
	}
	return slices.Concat(scores...)
}

func (m *Model) classifySet(set embeddedSet, options PredictOptions) Prediction {
	if set.Err != nil {
		return newFailedPrediction(set, set.Err)
	}
	scores, err := m.scoreSet(set.Features)
	if err != nil {
		return newFailedPrediction(set, fmt.Errorf("%s: %w", set.name, err))
	}
	return m.buildPrediction(set, scores, options)
}

func newFailedPrediction(set embeddedSet, err error) Prediction {
	return Prediction{Input: set.name, Status: getStatus(err), Err: err, Skipped: set.Skipped}
}

func (m *Model) buildPrediction(set embeddedSet, scores []float64, options PredictOptions) Prediction {
	candidates := make([]Candidate, len(scores))
	for i, score := range scores {
		candidates[i] = Candidate{Label: m.info.Classes[i].Label, Score: score}
	}
	slices.SortStableFunc(candidates, func(a, b Candidate) int { return cmp.Compare(b.Score, a.Score) })
	topCount := min(cmp.Or(options.Top, DefaultTop), len(candidates))

	prediction := Prediction{
		Input:     set.name,
		Status:    StatusOK,
		Candidate: candidates[0],
		Top:       slices.Clone(candidates[:topCount]),
		Frames:    len(set.Features),
		Used:      set.Frames,
		Skipped:   set.Skipped,
	}
	if prediction.Score < m.resolveThreshold(options) {
		prediction.Status = StatusUnknown
		prediction.Label = ""
	}
	return prediction
}

func (m *Model) resolveThreshold(options PredictOptions) float64 {
	if options.Threshold == 0 {
		return m.contents.OpenSetRule.GetThreshold()
	}
	return max(options.Threshold, 0)
}

// findMixedLabels returns the classes that a set's frames clearly show, or nil unless there are several.
func (m *Model) findMixedLabels(set Extracted) []string {
	const (
		maxFrames        = 64
		minGroupFrames   = 2
		minGroupFraction = 0.1
		// The threshold is half of a typical score, so this is three quarters of one.
		thresholdFactor = 1.5
	)
	frames := sampling.SampleUniformly(slices.Concat(set.Features, set.Others), maxFrames)
	if len(frames) < 2*minGroupFrames {
		return nil
	}
	groups := map[int][][]float32{}
	for i, class := range m.contents.OpenSetRule.FindNearestClasses(frames) {
		groups[class] = append(groups[class], frames[i])
	}
	maps.DeleteFunc(groups, func(_ int, group [][]float32) bool {
		return float64(len(group)) < max(minGroupFrames, minGroupFraction*float64(len(frames)))
	})
	if len(groups) < 2 {
		return nil
	}

	var labels []string
	minScore := thresholdFactor * m.contents.OpenSetRule.GetThreshold()
	for _, class := range slices.Sorted(maps.Keys(groups)) {
		scores, err := m.scoreSet(groups[class])
		if err == nil && floats.MaxIdx(scores) == class && scores[class] >= minScore {
			labels = append(labels, m.info.Classes[class].Label)
		}
	}
	if len(labels) < 2 {
		return nil
	}
	return labels
}
