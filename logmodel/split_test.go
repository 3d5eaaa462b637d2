package logmodel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// generateGroupedSets returns 1 to 6 sets of 1 to 9 frames per class. About half have one of four groups.
func generateGroupedSets(classCount int, rng *rand.Rand) []Set {
	var sets []Set
	for class := range classCount {
		for range 1 + rng.IntN(6) {
			set := generateSet(class, 1+rng.IntN(9), rng)
			if rng.IntN(2) == 0 {
				set.Group = fmt.Sprint(rng.IntN(4))
			}
			sets = append(sets, set)
		}
	}
	return sets
}

func hasCommonFrame(a, b example) bool {
	for _, frameOfA := range a.frames {
		for _, frameOfB := range b.frames {
			if slices.Equal(frameOfA, frameOfB) {
				return true
			}
		}
	}
	return false
}

func requireDisjointPartitions(t *testing.T, split datasetSplit, seed uint64) {
	t.Helper()
	for i, heldOutSet := range split.heldOut {
		for _, trainingSet := range split.training.listExamples() {
			if hasCommonFrame(heldOutSet, trainingSet) {
				t.Fatalf("seed %d: a frame of held-out set %d is in both partitions, expected only one", seed, i)
			}
			if heldOutSet.group != "" && heldOutSet.group == trainingSet.group {
				t.Fatalf("seed %d: group %q is in both partitions, expected only one", seed, heldOutSet.group)
			}
		}
	}
}

func TestSplitHasNoFrameOrGroupInBothPartitions(t *testing.T) {
	for seed := range uint64(50) {
		rng := newRNG(seed, 7)
		sets := generateGroupedSets(4, rng)
		duplicateSet := Set{Frames: sets[0].Frames}
		onlySetOfClass := generateSet(4, 8, rng)
		sets = append(sets, duplicateSet, onlySetOfClass)

		split := splitDataset(must(newDataset(sets, L2)), rng)
		if split.tailCount == 0 {
			t.Fatalf("seed %d: tailCount = 0, expected at least 1", seed)
		}
		for class, examples := range split.training {
			if len(examples) == 0 {
				t.Fatalf("seed %d: class %d has no training set, expected at least 1", seed, class)
			}
		}
		requireDisjointPartitions(t, split, seed)
	}
}

func TestSplitExcludesAugmentationsOfHeldOutFrames(t *testing.T) {
	sets := generateSets(2, 1, 9)
	// Row 0 is removed because it is zero. Rows 1 to 6 are then for training, and rows 7 and 8 are held out.
	sets[0].Frames.(*mat.Dense).SetRow(0, make([]float64, testFeatureDim))
	sets[0].Variants = generateSet(0, 4, newRNG(6, 0)).Frames
	sets[0].Origins = []int{7, 1, 6, 8}
	data := must(newDataset(sets, L2))

	trainingSet := splitDataset(data, newRNG(0, 0)).training[0][0]
	if len(trainingSet.frames) != 6 {
		t.Errorf("training frame count = %d, expected 6", len(trainingSet.frames))
	}
	expected := data[0][0].augmentedFrames[1:3]
	if !slices.EqualFunc(trainingSet.augmentedFrames, expected, slices.Equal) {
		t.Errorf("augmented training frames = %v, expected %v", trainingSet.augmentedFrames, expected)
	}
}
