package openset

import (
	"context"
	"math/rand/v2"

	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

const (
	// maxFolds bounds the folds in which classes are held out as impostors.
	maxFolds = 8
	// maxFramesPerClass bounds the frames sampled from a class, unless that leaves a set fewer than minFramesPerSet.
	maxFramesPerClass = 256
	minFramesPerSet   = 16
)

// Set is a labeled set of feature vectors.
type Set = gallery.Set

// Settings control [Fit].
type Settings struct {
	// PseudoLabeled is true if the classes are a head's predictions on a target domain. The default is false.
	PseudoLabeled bool
	// Threads bounds the goroutines. The default is the number of cores.
	Threads int
}

// Fit fits a rejector to sets of at least two classes, numbered from 0 without gaps. Its InverseTemperature is 1 and
// its Threshold 0.5 until [Rejector.FitTemperature] is called.
func Fit(ctx context.Context, sets []Set, settings Settings) (*Rejector, error) {
	setsByClass := sampleClasses(sets, settings.Threads)
	classCount := len(setsByClass)
	rejector := &Rejector{InverseTemperature: 1, Threshold: 0.5, ImpostorEvidence: WithinClassSpread}
	foldCount := 0
	if classCount > 2 { // Two classes must remain when one is held out.
		foldCount = min(classCount, maxFolds)
		rejector.ImpostorEvidence = HeldOutClasses
	}

	// There is one job per impostor fold, one for the final metric and one for the genuine probes.
	var genuines scoreDistributions
	impostorsByFold := make([]scoreDistributions, foldCount)
	err := parallel.For(foldCount+2, settings.Threads, func(job int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		var err error
		switch {
		case job < foldCount:
			impostorsByFold[job], err = scoreImpostors(setsByClass, job, foldCount)
		case job == foldCount:
			rejector.metric, err = fitMetric(poolRows(setsByClass))
		default:
			genuines, rejector.GenuineEvidence, err = scoreGenuines(setsByClass)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	if settings.PseudoLabeled && rejector.GenuineEvidence != NoEvidence {
		rejector.GenuineEvidence = PseudoLabeledTarget
	}
	for lengthIndex, genuineScores := range genuines {
		impostorScores := mergeFolds(impostorsByFold, lengthIndex)
		thresholds := fitThresholds(genuineScores, impostorScores, classCount, rejector.GenuineEvidence)
		rejector.ThresholdsByLength = append(rejector.ThresholdsByLength, thresholds)
	}
	return rejector, nil
}

// sampleClasses groups sets by class, and returns a bounded, power-normalized sample of each class.
func sampleClasses(sets []Set, threads int) [][]Set {
	var setsByClass [][]Set
	for _, set := range sets {
		for len(setsByClass) <= set.Class {
			setsByClass = append(setsByClass, nil)
		}
		setsByClass[set.Class] = append(setsByClass[set.Class], set)
	}
	parallel.ForEach(len(setsByClass), threads, func(class int) {
		sampled := sampling.SampleUniformly(setsByClass[class], maxFramesPerClass)
		for i, set := range sampled {
			sampled[i] = sampleSet(set, max(minFramesPerSet, maxFramesPerClass/len(sampled)))
		}
		setsByClass[class] = sampled
	})
	return setsByClass
}

// sampleSet returns a power-normalized copy of set with at most maxFrames frames, and Origins rescaled to match.
func sampleSet(set Set, maxFrames int) Set {
	sampled := Set{
		Frames:    applyPowerNormalization(sampling.SampleUniformly(set.Frames, maxFrames)),
		Augmented: applyPowerNormalization(set.Augmented),
		Class:     set.Class,
		Group:     set.Group,
	}
	for _, origin := range set.Origins {
		sampled.Origins = append(sampled.Origins, origin*len(sampled.Frames)/len(set.Frames))
	}
	return sampled
}

// poolRows concatenates the frames and augmentations of each class.
func poolRows(setsByClass [][]Set) [][][]float32 {
	rowsByClass := make([][][]float32, len(setsByClass))
	for class, sets := range setsByClass {
		for _, set := range sets {
			rowsByClass[class] = append(rowsByClass[class], set.Frames...)
			rowsByClass[class] = append(rowsByClass[class], set.Augmented...)
		}
	}
	return rowsByClass
}

// newSeededRNG returns a generator with a fixed seed, so that a fit is reproducible.
func newSeededRNG() *rand.Rand {
	return rand.New(rand.NewPCG(0, 0))
}
