package subspace

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/logmap"
	"github.com/setspan/setspan/internal/nn"
)

// Log returns the d×m tangent at the d×m basis anchor that points to the span of the d×r basis, for 1 ≤ r ≤ m. For
// r < m it points to the nearest m-dimensional subspace that contains basis. Its norm is [Distance](anchor, basis).
// [LogMap] gives the formula.
//
// If a principal angle is π/2 the logarithm is not unique, and Log returns one of its values.
//
// It returns [ErrShape] for other shapes, and [ErrNotFinite] for NaN or infinity.
func Log(anchor, basis *mat.Dense) (*mat.Dense, error) {
	logMap, err := NewLogMap(anchor, basis)
	if err != nil {
		return nil, err
	}
	return logMap.Tangent(), nil
}

// LogMap is one differentiable evaluation of [Log], for an anchor K and a basis X:
//
//	KᵀX = U diag(c) Vᵀ    f = θ/sin θ with θ = acos c
//	H = X P − K R         P = V diag(f) Uᵀ    R = U diag(f·c) Uᵀ
//
// It holds copies of K and X.
type LogMap struct {
	batch   logmap.Batch[float64]
	tangent *mat.Dense
}

// NewLogMap evaluates the logarithm of basis at anchor. Its shapes and errors are those of [Log].
func NewLogMap(anchor, basis *mat.Dense) (*LogMap, error) {
	d, m := anchor.Dims()
	basisRows, r := basis.Dims()
	if basisRows != d || r > m || r == 0 {
		return nil, fmt.Errorf("%w: the basis is %d×%d, expected the anchor's %d rows and 1 to %d columns",
			ErrShape, basisRows, r, d, m)
	}
	logMap := &LogMap{}
	bases := []nn.Matrix[float64]{nn.StackColumns[float64](basis)}
	tangents, err := logMap.batch.Forward(nn.StackColumns[float64](anchor), m, bases)
	if err != nil {
		return nil, err
	}
	logMap.tangent = nn.Matrix[float64]{Rows: m, Cols: d, Data: tangents.Data}.AsColumns()
	return logMap, nil
}

// Tangent returns the d×m matrix H.
func (l *LogMap) Tangent() *mat.Dense {
	return l.tangent
}

// AnchorGradient returns the d×m Riemannian gradient of a loss with respect to K, given its d×m gradient with respect
// to H. It is exact at repeated angles and at X = K, and finite at angles of π/2.
func (l *LogMap) AnchorGradient(tangentGradient *mat.Dense) *mat.Dense {
	return l.batch.AnchorGradients(flattenColumns(tangentGradient)).AsColumns()
}

// BasisGradient is like [LogMap.AnchorGradient], but returns the d×r gradient with respect to X.
func (l *LogMap) BasisGradient(tangentGradient *mat.Dense) *mat.Dense {
	return l.batch.BasisGradients(flattenColumns(tangentGradient))[0].AsColumns()
}

// flattenColumns returns a matrix of one row that holds a in column-major order.
func flattenColumns(a *mat.Dense) nn.Matrix[float64] {
	values := nn.StackColumns[float64](a).Data
	return nn.Matrix[float64]{Rows: 1, Cols: len(values), Data: values}
}
