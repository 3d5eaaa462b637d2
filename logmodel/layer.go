package logmodel

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/logmap"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/subspace"
)

// maxAnchorStep is the maximum geodesic length of one step, in radians.
// The gradient is unbounded as a principal angle approaches a right angle.
const maxAnchorStep = 0.1

// Layer maps a basis X to its tangents at Q learned anchors:
//
//	h = [vec Log_K₁ X, …, vec Log_K_Q X]
//
// where vec flattens a d×m tangent in row-major order. Only [Layer.Step] modifies the layer.
// The other methods are safe for concurrent use.
type Layer struct {
	// Threads limits the goroutines of a batch. The default is the number of cores. Results do not depend on it.
	Threads int

	anchors []*mat.Dense
}

// NewLayer returns a layer whose initial anchors are orthonormalized copies of anchors. It returns an error
// unless there is at least one anchor, and all are d×m with linearly independent columns.
func NewLayer(anchors ...*mat.Dense) (*Layer, error) {
	if len(anchors) == 0 {
		return nil, errors.New("logmodel: anchors is empty, expected at least one anchor")
	}
	layer := &Layer{}
	featureDim, subspaceDim := anchors[0].Dims()
	for q, anchor := range anchors {
		if rows, cols := anchor.Dims(); rows != featureDim || cols != subspaceDim {
			return nil, fmt.Errorf("%w: anchor %d is %d×%d, expected %d×%d as anchor 0",
				subspace.ErrShape, q, rows, cols, featureDim, subspaceDim)
		}
		orthonormal, err := subspace.Polar(anchor)
		if err != nil {
			return nil, err
		}
		layer.anchors = append(layer.anchors, orthonormal)
	}
	return layer, nil
}

// Anchors returns the current anchors. The caller must not modify them.
func (l *Layer) Anchors() []*mat.Dense { return l.anchors }

// Width returns Q·d·m, the length of a row of [Pass.Tangents].
func (l *Layer) Width() int {
	featureDim, subspaceDim := l.getAnchorShape()
	return len(l.anchors) * featureDim * subspaceDim
}

// getAnchorShape returns d and m.
func (l *Layer) getAnchorShape() (featureDim, subspaceDim int) { return l.anchors[0].Dims() }

// computeTangents is [Layer.Forward] in float32, with each tangent transposed to m×d.
// The result is valid until the next use of batch.
func (l *Layer) computeTangents(batch *logmap.Batch[float32], bases []basis) (nn.Matrix[float32], error) {
	_, subspaceDim := l.getAnchorShape()
	return batch.Forward(nn.StackColumns[float32](l.anchors...), subspaceDim, bases)
}

// Forward computes the tangents of a batch of bases. Each basis is d×r with orthonormal columns, and r can differ
// between bases, from 1 to m. It returns an error if bases is empty, [subspace.ErrShape] for any other shape,
// and [subspace.ErrNotFinite] for NaN or infinity.
func (l *Layer) Forward(bases ...*mat.Dense) (*Pass, error) {
	if len(bases) == 0 {
		return nil, errors.New("logmodel: bases is empty, expected at least one basis")
	}
	featureDim, subspaceDim := l.getAnchorShape()
	transposedBases := make([]nn.Matrix[float64], len(bases))
	for i := range bases {
		if rows, cols := bases[i].Dims(); rows != featureDim || cols > subspaceDim {
			return nil, fmt.Errorf("%w: basis %d is %d×%d, expected %d rows and at most %d columns",
				subspace.ErrShape, i, rows, cols, featureDim, subspaceDim)
		}
		transposedBases[i] = nn.StackColumns[float64](bases[i])
	}

	pass := &Pass{batch: logmap.Batch[float64]{Threads: l.Threads}, featureDim: featureDim, subspaceDim: subspaceDim}
	tangents, err := pass.batch.Forward(nn.StackColumns[float64](l.anchors...), subspaceDim, transposedBases)
	if err != nil {
		return nil, err
	}
	pass.Tangents = mat.NewDense(len(bases), l.Width(), transposeBlocks(tangents, subspaceDim, featureDim).Data)
	return pass, nil
}

// Step applies one step of Riemannian SGD to each anchor K, with its d×m element G of gradients:
//
//	K ← Exp_K(−rate·G)
//
// Each step is clipped to a length of 0.1 radians. On an error, no anchor changes.
func (l *Layer) Step(gradients []*mat.Dense, rate float64) error {
	if len(gradients) != len(l.anchors) {
		return fmt.Errorf("%w: gradients has length %d, expected %d, the number of anchors",
			subspace.ErrShape, len(gradients), len(l.anchors))
	}
	updated := make([]*mat.Dense, len(l.anchors))
	err := parallel.For(len(updated), l.Threads, func(q int) (err error) {
		step := mat.DenseCopyOf(gradients[q])
		values := step.RawMatrix().Data
		gradientNorm := math.Sqrt(floats.Dot(values, values))
		floats.Scale(-min(rate, maxAnchorStep/gradientNorm), values)
		updated[q], err = subspace.Exp(l.anchors[q], step)
		return err
	})
	if err != nil {
		return err
	}
	l.anchors = updated
	return nil
}

// Pass is the result of [Layer.Forward], with the state that the backward pass needs.
type Pass struct {
	// Tangents has one row per basis, of [Layer.Width] values.
	Tangents *mat.Dense

	batch       logmap.Batch[float64]
	featureDim  int
	subspaceDim int
}

// AnchorGradients takes the gradient of a loss with respect to p.Tangents, and returns the d×m Riemannian gradient
// with respect to each anchor. It returns [subspace.ErrShape] unless gradient has the shape of p.Tangents.
func (p *Pass) AnchorGradients(gradient *mat.Dense) ([]*mat.Dense, error) {
	converted, err := p.convertGradient(gradient)
	if err != nil {
		return nil, err
	}
	return unstackColumns(p.batch.AnchorGradients(converted), p.subspaceDim), nil
}

// BasisGradients is like [Pass.AnchorGradients], and returns the d×r Riemannian gradient with respect to each
// basis, for backpropagation to preceding layers.
func (p *Pass) BasisGradients(gradient *mat.Dense) ([]*mat.Dense, error) {
	converted, err := p.convertGradient(gradient)
	if err != nil {
		return nil, err
	}
	var gradients []*mat.Dense
	for _, transposed := range p.batch.BasisGradients(converted) {
		gradients = append(gradients, transposed.AsColumns())
	}
	return gradients, nil
}

// convertGradient checks the shape of gradient, and copies it with each d×m tangent transposed to m×d.
func (p *Pass) convertGradient(gradient *mat.Dense) (nn.Matrix[float64], error) {
	expectedRows, expectedCols := p.Tangents.Dims()
	rows, cols := gradient.Dims()
	if rows != expectedRows || cols != expectedCols {
		return nn.Matrix[float64]{}, fmt.Errorf("%w: gradient is %d×%d, expected %d×%d as Pass.Tangents",
			subspace.ErrShape, rows, cols, expectedRows, expectedCols)
	}
	contiguous := nn.Matrix[float64]{Rows: rows, Cols: cols, Data: mat.DenseCopyOf(gradient).RawMatrix().Data}
	return transposeBlocks(contiguous, p.featureDim, p.subspaceDim), nil
}

// transposeBlocks treats matrix.Data as consecutive rows×cols blocks, and returns a copy of matrix with each
// block transposed. It converts between d×m and m×d tangents.
func transposeBlocks[T nn.Float](matrix nn.Matrix[T], rows, cols int) nn.Matrix[T] {
	data := make([]T, 0, len(matrix.Data))
	for block := range slices.Chunk(matrix.Data, rows*cols) {
		transposed := nn.TransposeMatrix[T](nn.Matrix[T]{Rows: rows, Cols: cols, Data: block})
		data = append(data, transposed.Data...)
	}
	return nn.Matrix[T]{Rows: matrix.Rows, Cols: matrix.Cols, Data: data}
}

// unstackColumns is the inverse of [nn.StackColumns], for matrices of columnCount columns each.
func unstackColumns(stacked nn.Matrix[float64], columnCount int) []*mat.Dense {
	var matrices []*mat.Dense
	for i := range stacked.Rows / columnCount {
		matrices = append(matrices, stacked.GetBlock(i, columnCount).AsColumns())
	}
	return matrices
}
