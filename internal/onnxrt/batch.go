package onnxrt

// Batch is a range of the items that [Session.RunBatches] processes.
type Batch struct {
	// Start is the index of the first item.
	Start int
	// ItemCount is the number of items.
	ItemCount int
	// PaddedSize is the size of the batch axis of the tensors. It is at least ItemCount.
	PaddedSize int
}

// RunBatches runs the model on itemCount items, in consecutive batches of at most [Session.GetMaxBatchSize].
//
// buildInputs returns the inputs of a batch, including values for its padding. Their memory may be reused by its next
// call. handleOutputs receives the outputs of each batch exactly once, in order, and its error ends the call.
//
// On a GPU, batches are padded to one of three sizes, each with a native session of its own. When the GPU runs out of
// memory, the maximum batch size is halved and the remaining items are split again.
func (s *Session) RunBatches(
	itemCount int, buildInputs func(Batch) []Input, handleOutputs func(Batch, []Output) error,
) error {
	for start := 0; start < itemCount; {
		batch := s.planBatch(start, itemCount-start)
		outputs, err := s.runModel(s.getPoolKey(batch.PaddedSize), buildInputs(batch))
		if err != nil && s.hasSessionPerBatchSize() && batch.PaddedSize > 1 && isOutOfMemory(err) {
			if err := s.reduceMaxBatchSize(batch.PaddedSize / 2); err != nil {
				return s.wrapRunError(err)
			}
			continue
		}
		if err != nil {
			return s.wrapRunError(err)
		}
		if err := handleOutputs(batch, outputs); err != nil {
			return s.wrapRunError(err)
		}
		start += batch.ItemCount
	}
	return nil
}

// hasSessionPerBatchSize reports whether the batch axis is dynamic and the device is a GPU.
func (s *Session) hasSessionPerBatchSize() bool {
	return s.fixedBatchSize == 0 && s.device.IsCUDA()
}

// getPoolKey returns the key of the native session that runs batches of paddedSize.
func (s *Session) getPoolKey(paddedSize int) int {
	if s.hasSessionPerBatchSize() {
		return paddedSize
	}
	return anyBatchSize
}

// planBatch returns the batch that begins at index start, where remainingCount items are left.
func (s *Session) planBatch(start, remainingCount int) Batch {
	maxBatchSize := s.GetMaxBatchSize()
	itemCount := min(remainingCount, maxBatchSize)
	batch := Batch{Start: start, ItemCount: itemCount, PaddedSize: itemCount}
	if s.fixedBatchSize != 0 {
		batch.PaddedSize = s.fixedBatchSize
	} else if s.device.IsCUDA() {
		batch.PaddedSize = computePaddedSize(itemCount, maxBatchSize)
	}
	return batch
}

// computePaddedSize returns the smallest of maxBatchSize/16, maxBatchSize/4 and maxBatchSize that holds itemCount.
func computePaddedSize(itemCount, maxBatchSize int) int {
	for _, size := range []int{maxBatchSize / 16, maxBatchSize / 4} {
		if itemCount <= size {
			return size
		}
	}
	return maxBatchSize
}

// reduceMaxBatchSize lowers the maximum batch size to at most limit, and frees the memory of all native sessions.
func (s *Session) reduceMaxBatchSize(limit int) error {
	for {
		current := s.maxBatchSize.Load()
		// Another goroutine may have set a lower limit meanwhile.
		if s.maxBatchSize.CompareAndSwap(current, min(current, int64(limit))) {
			return s.pool.destroySessions()
		}
	}
}
