package nn

// Residual is the residual block ReLU(Path(x) + Shortcut(x)).
type Residual[T Float] struct {
	// Path is the residual branch. The block overwrites its output, so its last layer's Backward must not read that.
	Path Sequence[T]
	// Shortcut is the skip connection. The default is the identity.
	Shortcut Sequence[T]
	// Threads limits the goroutines. The default is the number of cores.
	Threads int

	output Matrix[T]
}

// Forward implements [Layer].
func (r *Residual[T]) Forward(x Matrix[T]) Matrix[T] {
	r.output = r.Path.Forward(x)
	shortcutOutput := r.Shortcut.Forward(x)
	ops := GetVectorOperations[T]()
	forEachCacheBlock(len(shortcutOutput.Data), r.Threads, func(start, end int) {
		ops.Add(r.output.Data[start:end], shortcutOutput.Data[start:end])
		ops.ClampMin(r.output.Data[start:end], 0)
	})
	return r.output
}

// Backward implements [Layer].
func (r *Residual[T]) Backward(gradient Matrix[T]) Matrix[T] {
	applyReLUGradient(gradient.Data, r.output.Data, r.Threads)
	// Either branch may overwrite its argument, so Path gets a copy, in the memory of the output.
	gradientCopy := r.output
	forEachCacheBlock(len(gradient.Data), r.Threads, func(start, end int) {
		copy(gradientCopy.Data[start:end], gradient.Data[start:end])
	})

	inputGradient := r.Path.Backward(gradientCopy)
	shortcutGradient := r.Shortcut.Backward(gradient)
	ops := GetVectorOperations[T]()
	forEachCacheBlock(len(inputGradient.Data), r.Threads, func(start, end int) {
		ops.Add(inputGradient.Data[start:end], shortcutGradient.Data[start:end])
	})
	return inputGradient
}

// Params implements [Layer].
func (r *Residual[T]) Params() []*Param[T] { return append(r.Path.Params(), r.Shortcut.Params()...) }
