package nn

import (
	"cmp"
	"math/rand/v2"
)

// maskOffsetCount is the number of offsets at which a row's mask can start in the mask pool.
const maskOffsetCount = 1 << 15

// Dropout is inverted dropout: it zeroes each value with probability Rate, and multiplies the others by
// Scale/(1 − Rate). One random draw per value would cost more than the next layer, so each row's mask is
// a slice, at a random offset, of a pool that is drawn once.
type Dropout[T Float] struct {
	// Rate is the drop probability, in [0, 1). The default is 0.
	Rate float64
	// Scale is an additional factor on the output. The default is 1.
	Scale T
	// RNG draws the pool and the offsets. It is required.
	RNG *rand.Rand

	maskPool []T
	rowMasks [][]T
	output   Matrix[T]
}

// Forward implements [Layer].
func (d *Dropout[T]) Forward(x Matrix[T]) Matrix[T] {
	d.growMaskPool(x.Cols + maskOffsetCount)
	d.rowMasks = d.rowMasks[:0]
	d.output.Resize(x.Rows, x.Cols)
	ops := GetVectorOperations[T]()
	for i := range x.Rows {
		offset := d.RNG.IntN(maskOffsetCount)
		mask := d.maskPool[offset:][:x.Cols]
		d.rowMasks = append(d.rowMasks, mask)
		ops.MulInto(d.output.GetRow(i), x.GetRow(i), mask)
	}
	return d.output
}

// growMaskPool draws mask values until the pool has at least length of them.
func (d *Dropout[T]) growMaskPool(length int) {
	for len(d.maskPool) < length {
		factor := cmp.Or(d.Scale, 1) / T(1-d.Rate)
		if d.RNG.Float64() < d.Rate {
			factor = 0
		}
		d.maskPool = append(d.maskPool, factor)
	}
}

// Backward implements [Layer].
func (d *Dropout[T]) Backward(gradient Matrix[T]) Matrix[T] {
	ops := GetVectorOperations[T]()
	for i, mask := range d.rowMasks {
		ops.Mul(gradient.GetRow(i), mask)
	}
	return gradient
}

// Params implements [Layer].
func (*Dropout[T]) Params() []*Param[T] { return nil }
