package evaluation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/holdout"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// maxSplitAttempts is the number of random orders tried before the groups are held not to allow a split.
const maxSplitAttempts = 200

// Splitter draws random train/test splits of sets. The sets of a group stay together.
type Splitter struct {
	classes []gallery.Class
	members []holdout.Member
	quotas  []holdout.Quota
}

// NewSplitter trains on trainSetCount sets of each class, or on half of them if that is 0. The counts of classes
// must be those of sets.
func NewSplitter(sets []gallery.Set, classes []gallery.Class, trainSetCount int) (*Splitter, error) {
	splitter := &Splitter{classes: classes}
	var tooSmall []string
	for _, class := range classes {
		target := cmp.Or(trainSetCount, max(1, class.Sets/2))
		splitter.quotas = append(splitter.quotas, holdout.Quota{Target: target, Max: class.Sets - 1})
		if class.Sets <= target {
			tooSmall = append(tooSmall, fmt.Sprintf("%q has %d", class.Label, class.Sets))
		}
	}
	if tooSmall != nil {
		err := fmt.Errorf("each class needs more sets than the %d that it trains on, but %s",
			max(1, trainSetCount), strings.Join(tooSmall, ", "))
		return nil, hint.Add(err, "a set is never split, since its frames are correlated; "+
			"give each video or directory of images its own set")
	}
	for _, set := range sets {
		splitter.members = append(splitter.members, holdout.Member{Class: set.Class, Group: set.Group})
	}
	return splitter, nil
}

// DrawSplit reports for each set whether it is for training. Every class keeps a test set. A group can give a class
// more training sets than were requested.
func (s *Splitter) DrawSplit(rng *rand.Rand) ([]bool, error) {
	var shortClass int
	for range maxSplitAttempts {
		partition := holdout.Split(s.members, s.quotas, rng)
		shortClass = s.findShortClass(partition)
		if shortClass != NoClass {
			continue
		}
		isTraining := make([]bool, len(s.members))
		for _, i := range partition.Selected {
			isTraining[i] = true
		}
		return isTraining, nil
	}
	err := fmt.Errorf("the groups leave no way to give %q %d sets to train on and one to test",
		s.classes[shortClass].Label, s.quotas[shortClass].Target)
	return nil, hint.Add(err, "each class needs sets in at least two groups; or lower CompareOptions.TrainSets")
}

// findShortClass returns the first class that is below its target, or [NoClass].
func (s *Splitter) findShortClass(partition holdout.Partition) int {
	for class, count := range partition.SelectedCounts {
		if count < s.quotas[class].Target {
			return class
		}
	}
	return NoClass
}

// DistributeAugmented takes sets that each have a whole class's number of augmented frames, and leaves each
// its part, so that the class has as many as it would in training.
func DistributeAugmented(sets []gallery.Set) {
	setCounts := map[int]int{}
	for _, set := range sets {
		setCounts[set.Class]++
	}
	ranks := map[int]int{}
	for i, set := range sets {
		rank := ranks[set.Class]
		ranks[set.Class]++
		start := rank * len(set.Augmented) / setCounts[set.Class]
		end := (rank + 1) * len(set.Augmented) / setCounts[set.Class]
		sets[i].Augmented = set.Augmented[start:end]
		sets[i].Origins = set.Origins[start:end]
	}
}

// ComputeSubsetAccuracy returns the rank-1 accuracy of classify on random subsets of frameCount frames of each set.
func ComputeSubsetAccuracy(
	sets []gallery.Set, frameCount int, rng *rand.Rand, classify func(frames [][]float32) int,
) float64 {
	const subsetsPerSet = 10
	correctCount := 0
	for _, set := range sets {
		for range subsetsPerSet {
			var subset [][]float32
			for _, i := range rng.Perm(len(set.Frames))[:min(frameCount, len(set.Frames))] {
				subset = append(subset, set.Frames[i])
			}
			if classify(subset) == set.Class {
				correctCount++
			}
		}
	}
	return ComputeFraction(correctCount, subsetsPerSet*len(sets))
}
