package inference

import (
	"context"
	"errors"
	"image"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/testenv"
)

// numberedCrop renders an image whose width is its value.
type numberedCrop int

func (c numberedCrop) RenderInput() *image.NRGBA { return image.NewNRGBA(image.Rect(0, 0, int(c), 1)) }

// fakeBackbone returns each image's width as its only feature.
type fakeBackbone struct {
	// onEmbed, if set, runs at the start of each batch, and its error fails the batch.
	onEmbed func() error

	mutex      sync.Mutex
	batchSizes []int
	isClosed   bool
}

func (b *fakeBackbone) Embed(images []*image.NRGBA) ([][]float32, error) {
	if b.onEmbed != nil {
		if err := b.onEmbed(); err != nil {
			return nil, err
		}
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.batchSizes = append(b.batchSizes, len(images))
	var vectors [][]float32
	for _, input := range images {
		vectors = append(vectors, []float32{float32(input.Rect.Dx())})
	}
	return vectors, nil
}

func (*fakeBackbone) BatchSize() int { return 4 }

func (b *fakeBackbone) Close() error {
	b.isClosed = true
	return nil
}

func newSingleCoreResources() Resources {
	return Resources{CPULimiter: parallel.NewSemaphore(1), StartStage: func(string) func() { return func() {} }}
}

func enqueueCrops(ctx context.Context, batcher *Batcher, count int) []*Request {
	slot := batcher.resources.CPULimiter.Acquire()
	defer slot.Release()
	var requests []*Request
	for i := range count {
		requests = append(requests, batcher.EnqueueCrop(ctx, slot, numberedCrop(i)))
	}
	return requests
}

func requireOwnFeatures(t *testing.T, requests []*Request) {
	t.Helper()
	for i, request := range requests {
		actual, err := request.WaitForFeatures()
		testenv.RequireNoError(t, err)
		if expected := []float32{float32(i)}; !slices.Equal(actual, expected) {
			t.Fatalf("request %d has features %v, expected %v", i, actual, expected)
		}
	}
}

func TestBatcherFillsBatchesWithoutWaitingForMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backbone := &fakeBackbone{}
		batcher := newBatcher(backbone, false, newSingleCoreResources())
		requireOwnFeatures(t, enqueueCrops(t.Context(), batcher, 9))
		testenv.RequireNoError(t, batcher.Close())
		if expected := []int{4, 4, 1}; !slices.Equal(backbone.batchSizes, expected) || !backbone.isClosed {
			t.Errorf("batch sizes %v, expected %v; closed: %v", backbone.batchSizes, expected, backbone.isClosed)
		}
	})
}

func TestFullQueueReleasesTheOnlyCPUSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		batcher := newBatcher(&fakeBackbone{}, false, newSingleCoreResources())
		defer batcher.Close()
		requireOwnFeatures(t, enqueueCrops(t.Context(), batcher, 10*cap(batcher.queue)))
	})
}

func TestGPURunHoldsNoCPUSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resources := newSingleCoreResources()
		backbone := &fakeBackbone{onEmbed: func() error {
			resources.CPULimiter.Acquire().Release() // Deadlocks if the runner holds the slot.
			return nil
		}}
		batcher := newBatcher(backbone, true, resources)
		defer batcher.Close()
		requireOwnFeatures(t, enqueueCrops(t.Context(), batcher, 3))
	})
}

func TestBatcherReportsCancellationAndBackboneError(t *testing.T) {
	failure := errors.New("failure")
	batcher := newBatcher(&fakeBackbone{onEmbed: func() error { return failure }}, false, newSingleCoreResources())
	defer batcher.Close()
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, expected := range map[context.Context]error{canceled: context.Canceled, t.Context(): failure} {
		for _, request := range enqueueCrops(ctx, batcher, 5) {
			if _, err := request.WaitForFeatures(); !errors.Is(err, expected) {
				t.Errorf("error %v, expected %v", err, expected)
			}
		}
	}
}
