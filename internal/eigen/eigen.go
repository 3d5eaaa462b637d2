// Package eigen computes the leading eigenpairs of a symmetric matrix.
package eigen

import "gonum.org/v1/gonum/mat"

// Solver returns the k largest eigenvalues of the n×n matrix a in descending order, and their eigenvectors as the rows
// of a k×n matrix, for 1 ≤ k ≤ n. It may overwrite a. If the decomposition fails, ok is false.
type Solver func(a *mat.SymDense, k int) (values []float64, vectors *mat.Dense, ok bool)

var activeSolver Solver = SolveWithGonum

// SetSolver replaces the solver for the whole process. It is not safe for concurrent use with [ComputeLeading].
func SetSolver(solver Solver) {
	activeSolver = solver
}

// ComputeLeading calls the active [Solver].
func ComputeLeading(a *mat.SymDense, k int) (values []float64, vectors *mat.Dense, ok bool) {
	return activeSolver(a, k)
}

// SolveWithGonum is the default [Solver], in pure Go. It computes all n eigenvectors, which is slow for large n.
func SolveWithGonum(a *mat.SymDense, k int) (values []float64, vectors *mat.Dense, ok bool) {
	var decomposition mat.EigenSym
	if !decomposition.Factorize(a, true) {
		return nil, nil, false
	}
	n := a.SymmetricDim()
	values = make([]float64, k)
	vectors = mat.NewDense(k, n, nil)
	for i := range k {
		ascendingIndex := n - 1 - i
		values[i] = decomposition.RawValues()[ascendingIndex]
		mat.Col(vectors.RawRowView(i), ascendingIndex, decomposition.RawQ())
	}
	return values, vectors, true
}
