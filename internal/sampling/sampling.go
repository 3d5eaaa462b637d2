// Package sampling selects evenly spaced elements of a sequence, deterministically.
package sampling

// GetUniformIndex returns ⌊(2i + 1)·length / (2·sampleCount)⌋, the midpoint of interval i when [0, length) is
// divided into sampleCount equal intervals. sampleCount must be positive.
func GetUniformIndex(length, sampleCount, i int) int {
	return (2*i + 1) * length / (2 * sampleCount)
}

// ListUniformIndexes returns maxCount evenly spaced indexes of [0, length) in increasing order; see [GetUniformIndex].
// It returns every index if maxCount ≤ 0 or maxCount ≥ length.
func ListUniformIndexes(length, maxCount int) []int {
	sampleCount := maxCount
	if maxCount <= 0 || maxCount > length {
		sampleCount = length
	}
	indexes := make([]int, sampleCount)
	for i := range indexes {
		indexes[i] = GetUniformIndex(length, sampleCount, i)
	}
	return indexes
}

// SampleUniformly returns a new slice of the items at ListUniformIndexes(len(items), maxCount).
func SampleUniformly[T any](items []T, maxCount int) []T {
	indexes := ListUniformIndexes(len(items), maxCount)
	samples := make([]T, len(indexes))
	for i, index := range indexes {
		samples[i] = items[index]
	}
	return samples
}
