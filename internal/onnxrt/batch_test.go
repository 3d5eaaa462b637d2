package onnxrt

import (
	"errors"
	"slices"
	"sync"
	"testing"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/internal/testenv"
)

// newIdentityModel returns a model that copies a float32 tensor of shape batch×2.
func newIdentityModel(fixedBatchSize int) Model {
	batchAxis := onnx.Dynamic
	if fixedBatchSize != 0 {
		batchAxis = fixedBatchSize
	}
	var graph onnx.Graph
	graph.AddInput("input", onnx.Float32, batchAxis, 2)
	graph.AddNode("output", "Identity", nil, "input")
	graph.AddOutput("output", onnx.Float32)
	return Model{
		Content:        graph.EncodeModel(),
		InputNames:     []string{"input"},
		OutputNames:    []string{"output"},
		FixedBatchSize: fixedBatchSize,
	}
}

// runIdentityBatches sends the items (index, callerID) through a session of the identity model, and checks that each
// is returned once and in order.
func runIdentityBatches(t *testing.T, session *Session, callerID, itemCount int) error {
	var expected, actual []float32
	for index := range itemCount {
		expected = append(expected, float32(index), float32(callerID))
	}
	buildInputs := func(batch Batch) []Input {
		values := make([]float32, 2*batch.PaddedSize)
		copy(values, expected[2*batch.Start:][:2*batch.ItemCount])
		return []Input{NewFloat32Input(values, batch.PaddedSize, 2)}
	}
	err := session.RunBatches(itemCount, buildInputs, func(batch Batch, outputs []Output) error {
		actual = append(actual, outputs[0].Data[:2*batch.ItemCount]...)
		return nil
	})
	if err == nil && !slices.Equal(actual, expected) {
		t.Errorf("outputs of %d items = %v, expected %v", itemCount, actual, expected)
	}
	return err
}

// fakeGPU runs on the CPU what a GPU would receive, and fails for batches above its capacity.
type fakeGPU struct {
	maxBatchSize   int64
	errorMessage   string
	fixedBatchSize int

	mutex sync.Mutex
	// batchSizes holds the size of every successful run of each native session.
	batchSizes        map[*fakeGPUSession][]int64
	openSessionCount  int
	activeRunCount    int
	maxActiveRunCount int
}

type fakeGPUSession struct {
	cpuSession nativeSession
	gpu        *fakeGPU
}

func (s *fakeGPUSession) Run(inputs, outputs []ort.Value) error {
	batchSize := inputs[0].GetShape()[0]
	if batchSize > s.gpu.maxBatchSize {
		return errors.New(s.gpu.errorMessage)
	}
	s.gpu.mutex.Lock()
	s.gpu.batchSizes[s] = append(s.gpu.batchSizes[s], batchSize)
	s.gpu.activeRunCount++
	s.gpu.maxActiveRunCount = max(s.gpu.maxActiveRunCount, s.gpu.activeRunCount)
	s.gpu.mutex.Unlock()

	err := s.cpuSession.Run(inputs, outputs)

	s.gpu.mutex.Lock()
	s.gpu.activeRunCount--
	s.gpu.mutex.Unlock()
	return err
}

func (s *fakeGPUSession) Destroy() error {
	s.gpu.openSessionCount--
	return s.cpuSession.Destroy()
}

// runConcurrently makes one concurrent call of RunBatches per element of itemCounts.
// It returns the sorted batch sizes of the native sessions that ran, and the errors of the calls.
func (g *fakeGPU) runConcurrently(t *testing.T, itemCounts ...int) ([]int64, error) {
	t.Helper()
	g.batchSizes = map[*fakeGPUSession][]int64{}
	model := newIdentityModel(g.fixedBatchSize)
	session, err := newSession(model, CUDA, func() (nativeSession, error) {
		cpuSession, err := openNativeSession(model, Settings{Device: CPU})
		g.openSessionCount++
		return &fakeGPUSession{cpuSession: cpuSession, gpu: g}, err
	})
	testenv.RequireNoError(t, err)

	errs := make([]error, len(itemCounts))
	var callers sync.WaitGroup
	for callerID, itemCount := range itemCounts {
		callers.Go(func() {
			errs[callerID] = runIdentityBatches(t, session, callerID, itemCount)
		})
	}
	callers.Wait()
	testenv.RequireNoError(t, session.Close())

	if g.openSessionCount != 0 {
		t.Errorf("open native sessions after Close = %d, expected 0", g.openSessionCount)
	}
	if g.maxActiveRunCount > maxConcurrentCUDARuns {
		t.Errorf("concurrent runs = %d, expected at most %d", g.maxActiveRunCount, maxConcurrentCUDARuns)
	}
	var sessionBatchSizes []int64
	for _, sizes := range g.batchSizes {
		if slices.Min(sizes) != slices.Max(sizes) {
			t.Errorf("batch sizes of one native session = %v, expected all equal", sizes)
		}
		sessionBatchSizes = append(sessionBatchSizes, sizes[0])
	}
	slices.Sort(sessionBatchSizes)
	return sessionBatchSizes, errors.Join(errs...)
}

func TestCUDABatchesArePaddedToThreeSizes(t *testing.T) {
	gpu := &fakeGPU{maxBatchSize: 64}
	actual, err := gpu.runConcurrently(t, 1, 3, 4, 5, 16, 17, 63, 64, 65, 200)
	testenv.RequireNoError(t, err)
	if expected := []int64{4, 16, 64}; !slices.Equal(actual, expected) {
		t.Errorf("batch sizes = %v, expected %v", actual, expected)
	}
}

func TestOutOfMemoryHalvesBatchSize(t *testing.T) {
	for _, message := range []string{
		"BFCArena: Failed to allocate memory for requested buffer of size 9",
		"CUDA failure 2: out of memory",
		"CUBLAS_STATUS_ALLOC_FAILED",
	} {
		smallGPU := &fakeGPU{maxBatchSize: 10, errorMessage: message}
		batchSizes, err := smallGPU.runConcurrently(t, 200, 100, 9)
		testenv.RequireNoError(t, err)
		if slices.Max(batchSizes) != 8 {
			t.Errorf("%s: batch sizes = %v, expected a maximum of 8", message, batchSizes)
		}

		fullGPU := &fakeGPU{maxBatchSize: 0, errorMessage: message}
		_, err = fullGPU.runConcurrently(t, 70)
		testenv.AssertErrorContains(t, err, "failed on cuda", message)
	}
}

func TestOtherErrorsAreNotRetried(t *testing.T) {
	gpu := &fakeGPU{maxBatchSize: 10, errorMessage: "illegal address"}
	_, err := gpu.runConcurrently(t, 64)
	testenv.AssertErrorContains(t, err, "illegal address")
}

func TestFixedBatchSizeIsPaddedAndNeverHalved(t *testing.T) {
	gpu := &fakeGPU{maxBatchSize: 64, fixedBatchSize: 6}
	actual, err := gpu.runConcurrently(t, 1, 6, 20)
	testenv.RequireNoError(t, err)
	if expected := []int64{6}; !slices.Equal(actual, expected) {
		t.Errorf("batch sizes = %v, expected %v", actual, expected)
	}

	smallGPU := &fakeGPU{maxBatchSize: 3, errorMessage: "out of memory", fixedBatchSize: 6}
	_, err = smallGPU.runConcurrently(t, 6)
	testenv.AssertErrorContains(t, err, "out of memory")
}

func TestCPUBatchesAreNotPadded(t *testing.T) {
	session := openCPUSession(t, newIdentityModel(0))
	var actual []Batch
	buildInputs := func(batch Batch) []Input {
		return []Input{NewFloat32Input(make([]float32, 2*batch.PaddedSize), batch.PaddedSize, 2)}
	}
	err := session.RunBatches(7, buildInputs, func(batch Batch, _ []Output) error {
		actual = append(actual, batch)
		return nil
	})
	testenv.RequireNoError(t, err)
	expected := []Batch{{Start: 0, ItemCount: 4, PaddedSize: 4}, {Start: 4, ItemCount: 3, PaddedSize: 3}}
	if !slices.Equal(actual, expected) {
		t.Errorf("batches = %+v, expected %+v", actual, expected)
	}
}
