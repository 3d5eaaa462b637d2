package cluster_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/setspan/setspan/cmd/internal/cluster"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

func TestJobOfCrashedWorkerIsRedelivered(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	var crashOnce sync.Once
	hook := func(set pipeline.Set, queue *cluster.Queue) error {
		if set.Name == "5" {
			crashOnce.Do(queue.Close)
		}
		return nil
	}
	for range 2 {
		f.startCustomWorker(fakeExtractor{hook: hook}, 1)
	}
	f.assertExtractionSucceeds(f.newClient(), f.createSets(20))
	f.assertRepeatedExtractions(map[string]int{"5": 2})
}

func TestJobThatCrashesWorkersFailsNoOtherJob(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	for range 4 {
		f.startWorker(func(set pipeline.Set, queue *cluster.Queue) error {
			time.Sleep(20 * time.Millisecond) // Other jobs are in progress at the crash.
			if set.Name == "5" {
				queue.Close()
			}
			return nil
		})
	}
	setErrors := f.extractSets(f.newClient(), f.createSets(20))
	testenv.AssertErrorContains(t, setErrors["5"], "5: failed after 3 attempts")
	if len(setErrors) != 1 {
		t.Errorf("errors by set are %v, expected one for set 5 only", setErrors)
	}
}

func TestFailedResultIsReportedAndNotReused(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	var isRecovered atomic.Bool
	f.startWorker(func(set pipeline.Set, _ *cluster.Queue) error {
		if set.Name == "1" && !isRecovered.Load() {
			return errors.New("simulated device error")
		}
		return nil
	})
	setErrors := f.extractSets(f.newClient(), f.createSets(3))
	testenv.AssertErrorContains(t, setErrors["1"], "3 attempts", "simulated device error")
	f.assertRepeatedExtractions(map[string]int{"1": 3})

	isRecovered.Store(true)
	f.assertExtractionSucceeds(f.newClient(), f.createSets(3))
	f.assertRepeatedExtractions(map[string]int{"1": 4})
}

// extractAcrossRestart extracts 40 sets, and restarts the server on storeDirectory while set 10 is in progress.
func (f *fixture) extractAcrossRestart(storeDirectory string) {
	jobStarted := make(chan struct{})
	signalJobStarted := sync.OnceFunc(func() { close(jobStarted) })
	serverRestarted := make(chan struct{})
	f.startWorker(func(set pipeline.Set, _ *cluster.Queue) error {
		if set.Name == "10" {
			signalJobStarted()
			<-serverRestarted
		}
		return nil
	})
	client := f.newClient()
	var extraction sync.WaitGroup
	extraction.Go(func() { f.assertExtractionSucceeds(client, f.createSets(40)) })

	<-jobStarted
	f.stopServer()
	f.waitForNotice("disconnected from the NATS server")
	f.serverOptions.StoreDir = storeDirectory
	f.startServer()
	close(serverRestarted)
	extraction.Wait()
}

func TestServerRestartKeepsResults(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	f.extractAcrossRestart(f.serverOptions.StoreDir)
	// Later sets may have been in progress at the restart, and so redelivered.
	extractionCounts := f.getExtractionCounts()
	for _, set := range f.createSets(8) {
		if actual := extractionCounts[set.Name]; actual != 1 {
			t.Errorf("set %s: extraction count is %d, expected 1", set.Name, actual)
		}
	}
}

func TestServerRestartWithEmptyStore(t *testing.T) {
	t.Parallel()
	f := startFixture(t)
	f.extractAcrossRestart(t.TempDir())
}

// stalledResult is a stored result whose chunks were purged, so a download of it blocks.
type stalledResult struct {
	objectStore jetstream.ObjectStore
	name        string
	content     []byte
}

// purgeChunksOfLastObject deletes the content of the most recently stored object, and keeps its metadata.
func purgeChunksOfLastObject(t *testing.T, conn *nats.Conn) stalledResult {
	jetStream, err := jetstream.New(conn)
	testenv.RequireNoError(t, err)
	objectStore, err := jetStream.ObjectStore(t.Context(), "setspan")
	testenv.RequireNoError(t, err)
	objects, err := objectStore.List(t.Context())
	testenv.RequireNoError(t, err)
	lastObject := objects[len(objects)-1]
	content, err := objectStore.GetBytes(t.Context(), lastObject.Name)
	testenv.RequireNoError(t, err)

	stream, err := jetStream.Stream(t.Context(), "OBJ_setspan")
	testenv.RequireNoError(t, err)
	chunkSubject := "$O.setspan.C." + lastObject.NUID
	testenv.RequireNoError(t, stream.Purge(t.Context(), jetstream.WithPurgeSubject(chunkSubject)))
	return stalledResult{objectStore: objectStore, name: lastObject.Name, content: content}
}

func TestClientRecoversFromStalledDownload(t *testing.T) {
	t.Parallel()
	events := map[string]func(*fixture, stalledResult) error{
		"server restarts with an empty store": func(f *fixture, _ stalledResult) error {
			f.stopServer()
			f.serverOptions.StoreDir = f.t.TempDir()
			f.startServer()
			return nil
		},
		"another client deletes the result": func(f *fixture, result stalledResult) error {
			return result.objectStore.Delete(f.t.Context(), result.name)
		},
		"another worker replaces the result": func(f *fixture, result stalledResult) error {
			_, err := result.objectStore.PutBytes(f.t.Context(), result.name, result.content)
			return err
		},
	}
	for name, triggerEvent := range events {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startFixture(t)
			f.startWorker(nil)
			f.assertExtractionSucceeds(f.newClient(), f.createSets(1))

			conn, err := nats.Connect(f.options.URL)
			testenv.RequireNoError(t, err)
			defer conn.Close()
			result := purgeChunksOfLastObject(t, conn)
			downloadRequests, err := conn.SubscribeSync("$JS.API.CONSUMER.CREATE.OBJ_setspan.>")
			testenv.RequireNoError(t, err)
			testenv.RequireNoError(t, conn.Flush())

			client := f.newClient()
			var extraction sync.WaitGroup
			defer extraction.Wait()
			extraction.Go(func() { f.assertExtractionSucceeds(client, f.createSets(1)) })
			_, err = downloadRequests.NextMsg(time.Minute)
			testenv.RequireNoError(t, err)
			time.Sleep(ackWait) // The client blocks on the purged chunks.
			testenv.RequireNoError(t, triggerEvent(f, result))
		})
	}
}
