package openblas

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/eigen"
)

func TestLAPACKSolverMatchesGonum(t *testing.T) {
	for _, size := range []struct{ n, k int }{{1, 1}, {7, 7}, {90, 12}} {
		a := mat.NewSymDense(size.n, nil)
		for i := range size.n {
			for j := i; j < size.n; j++ {
				a.SetSym(i, j, math.Sin(float64(1+i*i+3*j*j*i+j)))
			}
		}
		expectedValues, expectedVectors, _ := eigen.SolveWithGonum(a, size.k)
		actualValues, actualVectors, ok := solveWithLAPACK(a, size.k)
		if !ok {
			t.Fatalf("n = %d: dsyevr failed", size.n)
		}
		if !floats.EqualApprox(actualValues, expectedValues, 1e-10) {
			t.Fatalf("n = %d: eigenvalues are %v, expected %v", size.n, actualValues, expectedValues)
		}
		for i := range size.k {
			cosine := floats.Dot(actualVectors.RawRowView(i), expectedVectors.RawRowView(i))
			if math.Abs(math.Abs(cosine)-1) > 1e-9 {
				t.Errorf("n = %d: cosine between the solvers' eigenvectors %d is %v, expected ±1", size.n, i, cosine)
			}
		}
	}
}
