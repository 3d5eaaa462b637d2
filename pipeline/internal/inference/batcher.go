package inference

import (
	"context"
	"fmt"
	"image"
	"sync"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/parallel"
)

// maxGPURunners each resize a batch of their own, which is enough to saturate a GPU.
const maxGPURunners = 8

// Crop is a backbone's input before its final resize, which is left to the runner that embeds it.
type Crop interface {
	// RenderInput returns the image at the backbone's input size.
	RenderInput() *image.NRGBA
}

// Batcher feeds one backbone with the crops of all sets. A runner that gets a CPU slot takes whatever is queued,
// so batches fill under load and no request waits for a timer.
type Batcher struct {
	backbone  features.Backbone
	isOnGPU   bool
	resources Resources
	queue     chan *Request
	runners   sync.WaitGroup
}

// Request is one queued crop and, once it is done, its features.
type Request struct {
	ctx      context.Context
	crop     Crop
	done     chan struct{}
	features []float32
	err      error
}

func newBatcher(backbone features.Backbone, isOnGPU bool, resources Resources) *Batcher {
	runnerCount := resources.CPULimiter.GetCapacity()
	if isOnGPU {
		runnerCount = min(max(runnerCount, 2), maxGPURunners)
	}
	batcher := &Batcher{
		backbone:  backbone,
		isOnGPU:   isOnGPU,
		resources: resources,
		queue:     make(chan *Request, (runnerCount+2)*backbone.BatchSize()),
	}
	for range runnerCount {
		batcher.runners.Go(batcher.runBatches)
	}
	return batcher
}

// EnqueueCrop adds crop to the inference queue. The caller's CPU slot is released while the queue is full.
func (b *Batcher) EnqueueCrop(ctx context.Context, slot parallel.Slot, crop Crop) *Request {
	request := &Request{ctx: ctx, crop: crop, done: make(chan struct{})}
	select {
	case b.queue <- request:
	default:
		slot.RunReleased(func() { b.queue <- request })
	}
	return request
}

// WaitForFeatures returns the request's result. The caller must not hold a CPU slot.
func (r *Request) WaitForFeatures() ([]float32, error) {
	<-r.done
	return r.features, r.err
}

func (r *Request) setResult(vector []float32, err error) {
	r.crop = nil
	r.features = vector
	r.err = err
	close(r.done)
}

func (b *Batcher) runBatches() {
	for first := range b.queue {
		slot := b.resources.CPULimiter.Acquire()
		b.embedBatch(slot, b.collectBatch(first))
		slot.Release()
	}
}

// collectBatch returns first and the requests that are queued behind it, up to the batch size. It fails
// those that were canceled.
func (b *Batcher) collectBatch(first *Request) []*Request {
	var batch []*Request
	for request := first; request != nil; request = b.pollRequest() {
		if err := request.ctx.Err(); err != nil {
			request.setResult(nil, err)
			continue
		}
		batch = append(batch, request)
		if len(batch) >= b.backbone.BatchSize() {
			break
		}
	}
	return batch
}

// pollRequest returns nil if the queue is empty or closed.
func (b *Batcher) pollRequest() *Request {
	select {
	case request := <-b.queue:
		return request
	default:
		return nil
	}
}

func (b *Batcher) embedBatch(slot parallel.Slot, batch []*Request) {
	endResize := b.resources.StartStage("resize")
	images := make([]*image.NRGBA, len(batch))
	for i, request := range batch {
		images[i] = request.crop.RenderInput()
	}
	endResize()

	vectors, err := b.runBackbone(slot, images)
	for i, request := range batch {
		if err != nil {
			request.setResult(nil, fmt.Errorf("backbone: %w", err))
		} else {
			request.setResult(vectors[i], nil)
		}
	}
}

func (b *Batcher) runBackbone(slot parallel.Slot, images []*image.NRGBA) (vectors [][]float32, err error) {
	defer b.resources.StartStage("network")()
	if !b.isOnGPU {
		return b.backbone.Embed(images)
	}
	slot.RunReleased(func() { vectors, err = b.backbone.Embed(images) }) // Decoding continues meanwhile.
	return vectors, err
}

// Close completes the queued requests and frees the backbone.
func (b *Batcher) Close() error {
	close(b.queue)
	b.runners.Wait()
	return b.backbone.Close()
}
