// Package parallel runs loops on several goroutines, and limits their concurrency.
package parallel

import (
	"cmp"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// ResolveThreadCount returns limit, or the number of usable cores if limit is not positive.
func ResolveThreadCount(limit int) int {
	if limit > 0 {
		return min(limit, max(8, runtime.NumCPU())) // Native code aborts if it cannot start a thread.
	}
	return runtime.GOMAXPROCS(0)
}

// For calls body(0) to body(count−1) on at most [ResolveThreadCount](threads) goroutines. After an error it
// starts no further calls, and returns one of the errors.
func For(count, threads int, body func(i int) error) error {
	workerCount := min(ResolveThreadCount(threads), count)
	var startedCount atomic.Int64
	runWorker := func() error {
		for i := startedCount.Add(1); i <= int64(count); i = startedCount.Add(1) {
			if err := body(int(i - 1)); err != nil {
				startedCount.Store(int64(count))
				return err
			}
		}
		return nil
	}
	if workerCount <= 1 {
		return runWorker()
	}

	// The caller is a worker too: waking a goroutine can take longer than a short loop.
	var workers errgroup.Group
	for range workerCount - 1 {
		workers.Go(runWorker)
	}
	err := runWorker()
	return cmp.Or(err, workers.Wait())
}

// ForEach is [For] with a body that cannot fail.
func ForEach(count, threads int, body func(i int)) {
	_ = For(count, threads, func(i int) error {
		body(i)
		return nil
	})
}
