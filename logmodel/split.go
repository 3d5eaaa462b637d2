package logmodel

import (
	"encoding/binary"
	"hash/maphash"
	"math/rand/v2"

	"github.com/setspan/setspan/internal/holdout"
	"github.com/setspan/setspan/internal/sampling"
)

const (
	// minTailSplitFrameCount is the minimum number of frames for holding out the tail of a class's only set.
	minTailSplitFrameCount = 4
	// These limits keep the cost of validation linear in the number of classes.
	maxHeldOutSetCount   = 256
	maxHeldOutFrameCount = 64
)

// datasetSplit is a dataset partitioned for validation. No frame is in both partitions.
type datasetSplit struct {
	training dataset
	// heldOut has whole sets, followed by tailCount tails of training sets.
	heldOut   []example
	tailCount int
}

// splitDataset holds out about a quarter of each class's sets, without splitting a group or emptying a class.
// For a class with one set and no group, it holds out that set's tail: the last quarter of its frames.
func splitDataset(data dataset, rng *rand.Rand) datasetSplit {
	training, wholeSets := holdOutSets(data, rng)

	var tails []example
	for class, examples := range data {
		set := examples[0]
		if len(examples) > 1 || set.group != "" || len(set.frames) < minTailSplitFrameCount {
			continue
		}
		tailStart := len(set.frames) - len(set.frames)/holdout.ValidationDivisor
		training[class][0] = set.truncateFrames(tailStart)
		tails = append(tails, example{frames: set.frames[tailStart:], class: class})
	}

	// A duplicated input file would otherwise leak training frames into the held-out sets.
	trainingFrames := newFrameHashSet(training)
	wholeSets = trainingFrames.removeDuplicates(wholeSets)
	tails = trainingFrames.removeDuplicates(tails)
	return datasetSplit{training: training, heldOut: append(wholeSets, tails...), tailCount: len(tails)}
}

// holdOutSets partitions the whole sets of data.
func holdOutSets(data dataset, rng *rand.Rand) (training dataset, heldOut []example) {
	quotas := make([]holdout.Quota, len(data))
	for class, examples := range data {
		quotas[class] = holdout.NewValidationQuota(len(examples))
	}
	sets := data.listExamples()
	members := make([]holdout.Member, len(sets))
	for i, set := range sets {
		members[i] = holdout.Member{Class: set.class, Group: set.group}
	}

	partition := holdout.Split(members, quotas, rng)
	for _, index := range partition.Selected {
		heldOut = append(heldOut, sets[index])
	}
	training = make(dataset, len(data))
	for _, index := range partition.Remaining {
		set := sets[index]
		training[set.class] = append(training[set.class], set)
	}
	return training, heldOut
}

// sampleHeldOutSets returns at most maxHeldOutSetCount held-out sets of at most maxHeldOutFrameCount frames,
// both evenly spaced, and their counts. counts.Correct is 0.
func (s datasetSplit) sampleHeldOutSets() (sets []example, counts HeldOut) {
	firstTailIndex := len(s.heldOut) - s.tailCount
	for _, index := range sampling.ListUniformIndexes(len(s.heldOut), maxHeldOutSetCount) {
		set := s.heldOut[index]
		set.frames = sampling.SampleUniformly(set.frames, maxHeldOutFrameCount)
		sets = append(sets, set)
		counts.Sets++
		if index >= firstTailIndex {
			counts.TailSets++
		}
	}
	return sets, counts
}

// frameHashSet is a set of frames, stored as 64-bit hashes. It is not safe for concurrent use.
type frameHashSet struct {
	seed   maphash.Seed
	hashes map[uint64]bool
	buffer []byte
}

func newFrameHashSet(data dataset) *frameHashSet {
	hashSet := &frameHashSet{seed: maphash.MakeSeed(), hashes: map[uint64]bool{}}
	for _, set := range data.listExamples() {
		for _, frame := range set.frames {
			hashSet.hashes[hashSet.hashFrame(frame)] = true
		}
	}
	return hashSet
}

func (h *frameHashSet) hashFrame(frame []float32) uint64 {
	h.buffer, _ = binary.Append(h.buffer[:0], binary.NativeEndian, frame) // Encoding []float32 cannot fail.
	return maphash.Bytes(h.seed, h.buffer)
}

// removeDuplicates returns copies of sets without the frames that are in h. It omits sets that become empty.
func (h *frameHashSet) removeDuplicates(sets []example) []example {
	var remainingSets []example
	for _, set := range sets {
		remainingFrames := make(featureRows, 0, len(set.frames))
		for _, frame := range set.frames {
			if !h.hashes[h.hashFrame(frame)] {
				remainingFrames = append(remainingFrames, frame)
			}
		}
		if len(remainingFrames) > 0 {
			set.frames = remainingFrames
			remainingSets = append(remainingSets, set)
		}
	}
	return remainingSets
}
