package parallel_test

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/setspan/setspan/internal/parallel"
)

func TestSemaphoreLimitsConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		semaphore := parallel.NewSemaphore(3)
		proceed := make(chan struct{})
		var startedCount atomic.Int64
		for range 5 {
			go semaphore.RunAcquired(func() {
				startedCount.Add(1)
				<-proceed
			})
		}
		for _, expected := range []int64{3, 4, 5} {
			synctest.Wait()
			if actual := startedCount.Load(); actual != expected {
				t.Errorf("%d goroutines started, expected %d", actual, expected)
			}
			proceed <- struct{}{}
		}
		close(proceed)
	})
}

func TestRunReleasedFreesSlotOnlyWhileWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		semaphore := parallel.NewSemaphore(1)
		slot := semaphore.Acquire()
		finished := make(chan struct{})
		go semaphore.RunAcquired(func() { close(finished) })
		slot.RunReleased(func() { <-finished }) // Deadlocks unless the slot is free.

		var hasRun atomic.Bool
		go semaphore.RunAcquired(func() { hasRun.Store(true) })
		synctest.Wait()
		if hasRun.Load() {
			t.Error("the slot was not acquired again after RunReleased")
		}
		slot.Release()
	})
}

func TestForVisitsEachIndexOnceAndStopsAtError(t *testing.T) {
	visitCounts := make([]int, 1000)
	parallel.ForEach(len(visitCounts), 4, func(i int) { visitCounts[i]++ })
	if !slices.Equal(visitCounts, slices.Repeat([]int{1}, len(visitCounts))) {
		t.Errorf("visit counts %v, expected all 1", visitCounts)
	}

	expected := errors.New("failure")
	var callCount atomic.Int64
	err := parallel.For(1000, 4, func(int) error {
		callCount.Add(1)
		return expected
	})
	if !errors.Is(err, expected) || callCount.Load() > 4 {
		t.Errorf("error %v after %d calls, expected %v after at most 4", err, callCount.Load(), expected)
	}
}

func TestMapOrderedKeepsOrderAndWaitsForWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays := []int{5, 1, 4, 2, 3, 9, 8, 7}
		var runningCount atomic.Int64
		sleep := func(delay int) int {
			runningCount.Add(1)
			defer runningCount.Add(-1)
			time.Sleep(time.Duration(delay) * time.Second)
			return delay
		}
		var actual []int
		for result := range parallel.MapOrdered(slices.Values(delays), 3, 4, sleep) {
			actual = append(actual, result)
			if len(actual) == 5 {
				break
			}
		}
		if !slices.Equal(actual, delays[:5]) || runningCount.Load() != 0 {
			t.Errorf("results %v with %d running, expected %v with 0", actual, runningCount.Load(), delays[:5])
		}
	})
}
