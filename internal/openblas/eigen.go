package openblas

/*
#include <stddef.h>
void dsyevr_(char *job, char *range, char *triangle, int *n, double *a, int *lda, double *vl, double *vu,
	int *il, int *iu, double *tolerance, int *found, double *values, double *vectors, int *ldz, int *support,
	double *work, int *lwork, int *iwork, int *liwork, int *info, size_t, size_t, size_t);
*/
import "C"

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// solveWithLAPACK is an eigen.Solver that calls dsyevr, which computes only the k requested eigenvectors.
func solveWithLAPACK(a *mat.SymDense, k int) ([]float64, *mat.Dense, bool) {
	raw := a.RawSymmetric()
	var (
		computeVectors = C.char('V')
		selectByIndex  = C.char('I')
		// LAPACK is column-major, so gonum's upper triangle is its lower one, and its eigenvectors are gonum's rows.
		lowerTriangle = C.char('L')

		n      = C.int(raw.N)
		stride = C.int(raw.Stride)
		// Eigenvalues are indexed from 1 in ascending order, so the k largest are firstIndex to n.
		firstIndex = C.int(raw.N - k + 1)

		workLength    = 96 * n
		intWorkLength = 10 * n

		unusedBound      C.double
		defaultTolerance C.double
		foundCount       C.int
		status           C.int
	)
	values := make([]float64, raw.N)
	vectors := make([]float64, k*raw.N)
	support := make([]C.int, 2*n)
	work := make([]C.double, workLength)
	intWork := make([]C.int, intWorkLength)

	C.dsyevr_(
		&computeVectors, &selectByIndex, &lowerTriangle,
		&n, (*C.double)(&raw.Data[0]), &stride,
		&unusedBound, &unusedBound, &firstIndex, &n, &defaultTolerance,
		&foundCount, (*C.double)(&values[0]), (*C.double)(&vectors[0]), &n, &support[0],
		&work[0], &workLength, &intWork[0], &intWorkLength, &status,
		1, 1, 1, // Fortran's hidden lengths of the three character arguments.
	)
	if status != 0 || int(foundCount) != k {
		return nil, nil, false
	}

	values = values[:k]
	slices.Reverse(values)
	vectorRows := slices.Collect(slices.Chunk(vectors, raw.N))
	slices.Reverse(vectorRows)
	return values, mat.NewDense(k, raw.N, slices.Concat(vectorRows...)), true
}
