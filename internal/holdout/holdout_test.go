package holdout_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/holdout"
)

func newRNG(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// newRandomMembers returns 1 to 12 members per class, about half of them in groups that span classes,
// and the validation quota of each class.
func newRandomMembers(classCount int, rng *rand.Rand) ([]holdout.Member, []holdout.Quota) {
	var members []holdout.Member
	var quotas []holdout.Quota
	for class := range classCount {
		setCount := 1 + rng.IntN(12)
		quotas = append(quotas, holdout.NewValidationQuota(setCount))
		for range setCount {
			member := holdout.Member{Class: class}
			if rng.IntN(2) == 0 {
				member.Group = fmt.Sprint("group", rng.IntN(6))
			}
			members = append(members, member)
		}
	}
	return members, quotas
}

func TestSplitAssignsEachMemberOnceAndKeepsGroupsTogether(t *testing.T) {
	selectedGroupMemberCount := 0
	for seed := range uint64(100) {
		rng := newRNG(seed)
		members, quotas := newRandomMembers(4, rng)
		partition := holdout.Split(members, quotas, rng)

		indexes := slices.Concat(partition.Selected, partition.Remaining)
		slices.Sort(indexes)
		expectedIndexes := make([]int, len(members))
		for i := range expectedIndexes {
			expectedIndexes[i] = i
		}
		if !slices.Equal(indexes, expectedIndexes) {
			t.Fatalf("seed %d: assigned indexes = %v, expected %v", seed, indexes, expectedIndexes)
		}

		isGroupSelected := map[string]bool{}
		for _, index := range partition.Selected {
			if group := members[index].Group; group != "" {
				isGroupSelected[group] = true
				selectedGroupMemberCount++
			}
		}
		for _, index := range partition.Remaining {
			if group := members[index].Group; isGroupSelected[group] {
				t.Fatalf("seed %d: %s is in both Selected and Remaining, expected only one", seed, group)
			}
		}
	}
	if selectedGroupMemberCount == 0 {
		t.Error("no seed selected a member with a group, expected at least one")
	}
}

func TestSplitCountsSelectedMembersAndRespectsMax(t *testing.T) {
	for seed := range uint64(100) {
		rng := newRNG(seed)
		members, quotas := newRandomMembers(4, rng)
		partition := holdout.Split(members, quotas, rng)

		counts := make([]int, len(quotas))
		for _, index := range partition.Selected {
			counts[members[index].Class]++
		}
		if !slices.Equal(partition.SelectedCounts, counts) {
			t.Fatalf("seed %d: SelectedCounts = %v, expected %v", seed, partition.SelectedCounts, counts)
		}
		for class, count := range counts {
			if count > quotas[class].Max {
				t.Fatalf("seed %d: selected %d of class %d, expected at most %d", seed, count, class, quotas[class].Max)
			}
		}
	}
}

func TestSplitWithNilRNGSelectsFromLastGroupToFirst(t *testing.T) {
	for name, testCase := range map[string]struct {
		members  []holdout.Member
		quotas   []holdout.Quota
		expected holdout.Partition
	}{
		"members without a group are independent and stop at the target": {
			members:  []holdout.Member{{}, {}, {}, {}},
			quotas:   []holdout.Quota{{Target: 2, Max: 3}},
			expected: holdout.Partition{Selected: []int{3, 2}, Remaining: []int{1, 0}, SelectedCounts: []int{2}},
		},
		"groups are ordered by first appearance and can exceed the target": {
			members:  []holdout.Member{{Group: "a"}, {Group: "b"}, {Group: "b"}, {Group: "a"}},
			quotas:   []holdout.Quota{{Target: 1, Max: 2}},
			expected: holdout.Partition{Selected: []int{1, 2}, Remaining: []int{0, 3}, SelectedCounts: []int{2}},
		},
		"a group that exceeds the maximum is skipped": {
			members:  []holdout.Member{{}, {Group: "a"}, {Group: "a"}},
			quotas:   []holdout.Quota{{Target: 1, Max: 1}},
			expected: holdout.Partition{Selected: []int{0}, Remaining: []int{1, 2}, SelectedCounts: []int{1}},
		},
		"one class below its target selects the group": {
			members:  []holdout.Member{{Group: "a"}, {Class: 1, Group: "a"}, {Class: 1}},
			quotas:   []holdout.Quota{{Target: 1, Max: 1}, {Target: 1, Max: 2}},
			expected: holdout.Partition{Selected: []int{2, 0, 1}, SelectedCounts: []int{1, 2}},
		},
		"one class at its maximum excludes the group": {
			members:  []holdout.Member{{Group: "a"}, {Class: 1, Group: "a"}, {Class: 1}},
			quotas:   []holdout.Quota{{Target: 1, Max: 1}, {Target: 1, Max: 1}},
			expected: holdout.Partition{Selected: []int{2}, Remaining: []int{0, 1}, SelectedCounts: []int{0, 1}},
		},
		"no members": {
			quotas:   []holdout.Quota{{Target: 1, Max: 1}},
			expected: holdout.Partition{SelectedCounts: []int{0}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			actual := holdout.Split(testCase.members, testCase.quotas, nil)
			if !reflect.DeepEqual(actual, testCase.expected) {
				t.Errorf("partition = %+v, expected %+v", actual, testCase.expected)
			}
		})
	}
}

func TestSplitIsDeterminedBySeed(t *testing.T) {
	members, quotas := newRandomMembers(10, newRNG(0))
	expected := holdout.Split(members, quotas, newRNG(1))
	// The repetitions would expose a dependence on map iteration order.
	for range 20 {
		actual := holdout.Split(members, quotas, newRNG(1))
		if !reflect.DeepEqual(actual, expected) {
			t.Fatalf("repeated partition = %+v, expected %+v", actual, expected)
		}
	}

	other := holdout.Split(members, quotas, newRNG(2))
	slices.Sort(other.Selected)
	slices.Sort(expected.Selected)
	if slices.Equal(other.Selected, expected.Selected) {
		t.Errorf("seeds 1 and 2 both selected %v, expected different members", other.Selected)
	}
}

func TestValidationQuotaTargetsQuarterAndAllowsHalf(t *testing.T) {
	for setCount, expected := range map[int]holdout.Quota{
		1:  {Target: 1, Max: 0},
		2:  {Target: 1, Max: 1},
		7:  {Target: 1, Max: 3},
		8:  {Target: 2, Max: 4},
		41: {Target: 10, Max: 20},
	} {
		if actual := holdout.NewValidationQuota(setCount); actual != expected {
			t.Errorf("NewValidationQuota(%d) = %+v, expected %+v", setCount, actual, expected)
		}
	}
}
