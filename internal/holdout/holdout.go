// Package holdout splits labeled sets in two, stratified by class, without splitting any group.
package holdout

import (
	"math/rand/v2"
	"slices"
)

// ValidationDivisor is the inverse of the fraction of a class's sets, or of a set's frames, that is
// held out for validation.
const ValidationDivisor = 4

// Member describes one set.
type Member struct {
	// Class is the zero-based class index.
	Class int
	// Group identifies sets that must be in the same partition. If empty, the set is independent of all others.
	Group string
}

// Quota bounds the number of members that [Split] selects of one class.
type Quota struct {
	// Target is the count at which selection stops. A group can exceed it.
	Target int
	// Max is never exceeded.
	Max int
}

// Partition is the result of [Split]. Its indexes are in the order in which the groups were visited.
type Partition struct {
	Selected  []int
	Remaining []int
	// SelectedCounts has the number of selected members of each class.
	SelectedCounts []int
}

// NewValidationQuota returns a quota for about a quarter of a class's setCount sets, and at most half.
func NewValidationQuota(setCount int) Quota {
	return Quota{Target: max(1, setCount/ValidationDivisor), Max: setCount / 2}
}

// Split visits the groups in an order drawn from rng, or last to first if rng is nil. It selects a group if
// one of its classes is below its target and none would exceed its maximum. quotas has one entry per class.
func Split(members []Member, quotas []Quota, rng *rand.Rand) Partition {
	groups := listGroups(members)
	if rng == nil {
		slices.Reverse(groups)
	} else {
		rng.Shuffle(len(groups), func(i, j int) {
			groups[i], groups[j] = groups[j], groups[i]
		})
	}

	partition := Partition{SelectedCounts: make([]int, len(quotas))}
	for _, group := range groups {
		groupCounts := map[int]int{}
		for _, index := range group {
			groupCounts[members[index].Class]++
		}
		if !shouldSelectGroup(groupCounts, partition.SelectedCounts, quotas) {
			partition.Remaining = append(partition.Remaining, group...)
			continue
		}
		partition.Selected = append(partition.Selected, group...)
		for class, count := range groupCounts {
			partition.SelectedCounts[class] += count
		}
	}
	return partition
}

// shouldSelectGroup reports whether to select a group that has groupCounts[class] members of each class.
func shouldSelectGroup(groupCounts map[int]int, selectedCounts []int, quotas []Quota) bool {
	isNeeded := false
	for class, count := range groupCounts {
		if selectedCounts[class]+count > quotas[class].Max {
			return false
		}
		isNeeded = isNeeded || selectedCounts[class] < quotas[class].Target
	}
	return isNeeded
}

// listGroups returns the member indexes of each group, in order of first appearance.
func listGroups(members []Member) [][]int {
	var groups [][]int
	groupIndexes := map[string]int{}
	for index, member := range members {
		groupIndex, exists := groupIndexes[member.Group]
		if !exists || member.Group == "" {
			groupIndex = len(groups)
			groupIndexes[member.Group] = groupIndex
			groups = append(groups, nil)
		}
		groups[groupIndex] = append(groups[groupIndex], index)
	}
	return groups
}
