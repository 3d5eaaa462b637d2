package nn

import "github.com/setspan/setspan/internal/parallel"

const (
	// taskLength is the number of values whose elementwise processing amortizes the start of a goroutine.
	taskLength = 1 << 16
	// cacheBlockLength is the number of values that stay in the L1 cache across consecutive vector operations.
	cacheBlockLength = 1024
)

// forEachTask partitions [0, length) into ranges of at most taskLength, and visits them in parallel.
func forEachTask(length, threads int, visit func(start, end int)) {
	taskCount := (length + taskLength - 1) / taskLength
	parallel.ForEach(taskCount, threads, func(task int) {
		visit(task*taskLength, min(length, (task+1)*taskLength))
	})
}

// forEachCacheBlock is like forEachTask, with ranges of at most cacheBlockLength.
func forEachCacheBlock(length, threads int, visit func(start, end int)) {
	forEachTask(length, threads, func(taskStart, taskEnd int) {
		for start := taskStart; start < taskEnd; start += cacheBlockLength {
			visit(start, min(start+cacheBlockLength, taskEnd))
		}
	})
}
