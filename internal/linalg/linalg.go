// Package linalg holds the helpers for gonum matrices that several numerical packages share.
package linalg

import (
	"math"

	"gonum.org/v1/gonum/mat"
)

// Multiply returns a·b in a new matrix. It panics if the shapes do not match.
func Multiply(a, b mat.Matrix) *mat.Dense {
	var product mat.Dense
	product.Mul(a, b)
	return &product
}

// IsFinite reports whether value is neither NaN nor infinite.
func IsFinite(value float64) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0)
}

// HasFiniteSum reports whether the sum of a's elements is finite, which implies that every element is. Check it before
// a gonum decomposition, which may loop or panic on NaN.
func HasFiniteSum(a mat.Matrix) bool {
	return IsFinite(mat.Sum(a))
}
