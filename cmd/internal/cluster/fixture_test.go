package cluster_test

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/setspan/setspan/cmd/internal/cluster"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

const ackWait = 500 * time.Millisecond

var pixelSettings = pipeline.Extraction{
	Backbone: pipeline.PixelsBackbone,
	Width:    4,
	Height:   4,
	Detect:   pipeline.DetectNone,
}

// fixture is a NATS server, the workers' root directory, and a record of extractions and notices.
type fixture struct {
	t             testing.TB
	root          string
	serverOptions server.Options
	server        *server.Server
	options       cluster.Options

	mutex sync.Mutex
	// extractionCounts is the number of extractions started, by set name.
	extractionCounts map[string]int
	logOutput        string
}

// newFixture returns a fixture whose server is not started yet.
func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, root: t.TempDir(), extractionCounts: map[string]int{}}
	f.serverOptions = server.Options{
		Host:      "127.0.0.1",
		Port:      server.RANDOM_PORT,
		JetStream: true,
		StoreDir:  t.TempDir(),
		NoSigs:    true,
		NoLog:     true,
	}
	f.options.LogNotice = func(message string) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.logOutput += message + "\n"
	}
	return f
}

func startFixture(t testing.TB) *fixture {
	f := newFixture(t)
	f.startServer()
	return f
}

// startServer starts the server, on its previous port if this is a restart.
func (f *fixture) startServer() {
	var err error
	f.server, err = server.NewServer(f.serverOptions.Clone())
	testenv.RequireNoError(f.t, err)
	f.server.Start()
	if !f.server.ReadyForConnections(time.Minute) {
		f.t.Fatal("the NATS server did not start within a minute")
	}
	f.t.Cleanup(f.stopServer)
	f.serverOptions.Port = f.server.Addr().(*net.TCPAddr).Port
	f.options.URL = f.server.ClientURL()
}

func (f *fixture) stopServer() {
	f.server.Shutdown()
	f.server.WaitForShutdown()
}

func (f *fixture) connectQueue() *cluster.Queue {
	queue, err := cluster.Connect(f.t.Context(), f.options, false)
	testenv.RequireNoError(f.t, err)
	f.t.Cleanup(queue.Close)
	return queue
}

func (f *fixture) newClient() *cluster.Client {
	return &cluster.Client{Queue: f.connectQueue()}
}

// extractionHook runs before a fakeExtractor yields its result. Closing queue simulates a crash of the worker.
type extractionHook func(set pipeline.Set, queue *cluster.Queue) error

// fakeExtractor returns one feature vector per set, whose first value is the set's name as a number.
type fakeExtractor struct {
	fixture *fixture
	queue   *cluster.Queue
	// hook is optional.
	hook extractionHook
	// featureDim defaults to 1.
	featureDim int
}

func (e fakeExtractor) Extract(
	_ context.Context, _ pipeline.Extraction, sets []pipeline.Set,
) iter.Seq2[pipeline.Extracted, error] {
	return func(yield func(pipeline.Extracted, error) bool) {
		set := sets[0]
		e.fixture.recordExtraction(set.Name)
		vector := make([]float32, max(e.featureDim, 1))
		_, err := fmt.Sscan(set.Name, &vector[0])
		if e.hook != nil {
			err = e.hook(set, e.queue)
		}
		result := pipeline.Extracted{
			Features: [][]float32{vector},
			Frames:   []pipeline.Frame{{Source: set.Files[len(set.Files)-1]}},
		}
		yield(result, err)
	}
}

func (f *fixture) recordExtraction(setName string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.extractionCounts[setName]++
}

func (f *fixture) getExtractionCounts() map[string]int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return maps.Clone(f.extractionCounts)
}

// startWorker starts a worker with a concurrency of 2. hook may be nil.
func (f *fixture) startWorker(hook extractionHook) {
	f.startCustomWorker(fakeExtractor{hook: hook}, 2)
}

// startCustomWorker starts a worker on a new connection, and sets extractor's fixture and queue.
func (f *fixture) startCustomWorker(extractor fakeExtractor, concurrency int) {
	extractor.fixture = f
	extractor.queue = f.connectQueue()
	worker := &cluster.Worker{
		Queue:       extractor.queue,
		Extractor:   extractor,
		Root:        f.root,
		Concurrency: concurrency,
		AckWait:     ackWait,
		LogDetail:   func(string) {},
	}
	var running sync.WaitGroup
	running.Go(func() {
		_ = worker.Run(f.t.Context()) // It fails in the tests that simulate a crash.
	})
	f.t.Cleanup(running.Wait)
}

// createSets returns sets named 0 to count−1. Their files do not exist, and have names that are not UTF-8.
func (f *fixture) createSets(count int) []pipeline.Set {
	sets := make([]pipeline.Set, count)
	for i := range sets {
		name := strconv.Itoa(i)
		sets[i] = pipeline.Set{Name: name, Files: []string{filepath.Join(f.root, name+"\xff.mp4")}}
	}
	return sets
}

// extractSets asserts that client yields the result of each set in order. It returns the results' errors, by set name.
func (f *fixture) extractSets(client *cluster.Client, sets []pipeline.Set) map[string]error {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	setErrors := map[string]error{}
	resultCount := 0
	for result, err := range client.Extract(ctx, pixelSettings, sets) {
		if err != nil {
			f.t.Errorf("Extract failed after %d results: %v", resultCount, err)
			return nil
		}
		set := sets[resultCount]
		resultCount++
		if result.Err != nil {
			setErrors[set.Name] = result.Err
			continue
		}
		if actual := fmt.Sprint(result.Features[0][0]); actual != set.Name {
			f.t.Errorf("set %s: first feature is %s, expected %s", set.Name, actual, set.Name)
		}
		expectedSource := set.Files[len(set.Files)-1]
		if actual := result.Frames[0].Source; actual != expectedSource {
			f.t.Errorf("set %s: frame source is %q, expected %q", set.Name, actual, expectedSource)
		}
	}
	if resultCount != len(sets) {
		f.t.Errorf("result count is %d, expected %d", resultCount, len(sets))
	}
	return setErrors
}

func (f *fixture) assertExtractionSucceeds(client *cluster.Client, sets []pipeline.Set) {
	f.t.Helper()
	setErrors := f.extractSets(client, sets)
	if len(setErrors) > 0 {
		f.t.Errorf("errors by set are %v, expected none", setErrors)
	}
}

// assertRepeatedExtractions compares the extraction counts of the sets that were extracted more than once.
func (f *fixture) assertRepeatedExtractions(expected map[string]int) {
	f.t.Helper()
	actual := f.getExtractionCounts()
	maps.DeleteFunc(actual, func(_ string, count int) bool { return count == 1 })
	if !maps.Equal(actual, expected) {
		f.t.Errorf("extraction counts above 1 are %v, expected %v", actual, expected)
	}
}

func (f *fixture) waitForNotice(substring string) {
	f.t.Helper()
	testenv.WaitUntil(f.t, substring, func() bool {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		return strings.Contains(f.logOutput, substring)
	})
}
