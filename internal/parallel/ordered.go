package parallel

import (
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"
)

// MapOrdered yields transform's result for each input, in input order. Up to workerCount calls run at once, and
// up to bufferSize results wait for the consumer. A consumer that stops waits for the calls in progress.
func MapOrdered[In, Out any](inputs iter.Seq[In], workerCount, bufferSize int, transform func(In) Out) iter.Seq[Out] {
	return func(yield func(Out) bool) {
		results := make(chan chan Out, bufferSize)
		stopped := make(chan struct{})
		var dispatcher sync.WaitGroup
		defer dispatcher.Wait()
		defer close(stopped)

		dispatcher.Go(func() {
			defer close(results)
			var workers errgroup.Group
			defer workers.Wait() //nolint:errcheck // No worker returns an error.
			workers.SetLimit(workerCount)
			for input := range inputs {
				result := make(chan Out, 1)
				select {
				case <-stopped:
					return
				case results <- result:
				}
				workers.Go(func() error {
					result <- transform(input)
					return nil
				})
			}
		})
		for result := range results {
			if !yield(<-result) {
				return
			}
		}
	}
}
