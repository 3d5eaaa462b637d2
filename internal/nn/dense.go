package nn

import (
	"math"
	"math/rand/v2"
)

// Affine is the map x ↦ Wx + b: a dense layer or convolution filters without training state.
type Affine[T Float] struct {
	// Weights is W, with one row per output and one column per input.
	Weights Matrix[T]
	// Bias is b, with one value per output.
	Bias []T
}

// MapRows returns a new matrix with Wx + b for each row x of input. It is safe for concurrent use.
func (a Affine[T]) MapRows(input Matrix[T]) Matrix[T] { return a.mapRowsInParallel(input, 1) }

func (a Affine[T]) mapRowsInParallel(input Matrix[T], threads int) Matrix[T] {
	output := NewMatrix[T](input.Rows, len(a.Bias))
	output.fillRows(a.Bias)
	output.accumulateProduct(threads, 1, input.AsFactor(), a.Weights.AsTransposedFactor())
	return output
}

// Dense is a fully connected layer.
type Dense[T Float] struct {
	// Weights has one row per output and one column per input.
	Weights *Param[T]
	// Bias has one row per output.
	Bias *Param[T]
	// SkipInputGradient marks the first trainable layer, for which Backward skips the input gradient.
	SkipInputGradient bool
	// Threads limits the goroutines. The default is the number of cores.
	Threads int

	input         Matrix[T]
	inputGradient Matrix[T]
}

// NewDense returns a layer with weights drawn from N(0, stdDev²) and a zero bias.
func NewDense[T Float](inputWidth, outputWidth int, stdDev float64, rng *rand.Rand) *Dense[T] {
	layer := &Dense[T]{Weights: newParam[T](outputWidth, inputWidth), Bias: newParam[T](outputWidth, 1)}
	for i := range layer.Weights.Value.Data {
		layer.Weights.Value.Data[i] = T(stdDev * rng.NormFloat64())
	}
	return layer
}

// ComputeHeStdDev returns √(2/fanIn), the standard deviation of He initialization for a layer before a ReLU.
func ComputeHeStdDev(fanIn int) float64 { return math.Sqrt(2 / float64(fanIn)) }

// AsAffine returns the current weights and bias. The result shares memory with the layer.
func (d *Dense[T]) AsAffine() Affine[T] {
	return Affine[T]{Weights: d.Weights.Value, Bias: d.Bias.Value.Data}
}

// Forward implements [Layer].
func (d *Dense[T]) Forward(x Matrix[T]) Matrix[T] {
	d.input = x
	return d.AsAffine().mapRowsInParallel(x, d.Threads)
}

// Backward implements [Layer].
func (d *Dense[T]) Backward(gradient Matrix[T]) Matrix[T] {
	d.Weights.Gradient.SetProductInParallel(d.Threads, gradient.AsTransposedFactor(), d.input.AsFactor())
	copy(d.Bias.Gradient.Data, gradient.sumColumns())
	if d.SkipInputGradient {
		return Matrix[T]{}
	}
	d.inputGradient.Resize(d.input.Rows, d.input.Cols)
	d.inputGradient.SetProductInParallel(d.Threads, gradient.AsFactor(), d.Weights.Value.AsFactor())
	return d.inputGradient
}

// Params implements [Layer].
func (d *Dense[T]) Params() []*Param[T] { return []*Param[T]{d.Weights, d.Bias} }
