// Package logmap evaluates and differentiates the Grassmann logarithm for a batch of bases at several anchors.
// For a d×m anchor K and a d×r basis X, both with orthonormal columns, the tangent is the d×m matrix
//
//	H = Log_K X = X P − K R
//
// where P and R depend only on the SVD of KᵀX. G denotes the gradient of a loss with respect to H.
//
// Products over the d dimensions use the element type T. The small decompositions are always float64.
// Every basis, anchor and tangent is stored transposed, one direction per row, so that d is contiguous in memory.
package logmap

import (
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
)

// groupSize is the number of samples per partial sum of the anchor gradients. It is constant, so that the
// order of summation is independent of the thread count.
const groupSize = 8

// Batch holds the state of one forward pass, and reuses its memory for the next. The zero value is ready for use.
type Batch[T nn.Float] struct {
	// Threads limits the goroutines. The default is the number of cores.
	Threads int
	// CutLocusPenalty is the weight w of the loss term w·½·max(0, ½ − c₁)² for each pair of basis and anchor,
	// where c₁ is the cosine of their smallest principal angle. It affects only the gradients. The default is 0.
	CutLocusPenalty float64

	// anchors is Q·m×d, and subspaceDim is m.
	anchors     nn.Matrix[T]
	subspaceDim int
	samples     []sample[T]
	tangents    nn.Matrix[T]
	// partialSums has one row of flattened anchor gradients per group of samples.
	partialSums nn.Matrix[T]
}

// sample is the forward state of one basis.
type sample[T nn.Float] struct {
	basis nn.Matrix[T]
	// factorizations has one entry per anchor.
	factorizations []factorization
	// stackedPT is Q·m×r, with Pᵀ of each anchor.
	stackedPT nn.Matrix[T]
	// stackedR is Q·m×m, with R of each anchor.
	stackedR nn.Matrix[T]
}

// Forward returns one row per basis, with its Q·m×d tangents flattened. anchors is Q·m×d, where m is subspaceDim,
// and each basis is r×d with 1 ≤ r ≤ m. The arguments must not be modified until the gradients are computed.
// It returns [ErrNotFinite] if they contain NaN or infinity.
func (b *Batch[T]) Forward(anchors nn.Matrix[T], subspaceDim int, bases []nn.Matrix[T]) (nn.Matrix[T], error) {
	b.anchors = anchors
	b.subspaceDim = subspaceDim
	b.samples = make([]sample[T], len(bases))
	b.tangents.Resize(len(bases), len(anchors.Data))
	err := parallel.For(len(bases), b.Threads, func(i int) error {
		return b.forwardSample(i, bases[i])
	})
	return b.tangents, err
}

// forwardSample sets b.samples[index] and row index of b.tangents.
func (b *Batch[T]) forwardSample(index int, basis nn.Matrix[T]) error {
	m := b.subspaceDim
	state := sample[T]{
		basis:     basis,
		stackedPT: nn.NewMatrix[T](b.anchors.Rows, basis.Rows),
		stackedR:  nn.NewMatrix[T](b.anchors.Rows, m),
	}
	innerProducts := computeInnerProducts(b.anchors, basis)
	for q := range b.anchors.Rows / m {
		factors, err := newFactorization(innerProducts.GetBlock(q, m))
		if err != nil {
			return err
		}
		nn.ConvertValues(state.stackedPT.GetBlock(q, m).Data, factors.pt.Data)
		nn.ConvertValues(state.stackedR.GetBlock(q, m).Data, factors.r.Data)
		state.factorizations = append(state.factorizations, factors)
	}

	// Hᵀ = PᵀXᵀ − R Kᵀ
	tangents := b.reshapeRow(b.tangents, index)
	tangents.SetProduct(state.stackedPT.AsFactor(), basis.AsFactor())
	b.subtractRProducts(tangents, state, b.anchors)
	b.samples[index] = state
	return nil
}

// reshapeRow returns a Q·m×d view of row index of matrix.
func (b *Batch[T]) reshapeRow(matrix nn.Matrix[T], index int) nn.Matrix[T] {
	return nn.Matrix[T]{Rows: b.anchors.Rows, Cols: b.anchors.Cols, Data: matrix.GetRow(index)}
}

// subtractRProducts subtracts from each m×d block of destination its anchor's R times the same block of operand.
func (b *Batch[T]) subtractRProducts(destination nn.Matrix[T], state sample[T], operand nn.Matrix[T]) {
	m := b.subspaceDim
	for q := range state.factorizations {
		r := state.stackedR.GetBlock(q, m)
		destination.GetBlock(q, m).AddProduct(-1, r.AsFactor(), operand.GetBlock(q, m).AsFactor())
	}
}

// computeStackedZ returns the Q·m×r matrix with each anchor's Z, as factorization.computeZ defines it.
// gradient is Q·m×d, with Gᵀ of each anchor.
func (b *Batch[T]) computeStackedZ(state sample[T], gradient nn.Matrix[T]) nn.Matrix[T] {
	m := b.subspaceDim
	stackedZ := nn.NewMatrix[T](state.stackedPT.Rows, state.stackedPT.Cols)
	stackedGTX := computeInnerProducts(gradient, state.basis)
	for q, factors := range state.factorizations {
		gtk := computeInnerProducts(gradient.GetBlock(q, m), b.anchors.GetBlock(q, m))
		z := factors.computeZ(stackedGTX.GetBlock(q, m), gtk, b.CutLocusPenalty)
		nn.ConvertValues(stackedZ.GetBlock(q, m).Data, z.Data)
	}
	return stackedZ
}

// AnchorGradients takes the gradient of a loss with respect to the result of [Batch.Forward]. It returns the
// Riemannian gradient with respect to each anchor, as a Q·m×d matrix. With the sum over the bases:
//
//	(I − KKᵀ) Σ (X Zᵀ − G R)
//
// It is exact at equal principal angles and at X = K, and finite at right angles.
func (b *Batch[T]) AnchorGradients(gradient nn.Matrix[T]) nn.Matrix[float64] {
	groupCount := (len(b.samples) + groupSize - 1) / groupSize
	b.partialSums.Resize(groupCount, len(b.anchors.Data))
	parallel.ForEach(groupCount, b.Threads, func(group int) {
		sum := b.reshapeRow(b.partialSums, group)
		clear(sum.Data)
		for i := group * groupSize; i < min(len(b.samples), (group+1)*groupSize); i++ {
			state := b.samples[i]
			sampleGradient := b.reshapeRow(gradient, i)
			sum.AddProduct(1, b.computeStackedZ(state, sampleGradient).AsFactor(), state.basis.AsFactor())
			b.subtractRProducts(sum, state, sampleGradient)
		}
	})

	total := b.reshapeRow(b.partialSums, 0)
	for group := 1; group < groupCount; group++ {
		nn.GetVectorOperations[T]().Add(total.Data, b.partialSums.GetRow(group))
	}
	for q := range total.Rows / b.subspaceDim {
		projectOntoComplement(total.GetBlock(q, b.subspaceDim), b.anchors.GetBlock(q, b.subspaceDim))
	}
	return convertToFloat64(total)
}

// BasisGradients is like [Batch.AnchorGradients], and returns the r×d Riemannian gradient with respect to
// each basis. With the sum over the anchors:
//
//	(I − XXᵀ) Σ (G Pᵀ + K Z)
func (b *Batch[T]) BasisGradients(gradient nn.Matrix[T]) []nn.Matrix[T] {
	gradients := make([]nn.Matrix[T], len(b.samples))
	parallel.ForEach(len(b.samples), b.Threads, func(i int) {
		state := b.samples[i]
		sampleGradient := b.reshapeRow(gradient, i)
		gradients[i] = nn.MultiplyMatrices(state.stackedPT.AsTransposedFactor(), sampleGradient.AsFactor())
		gradients[i].AddProduct(1, b.computeStackedZ(state, sampleGradient).AsTransposedFactor(), b.anchors.AsFactor())
		projectOntoComplement(gradients[i], state.basis)
	})
	return gradients
}

// projectOntoComplement projects the rows of vectors, in place, onto the orthogonal complement of the rows of basis.
func projectOntoComplement[T nn.Float](vectors, basis nn.Matrix[T]) {
	coefficients := nn.MultiplyMatrices(vectors.AsFactor(), basis.AsTransposedFactor())
	vectors.AddProduct(-1, coefficients.AsFactor(), basis.AsFactor())
}

// computeInnerProducts returns a·bᵀ, computed in T and converted to float64.
func computeInnerProducts[T nn.Float](a, b nn.Matrix[T]) smallMatrix {
	return convertToFloat64(nn.MultiplyMatrices(a.AsFactor(), b.AsTransposedFactor()))
}

func convertToFloat64[T nn.Float](matrix nn.Matrix[T]) nn.Matrix[float64] {
	converted := nn.NewMatrix[float64](matrix.Rows, matrix.Cols)
	nn.ConvertValues(converted.Data, matrix.Data)
	return converted
}
