package openset

import (
	"slices"

	"github.com/setspan/setspan/internal/holdout"
)

// holdOutGenuines splits each class into training sets and genuine probes. It holds out whole sets. If that gives fewer
// than one set per two classes, it also holds out the last frames of each class that has a single set.
func holdOutGenuines(setsByClass [][]Set) (trainingByClass [][]Set, heldOut []Set, evidence Evidence) {
	trainingByClass, heldOut = holdOutSets(setsByClass)
	if 2*len(heldOut) >= min(len(setsByClass), probesPerLength) {
		return trainingByClass, heldOut, HeldOutSets
	}
	for class, sets := range setsByClass {
		if len(sets) != 1 {
			continue
		}
		trainingPart, heldOutPart := holdOutFrames(sets[0])
		if len(heldOutPart.Frames) > 0 {
			trainingByClass[class] = []Set{trainingPart}
			heldOut = append(heldOut, heldOutPart)
		}
	}
	return trainingByClass, heldOut, HeldOutFrames
}

// holdOutSets holds out about the last quarter of each class's sets, and keeps each group on one side.
func holdOutSets(setsByClass [][]Set) (trainingByClass [][]Set, heldOut []Set) {
	quotas := make([]holdout.Quota, len(setsByClass))
	for class, classSets := range setsByClass {
		quotas[class] = holdout.NewValidationQuota(len(classSets))
	}
	sets := slices.Concat(setsByClass...)
	members := make([]holdout.Member, len(sets))
	for i, set := range sets {
		members[i] = holdout.Member{Class: set.Class, Group: set.Group}
	}
	partition := holdout.Split(members, quotas, nil)
	slices.Sort(partition.Selected)
	slices.Sort(partition.Remaining)

	trainingByClass = make([][]Set, len(setsByClass))
	for _, i := range partition.Remaining {
		class := sets[i].Class
		trainingByClass[class] = append(trainingByClass[class], sets[i])
	}
	for _, i := range partition.Selected {
		heldOut = append(heldOut, sets[i])
	}
	return trainingByClass, heldOut
}

// holdOutFrames holds out the last quarter of set's frames, and drops their augmentations. For a set of one frame it
// holds out the last quarter of the augmentations instead, which may be none.
func holdOutFrames(set Set) (training, heldOut Set) {
	training.Class = set.Class
	heldOut.Class = set.Class
	if len(set.Frames) == 1 {
		splitIndex := len(set.Augmented) - len(set.Augmented)/holdout.ValidationDivisor
		training.Frames = set.Frames
		training.Augmented = set.Augmented[:splitIndex]
		heldOut.Frames = set.Augmented[splitIndex:]
		return training, heldOut
	}

	splitIndex := len(set.Frames) - max(1, len(set.Frames)/holdout.ValidationDivisor)
	training.Frames = set.Frames[:splitIndex]
	heldOut.Frames = set.Frames[splitIndex:]
	for i, origin := range set.Origins {
		if origin < splitIndex {
			training.Augmented = append(training.Augmented, set.Augmented[i])
		}
	}
	return training, heldOut
}
