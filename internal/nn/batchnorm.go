package nn

import (
	"math"
	"slices"
)

const (
	batchNormEpsilon  = 1e-5
	batchNormMomentum = 0.1
)

// BatchNorm is batch normalization. With each column's batch mean μ and biased batch variance σ²:
//
//	z = (x − μ)/√(σ² + ε)    y = Scale·z + Shift
type BatchNorm[T Float] struct {
	// Scale is γ, with one row per input column. It starts at 1.
	Scale *Param[T]
	// Shift is β, with one row per input column. It starts at 0.
	Shift *Param[T]

	runningMean     []float64
	runningVariance []float64
	batchCount      int

	// normalized is z and inverseStdDev is 1/√(σ² + ε), both of the last batch.
	normalized    Matrix[T]
	inverseStdDev []T
	output        Matrix[T]
}

// NewBatchNorm returns a layer for inputs of width columns.
func NewBatchNorm[T Float](width int) *BatchNorm[T] {
	layer := &BatchNorm[T]{
		Scale:           newParam[T](width, 1),
		Shift:           newParam[T](width, 1),
		runningMean:     make([]float64, width),
		runningVariance: slices.Repeat([]float64{1}, width),
		inverseStdDev:   make([]T, width),
	}
	layer.Scale.Value.fillRows([]T{1})
	return layer
}

// Forward implements [Layer]. It also updates the running statistics.
func (b *BatchNorm[T]) Forward(x Matrix[T]) Matrix[T] {
	b.batchCount++
	// The first batches use a cumulative average, so that the initial statistics do not bias a short training run.
	momentum := max(batchNormMomentum, 1/float64(b.batchCount))

	ops := GetVectorOperations[T]()
	mean := x.sumColumns()
	ops.Scale(mean, 1/T(x.Rows))
	b.normalized.copyFrom(x)
	b.normalized.broadcastRow(ops.Sub, mean)
	for j, sumOfSquares := range b.normalized.sumColumnProducts(b.normalized) {
		variance := float64(sumOfSquares) / float64(x.Rows)
		b.runningMean[j] += momentum * (float64(mean[j]) - b.runningMean[j])
		b.runningVariance[j] += momentum * (variance - b.runningVariance[j])
		b.inverseStdDev[j] = T(1 / math.Sqrt(variance+batchNormEpsilon))
	}
	b.normalized.broadcastRow(ops.Mul, b.inverseStdDev)

	b.output.copyFrom(b.normalized)
	b.output.broadcastRow(ops.Mul, b.Scale.Value.Data)
	b.output.broadcastRow(ops.Add, b.Shift.Value.Data)
	return b.output
}

// Backward implements [Layer]. For the output gradient g and sums over the n rows, it returns
//
//	(g − (z·Σgz + Σg)/n) · Scale/√(σ² + ε)
func (b *BatchNorm[T]) Backward(gradient Matrix[T]) Matrix[T] {
	shiftGradient := gradient.sumColumns()
	scaleGradient := gradient.sumColumnProducts(b.normalized)
	copy(b.Shift.Gradient.Data, shiftGradient)
	copy(b.Scale.Gradient.Data, scaleGradient)

	ops := GetVectorOperations[T]()
	correction := b.normalized // z is no longer needed.
	correction.broadcastRow(ops.Mul, scaleGradient)
	correction.broadcastRow(ops.Add, shiftGradient)
	ops.Scale(correction.Data, 1/T(correction.Rows))
	ops.Sub(gradient.Data, correction.Data)

	// The factors reuse the memory of scaleGradient.
	columnFactors := ops.MulInto(scaleGradient, b.Scale.Value.Data, b.inverseStdDev)
	gradient.broadcastRow(ops.Mul, columnFactors)
	return gradient
}

// Params implements [Layer].
func (b *BatchNorm[T]) Params() []*Param[T] { return []*Param[T]{b.Scale, b.Shift} }

// FoldInto returns one affine map that equals previous followed by this layer with its running statistics.
// It does not modify previous.
func (b *BatchNorm[T]) FoldInto(previous Affine[T]) Affine[T] {
	folded := Affine[T]{Weights: previous.Weights.Clone(), Bias: slices.Clone(previous.Bias)}
	for j := range folded.Bias {
		scale := b.Scale.Value.Data[j] / T(math.Sqrt(b.runningVariance[j]+batchNormEpsilon))
		folded.Bias[j] = scale*(folded.Bias[j]-T(b.runningMean[j])) + b.Shift.Value.Data[j]
		row := folded.Weights.GetRow(j)
		for i := range row {
			row[i] *= scale
		}
	}
	return folded
}
