package cluster_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/setspan/setspan/cmd/internal/cluster"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

func TestEachSetIsExtractedOnce(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	sets := f.createSets(200)
	sets[7].Files = slices.Repeat(sets[7].Files, 20_000) // This job is too large for a message.
	sets = append(sets, sets[3])
	var clients sync.WaitGroup
	for range 2 {
		client := f.newClient()
		clients.Go(func() { f.assertExtractionSucceeds(client, sets) })
	}
	f.waitForNotice("waiting for a worker")
	f.startWorker(nil)
	f.startWorker(nil)
	clients.Wait()
	f.assertRepeatedExtractions(nil)
}

func TestJobLongerThanAckWaitIsNotRedelivered(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	for range 2 {
		f.startWorker(func(pipeline.Set, *cluster.Queue) error {
			time.Sleep(5 * ackWait)
			return nil
		})
	}
	f.assertExtractionSucceeds(f.newClient(), f.createSets(1))
	f.assertRepeatedExtractions(nil)
}

func TestResultsAreReusedUntilDeleted(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	f.startWorker(nil)
	sets := f.createSets(30)
	interruptedClient := f.newClient()
	for _, err := range interruptedClient.Extract(t.Context(), pixelSettings, sets) {
		testenv.RequireNoError(t, err)
		interruptedClient.Queue.Close()
		break
	}
	resumedClient := f.newClient()
	resumedClient.DeleteResults = true
	f.assertExtractionSucceeds(resumedClient, sets)
	f.assertRepeatedExtractions(nil)

	testenv.WriteFile(t, sets[1].Files[0], []byte("changed"))
	f.assertExtractionSucceeds(f.newClient(), sets)
	f.assertRepeatedExtractions(map[string]int{"1": 2})

	testenv.RequireNoError(t, resumedClient.DeleteConsumedResults(t.Context()))
	f.assertExtractionSucceeds(f.newClient(), sets[:1])
	f.assertRepeatedExtractions(map[string]int{"0": 2, "1": 2})
}

func TestWorkerRejectsPathsOutsideRoot(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	f.startWorker(nil)
	outsidePath := testenv.WriteFile(t, filepath.Join(t.TempDir(), "a.mp4"), nil)
	testenv.RequireNoError(t, os.Symlink(outsidePath, filepath.Join(f.root, "file.mp4")))
	testenv.RequireNoError(t, os.Symlink(filepath.Dir(outsidePath), filepath.Join(f.root, "directory")))
	sets := f.createSets(1)
	sets[0].Frames = []pipeline.Frame{{Source: outsidePath}}
	for _, path := range []string{
		outsidePath,
		f.root + "/file.mp4",
		f.root + "/directory/missing.mp4",
		f.root + "/../a.mp4",
		f.root + "x/a.mp4",
		"relative.mp4",
	} {
		sets = append(sets, pipeline.Set{Name: strconv.Itoa(len(sets)), Files: []string{path}})
	}

	setErrors := f.extractSets(f.newClient(), sets)
	for _, set := range sets {
		testenv.AssertErrorContains(t, setErrors[set.Name], "outside the worker's root")
	}
	if actual := f.getExtractionCounts(); len(actual) > 0 {
		t.Errorf("extraction counts are %v, expected none", actual)
	}
}

// BenchmarkQueue measures the maximum throughput of the queue: the jobs take no time, and the results have either
// one value or the size of a clip's features.
func BenchmarkQueue(b *testing.B) {
	for name, featureDim := range map[string]int{"empty": 1, "clip": 16 * 2048} {
		b.Run(name, func(b *testing.B) {
			f := startFixture(b)
			for range 2 {
				f.startCustomWorker(fakeExtractor{featureDim: featureDim}, 4)
			}
			b.ResetTimer()
			f.assertExtractionSucceeds(f.newClient(), f.createSets(b.N))
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "jobs/s")
		})
	}
}
