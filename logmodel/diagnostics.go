package logmodel

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/logmap"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/subspace"
)

const (
	maxDiagnosticClassCount  = 12
	maxDiagnosticSubsetCount = 60
	// minWithinClassScatter keeps the Fisher ratio finite, as JSON requires, if each class has only one frame.
	minWithinClassScatter = 1e-12
)

// Epoch holds the training diagnostics after one epoch.
// All except Loss are measured on a fixed sample of training subsets.
type Epoch struct {
	// Loss is the mean cross-entropy of the epoch's batches.
	Loss float64 `json:"loss"`
	// FisherRatio is the between-class scatter of the tangents divided by their within-class scatter.
	FisherRatio float64 `json:"fisher_ratio"`
	// KarcherDistances has each anchor's geodesic distance from the Karcher mean of the sample.
	KarcherDistances []float64 `json:"karcher_distances"`
}

// diagnosticSample is the sample of training subsets on which an [Epoch] is measured.
type diagnosticSample struct {
	trainer *trainer
	// subsets is ordered by class, with subsetsPerClass elements for each sampled class.
	subsets         []example
	subsetsPerClass int
	// bases has one basis per subset, and karcherMean is their mean. Both are nil before the first epoch.
	bases       []basis
	karcherMean *mat.Dense
}

func newDiagnosticSample(trainer *trainer) *diagnosticSample {
	rng := newRNG(trainer.settings.Seed, diagnosticStream)
	classes := sampling.SampleUniformly(trainer.data, maxDiagnosticClassCount)
	sample := &diagnosticSample{trainer: trainer, subsetsPerClass: maxDiagnosticSubsetCount / len(classes)}
	for _, examples := range classes {
		for range sample.subsetsPerClass {
			set := sampleElement(examples, rng)
			sample.subsets = append(sample.subsets, trainer.sampleSubset(set, rng))
		}
	}
	return sample
}

// measureEpoch returns the diagnostics of the trainer's current weights, with loss as their Loss.
func (s *diagnosticSample) measureEpoch(loss float64) (Epoch, error) {
	// The bases change between epochs only if convolutions are trained.
	if s.bases == nil || s.trainer.convolutions != nil {
		if err := s.updateBases(); err != nil {
			return Epoch{}, err
		}
	}

	logLayer := s.trainer.network.logLayer
	tangents, err := logLayer.computeTangents(&logmap.Batch[float32]{Threads: logLayer.Threads}, s.bases)
	if err != nil {
		return Epoch{}, err
	}
	epoch := Epoch{
		Loss:        loss,
		FisherRatio: computeFisherRatio(convertToDense(tangents.ListRows()), s.subsetsPerClass),
	}
	for _, anchor := range logLayer.anchors {
		distance, err := subspace.Distance(anchor, s.karcherMean)
		if err != nil {
			return Epoch{}, err
		}
		epoch.KarcherDistances = append(epoch.KarcherDistances, distance)
	}
	return epoch, nil
}

// updateBases recomputes s.bases and s.karcherMean, with the same random numbers at every call.
func (s *diagnosticSample) updateBases() error {
	rng := newRNG(s.trainer.settings.Seed, diagnosticStream)
	bases, err := s.trainer.sampleBases(s.subsets, s.trainer.convolutions.foldBatchNorms(), rng)
	if err != nil {
		return err
	}
	mean, err := computeKarcherMean(bases, subspace.KarcherSettings{Tolerance: 1e-3, MaxSteps: 30})
	if err != nil {
		return err
	}
	s.bases = bases
	s.karcherMean = mean
	return nil
}

// computeFisherRatio returns between-class scatter divided by within-class scatter.
// Each class is rowsPerClass consecutive rows of points.
func computeFisherRatio(points *mat.Dense, rowsPerClass int) float64 {
	rowCount, _ := points.Dims()
	var withinClassScatter float64
	for start := 0; start < rowCount; start += rowsPerClass {
		withinClassScatter += computeScatter(points, start, start+rowsPerClass)
	}
	betweenClassScatter := computeScatter(points, 0, rowCount) - withinClassScatter
	return betweenClassScatter / max(withinClassScatter, minWithinClassScatter)
}

// computeScatter returns Σ‖x − μ‖² over the rows x in [start, end) of points, where μ is their mean.
func computeScatter(points *mat.Dense, start, end int) float64 {
	sum := make([]float64, points.RawMatrix().Cols)
	var sumOfSquares float64
	for i := start; i < end; i++ {
		row := points.RawRowView(i)
		floats.Add(sum, row)
		sumOfSquares += floats.Dot(row, row)
	}
	return sumOfSquares - floats.Dot(sum, sum)/float64(end-start)
}
