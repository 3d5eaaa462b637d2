package logmodel

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/subspace"
)

const (
	// anchorFrameCount is the minimum number of frames that are sampled to initialize an anchor.
	anchorFrameCount = 128
	// anchorNoiseScale is the standard deviation of the noise on those frames, relative to the norm of the first.
	anchorNoiseScale = 1e-4
	// maxKarcherSetCount is the maximum number of sets in the mean of a [Karcher] anchor.
	maxKarcherSetCount = 256
)

// initializeAnchors returns a log layer with anchors chosen by settings.Start. convolutions may be nil.
func initializeAnchors(
	data dataset, convolutions *convolutionStack, settings Settings, rng *rand.Rand,
) (*Layer, error) {
	anchors := make([]*mat.Dense, settings.Anchors)
	for q := range anchors {
		// The sample is drawn for every Start, because all later draws from rng depend on it.
		frames := sampleAnchorFrames(data, q, settings, rng)
		features := convertToDense(convolutions.extractFeatures(frames))

		var err error
		switch settings.Start {
		case Random:
			anchors[q], err = subspace.Random(features.RawMatrix().Cols, settings.Dim, rng)
		case Karcher:
			anchors[q], err = computeKarcherAnchor(data, convolutions, settings)
		default:
			anchors[q], err = computePCAAnchor(features, settings.Dim, rng)
		}
		if err != nil {
			return nil, err
		}
	}
	return NewLayer(anchors...)
}

// sampleAnchorFrames samples frames from the classes that round-robin assignment gives to one anchor.
// If there are more anchors than classes, several anchors have the same class.
func sampleAnchorFrames(data dataset, anchorIndex int, settings Settings, rng *rand.Rand) featureRows {
	var assignedClasses dataset
	for class := anchorIndex % len(data); class < len(data); class += settings.Anchors {
		assignedClasses = append(assignedClasses, data[class])
	}
	frames := make(featureRows, max(anchorFrameCount, 2*settings.Dim))
	for i := range frames {
		set := assignedClasses.sampleExample(rng)
		frames[i] = sampleElement(set.frames, rng)
	}
	return frames
}

// computePCAAnchor returns the first subspaceDim principal directions of the rows of features. It first adds
// noise to features, in place, so that the anchor has full rank even if there are few distinct frames.
func computePCAAnchor(features *mat.Dense, subspaceDim int, rng *rand.Rand) (*mat.Dense, error) {
	noiseStdDev := anchorNoiseScale * mat.Norm(features.RowView(0), 2)
	features.Apply(func(_, _ int, value float64) float64 {
		return value + noiseStdDev*rng.NormFloat64()
	}, features)
	return subspace.PCA(features, subspaceDim, 0)
}

// computeKarcherAnchor returns the Karcher mean of the subspaces of a sample of data.
// It has fewer than settings.Dim columns if every sampled subspace has.
func computeKarcherAnchor(data dataset, convolutions *convolutionStack, settings Settings) (*mat.Dense, error) {
	var bases []basis
	for _, set := range sampling.SampleUniformly(data.listExamples(), maxKarcherSetCount) {
		frames := sampling.SampleUniformly(set.frames, maxWholeSetFrameCount)
		flag, err := computeFlag(convolutions.extractFeatures(frames), settings)
		if err != nil {
			return nil, err
		}
		bases = append(bases, flag.getLargestBasis())
	}
	return computeKarcherMean(bases, subspace.KarcherSettings{Tolerance: 1e-5, MaxSteps: 200})
}

func computeKarcherMean(bases []basis, settings subspace.KarcherSettings) (*mat.Dense, error) {
	columnBases := make([]*mat.Dense, len(bases))
	for i := range bases {
		columnBases[i] = bases[i].AsColumns()
	}
	return subspace.KarcherMean(columnBases, settings)
}
