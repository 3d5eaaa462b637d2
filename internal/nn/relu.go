package nn

// ReLU is the layer max(x, 0).
type ReLU[T Float] struct {
	output Matrix[T]
}

// Forward implements [Layer].
func (r *ReLU[T]) Forward(x Matrix[T]) Matrix[T] {
	r.output.copyFrom(x)
	return ApplyReLU(r.output)
}

// Backward implements [Layer].
func (r *ReLU[T]) Backward(gradient Matrix[T]) Matrix[T] {
	applyReLUGradient(gradient.Data, r.output.Data, 1)
	return gradient
}

// Params implements [Layer].
func (*ReLU[T]) Params() []*Param[T] { return nil }

// ApplyReLU sets the negative values of x to zero, in place, and returns x.
func ApplyReLU[T Float](x Matrix[T]) Matrix[T] {
	GetVectorOperations[T]().ClampMin(x.Data, 0)
	return x
}

// applyReLUGradient zeroes gradient[i] wherever output[i], the output of a ReLU, is 0.
func applyReLUGradient[T Float](gradient, output []T, threads int) {
	// There is no vectorized sign function. min(output·saturationFactor, 1) equals it except in (0, 1e-30).
	const saturationFactor = 1e30
	ops := GetVectorOperations[T]()
	forEachTask(len(output), threads, func(taskStart, taskEnd int) {
		scratch := make([]T, cacheBlockLength)
		for start := taskStart; start < taskEnd; start += cacheBlockLength {
			length := min(cacheBlockLength, taskEnd-start)
			mask := ops.ScaleInto(scratch[:length], output[start:][:length], saturationFactor)
			ops.ClampMax(mask, 1)
			ops.Mul(gradient[start:][:length], mask)
		}
	})
}
