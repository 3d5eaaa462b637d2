package nn

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/setspan/setspan/internal/parallel"
)

const (
	// maxPartCount is the maximum number of parallel parts of a matrix product or a convolution.
	maxPartCount = 8
	// minPartMultiplications is the minimum number of scalar multiplications in one part of a product.
	minPartMultiplications = 1 << 22
	// noPartitioning, as a thread count, computes a product in one part. It is for callers that are parallel already.
	noPartitioning = -1
)

// Factor is an operand of a matrix product: a view of a matrix, of its transpose, or of a submatrix of either.
type Factor[T Float] struct {
	// rows and cols are the shape after any transposition.
	rows int
	cols int
	// stride is the distance between consecutive rows of data, before any transposition.
	stride       int
	isTransposed bool
	data         []T
}

// AsFactor returns a view of m.
func (m Matrix[T]) AsFactor() Factor[T] {
	return Factor[T]{rows: m.Rows, cols: m.Cols, stride: m.Cols, data: m.Data}
}

// AsTransposedFactor returns a view of mᵀ.
func (m Matrix[T]) AsTransposedFactor() Factor[T] {
	return Factor[T]{rows: m.Cols, cols: m.Rows, stride: m.Cols, isTransposed: true, data: m.Data}
}

// sliceRows returns a view of the rows [start, end).
func (f Factor[T]) sliceRows(start, end int) Factor[T] {
	f.rows = end - start
	if f.isTransposed {
		f.data = f.data[start:]
	} else {
		f.data = f.data[start*f.stride:]
	}
	return f
}

// sliceColumns returns a view of the columns [start, end).
func (f Factor[T]) sliceColumns(start, end int) Factor[T] {
	f.cols = end - start
	if f.isTransposed {
		f.data = f.data[start*f.stride:]
	} else {
		f.data = f.data[start:]
	}
	return f
}

func (f Factor[T]) getTransposeFlag() blas.Transpose {
	if f.isTransposed {
		return blas.Trans
	}
	return blas.NoTrans
}

// MultiplyMatrices returns a·b as a new matrix.
func MultiplyMatrices[T Float](a, b Factor[T]) Matrix[T] {
	product := NewMatrix[T](a.rows, b.cols)
	product.AddProduct(1, a, b)
	return product
}

// SetProduct sets m to a·b. m must have the shape of the product.
func (m Matrix[T]) SetProduct(a, b Factor[T]) { callGEMM(1, a, b, 0, m.AsFactor()) }

// AddProduct adds scale·a·b to m.
func (m Matrix[T]) AddProduct(scale T, a, b Factor[T]) { callGEMM(scale, a, b, 1, m.AsFactor()) }

// SetProductInParallel is [Matrix.SetProduct] on up to threads goroutines. The result is independent of threads.
func (m Matrix[T]) SetProductInParallel(threads int, a, b Factor[T]) {
	m.accumulateProduct(threads, 0, a, b)
}

// accumulateProduct sets m to a·b + beta·m, on up to threads goroutines. It partitions the longest of the
// three dimensions. The partition depends only on the shapes, which fixes the order of summation.
func (m Matrix[T]) accumulateProduct(threads int, beta T, a, b Factor[T]) {
	partCount := 1
	if threads != noPartitioning {
		partCount = countProductParts(a.rows * a.cols * b.cols)
	}
	longestDim := max(a.rows, a.cols, b.cols)
	// When the inner dimension is partitioned, each part after the first needs a separate output.
	partialSums := make([]Matrix[T], partCount)
	parallel.ForEach(partCount, threads, func(part int) {
		start := part * longestDim / partCount
		end := (part + 1) * longestDim / partCount
		switch {
		case longestDim == a.rows:
			callGEMM(1, a.sliceRows(start, end), b, beta, m.AsFactor().sliceRows(start, end))
		case longestDim == b.cols:
			callGEMM(1, a, b.sliceColumns(start, end), beta, m.AsFactor().sliceColumns(start, end))
		case part == 0:
			callGEMM(1, a.sliceColumns(start, end), b.sliceRows(start, end), beta, m.AsFactor())
		default:
			partialSums[part] = MultiplyMatrices(a.sliceColumns(start, end), b.sliceRows(start, end))
		}
	})
	for _, partialSum := range partialSums {
		if partialSum.Data != nil {
			GetVectorOperations[T]().Add(m.Data, partialSum.Data)
		}
	}
}

// countProductParts returns the largest power of two that satisfies maxPartCount and minPartMultiplications, or 1.
func countProductParts(multiplicationCount int) int {
	partCount := 1
	for partCount < maxPartCount && 2*partCount*minPartMultiplications <= multiplicationCount {
		partCount *= 2
	}
	return partCount
}

// callGEMM sets c to alpha·a·b + beta·c, with gonum's current BLAS implementation. c must not be transposed.
func callGEMM[T Float](alpha T, a, b Factor[T], beta T, c Factor[T]) {
	switch output := any(c.data).(type) {
	case []float32:
		blas32.Implementation().Sgemm(a.getTransposeFlag(), b.getTransposeFlag(), c.rows, c.cols, a.cols,
			float32(alpha), any(a.data).([]float32), a.stride, any(b.data).([]float32), b.stride,
			float32(beta), output, c.stride)
	case []float64:
		blas64.Implementation().Dgemm(a.getTransposeFlag(), b.getTransposeFlag(), c.rows, c.cols, a.cols,
			float64(alpha), any(a.data).([]float64), a.stride, any(b.data).([]float64), b.stride,
			float64(beta), output, c.stride)
	}
}
