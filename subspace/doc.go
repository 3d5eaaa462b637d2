// Package subspace fits a subspace to a set of vectors, and implements the geometry of the Grassmann manifold G(d, m)
// of m-dimensional subspaces of Rᵈ.
//
// A subspace is represented by a basis: a d×m matrix with orthonormal columns. A tangent at a basis K is a d×m matrix H
// with KᵀH = 0. The base point, or anchor, is always the first argument. No function modifies its arguments. Except in
// [PrincipalAngles], a d×m argument needs no decomposition larger than min(d, m)×min(d, m).
package subspace

import (
	"errors"

	"github.com/setspan/setspan/internal/logmap"
)

var (
	// ErrShape reports matrices with incompatible shapes, or an invalid dimension.
	ErrShape = errors.New("subspace: incompatible shapes")
	// ErrNotFinite reports NaN or infinity in an argument.
	ErrNotFinite = logmap.ErrNotFinite
	// ErrRank reports vectors whose rank is lower than required.
	ErrRank = errors.New("subspace: too few linearly independent vectors")
)
