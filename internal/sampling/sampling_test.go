package sampling_test

import (
	"slices"
	"testing"

	"github.com/setspan/setspan/internal/sampling"
)

func TestListUniformIndexesReturnsIntervalMidpoints(t *testing.T) {
	testCases := []struct {
		length   int
		maxCount int
		expected []int
	}{
		{length: 100, maxCount: 1, expected: []int{50}},
		{length: 100, maxCount: 4, expected: []int{12, 37, 62, 87}},
		{length: 10, maxCount: 3, expected: []int{1, 5, 8}},
		{length: 3, maxCount: 3, expected: []int{0, 1, 2}},
		{length: 3, maxCount: 7, expected: []int{0, 1, 2}},
		{length: 3, maxCount: 0, expected: []int{0, 1, 2}},
		{length: 3, maxCount: -1, expected: []int{0, 1, 2}},
		{length: 0, maxCount: 5, expected: nil},
	}
	for _, testCase := range testCases {
		actual := sampling.ListUniformIndexes(testCase.length, testCase.maxCount)
		if !slices.Equal(actual, testCase.expected) {
			t.Errorf("ListUniformIndexes(%d, %d) = %v, expected %v",
				testCase.length, testCase.maxCount, actual, testCase.expected)
		}
	}
}

func TestGetUniformIndexIsIncreasingAndInRange(t *testing.T) {
	for length := 1; length <= 64; length++ {
		for sampleCount := 1; sampleCount <= length; sampleCount++ {
			previous := -1
			for i := range sampleCount {
				actual := sampling.GetUniformIndex(length, sampleCount, i)
				if actual <= previous || actual >= length {
					t.Fatalf("GetUniformIndex(%d, %d, %d) = %d, expected a value in (%d, %d)",
						length, sampleCount, i, actual, previous, length)
				}
				previous = actual
			}
		}
	}
}

func TestSampleUniformlyReturnsNewSlice(t *testing.T) {
	items := []string{"a", "b", "c", "d"}
	for maxCount, expected := range map[int][]string{2: {"b", "d"}, 0: {"a", "b", "c", "d"}} {
		actual := sampling.SampleUniformly(items, maxCount)
		if !slices.Equal(actual, expected) {
			t.Errorf("SampleUniformly(%q, %d) = %q, expected %q", items, maxCount, actual, expected)
		}
		clear(actual)
		if slices.Contains(items, "") {
			t.Fatalf("maxCount %d: the result aliases the input, expected a copy", maxCount)
		}
	}
}
