package openset

import (
	"math/rand/v2"

	"github.com/setspan/setspan/internal/sampling"
)

const (
	// lengthCount is the number of calibrated set lengths: 1, 2, 4, 8, 16 and 32 frames.
	lengthCount = 6
	// probesPerLength bounds the genuine probes, and the impostor probes of all folds, at each length.
	probesPerLength = 128
	// maxProbesPerSet bounds the probes that are drawn from one set at each length.
	maxProbesPerSet = 8
)

// scoreDistributions holds, at index i, the scores of probes of 2^i frames.
type scoreDistributions [lengthCount]probeScores

// probeScores holds both statistics of a sample of probes.
type probeScores struct {
	marginDeficits []float64
	distanceRatios []float64
}

// classSelector returns the class against which a probe drawn from set is scored.
type classSelector func(set Set, probe Projection) int

func selectTrueClass(set Set, _ Projection) int {
	return set.Class
}

func selectNearestClass(_ Set, probe Projection) int {
	return probe.FindNearestClass()
}

// scoreImpostors holds out the classes of one fold, and scores them against a metric fitted to the other classes.
func scoreImpostors(setsByClass [][]Set, fold, foldCount int) (scoreDistributions, error) {
	var trainingByClass [][]Set
	var heldOut []Set
	for class, sets := range setsByClass {
		if class%foldCount == fold {
			heldOut = append(heldOut, sets...)
		} else {
			trainingByClass = append(trainingByClass, sets)
		}
	}
	m, err := fitMetric(poolRows(trainingByClass))
	if err != nil {
		return scoreDistributions{}, err
	}
	return m.scoreProbes(heldOut, probesPerLength/foldCount, selectNearestClass), nil
}

// scoreGenuines holds out a part of each class, and scores it against a metric fitted to the remainder. If nothing can
// be held out, it returns empty distributions and NoEvidence.
func scoreGenuines(setsByClass [][]Set) (scoreDistributions, Evidence, error) {
	trainingByClass, heldOut, evidence := holdOutGenuines(setsByClass)
	if len(heldOut) == 0 {
		return scoreDistributions{}, NoEvidence, nil
	}
	m, err := fitMetric(poolRows(trainingByClass))
	if err != nil {
		return scoreDistributions{}, NoEvidence, err
	}
	return m.scoreProbes(heldOut, probesPerLength, selectTrueClass), evidence, nil
}

// scoreProbes draws at most maxProbes random subsets of sets at each length, and scores each against the class that
// selectClass returns.
func (m *metric) scoreProbes(sets []Set, maxProbes int, selectClass classSelector) scoreDistributions {
	sets = sampling.SampleUniformly(sets, maxProbes)
	probesPerSet := min(maxProbes/len(sets), maxProbesPerSet)
	rng := newSeededRNG()

	var distributions scoreDistributions
	for lengthIndex := range distributions {
		var probeMeans [][]float32
		for _, set := range sets {
			for range probesPerSet {
				probeMeans = append(probeMeans, computeMean(drawFrames(set.Frames, 1<<lengthIndex, rng)))
			}
		}
		scores := &distributions[lengthIndex]
		distances := m.projectPoints(probeMeans).computeSquaredDistances(m.classPoints)
		for i, squaredDistances := range distances.ListRows() {
			class := selectClass(sets[i/probesPerSet], Projection{squaredDistances: squaredDistances})
			scores.marginDeficits = append(scores.marginDeficits, m.computeMarginDeficit(squaredDistances, class))
			scores.distanceRatios = append(scores.distanceRatios, computeDistanceRatio(squaredDistances, class))
		}
	}
	return distributions
}

// drawFrames draws frameCount frames without replacement, or all of them if there are fewer.
func drawFrames(frames [][]float32, frameCount int, rng *rand.Rand) [][]float32 {
	indexes := rng.Perm(len(frames))[:min(len(frames), frameCount)]
	drawn := make([][]float32, len(indexes))
	for i, index := range indexes {
		drawn[i] = frames[index]
	}
	return drawn
}

// mergeFolds concatenates the scores of all folds at lengthIndex.
func mergeFolds(folds []scoreDistributions, lengthIndex int) probeScores {
	var merged probeScores
	for _, fold := range folds {
		merged.marginDeficits = append(merged.marginDeficits, fold[lengthIndex].marginDeficits...)
		merged.distanceRatios = append(merged.distanceRatios, fold[lengthIndex].distanceRatios...)
	}
	return merged
}
