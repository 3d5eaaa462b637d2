package nn

import "slices"

// Layer is a differentiable function in training mode. It is not safe for concurrent use, and the matrices
// that it returns are valid until its next call.
type Layer[T Float] interface {
	// Forward returns the output for the batch x, and stores what Backward needs. It does not modify x.
	Forward(x Matrix[T]) Matrix[T]
	// Backward takes the gradient of the output, sets the gradients of the parameters, and returns the gradient
	// of the input. It may overwrite its argument, and must be called at most once after each Forward.
	Backward(gradient Matrix[T]) Matrix[T]
	// Params returns the trainable parameters.
	Params() []*Param[T]
}

// Sequence is the composition of its layers, first to last. An empty Sequence is the identity.
type Sequence[T Float] []Layer[T]

// Forward implements [Layer].
func (s Sequence[T]) Forward(x Matrix[T]) Matrix[T] {
	for _, layer := range s {
		x = layer.Forward(x)
	}
	return x
}

// Backward implements [Layer].
func (s Sequence[T]) Backward(gradient Matrix[T]) Matrix[T] {
	for _, layer := range slices.Backward(s) {
		gradient = layer.Backward(gradient)
	}
	return gradient
}

// Params implements [Layer].
func (s Sequence[T]) Params() []*Param[T] {
	var params []*Param[T]
	for _, layer := range s {
		params = append(params, layer.Params()...)
	}
	return params
}
