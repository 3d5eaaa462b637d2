package adapt

import (
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
)

const (
	maxPLSComponents = 30
	// initialCovarianceNorm is the Frobenius norm to which YᵀX is scaled. It makes the absolute rank tolerance of
	// computePrincipalBasis, which ends the deflation, relative to the initial covariance.
	initialCovarianceNorm = 1e3
	// minCovarianceNorm prevents division by zero.
	minCovarianceNorm = 1e-300
)

// computePLSProjection returns the d×c projection onto c ≤ maxPLSComponents partial least squares components of the
// rows X and their one-hot labels Y, or nil if YᵀX is 0. It deflates only YᵀX, as Dayal and MacGregor do.
func computePLSProjection(labeled examples, classCount int) (*mat.Dense, error) {
	x := centerColumns(labeled.rows)
	y := centerColumns(encodeCenteredOneHot(labeled.labels, classCount))
	rowCount, featureCount := x.Dims()
	covariance := linalg.Multiply(y.T(), x)
	covariance.Scale(initialCovarianceNorm/max(mat.Norm(covariance, 2), minCovarianceNorm), covariance)

	var weights, loadings []*mat.Dense
	for range min(maxPLSComponents, featureCount, rowCount-1) {
		direction, err := computePrincipalBasis(covariance, 1)
		if err != nil {
			return nil, err
		}
		if direction == nil {
			break
		}
		// The weight applies to the undeflated X.
		weight := mat.DenseCopyOf(direction)
		for j, previousWeight := range weights {
			coefficient := linalg.Multiply(loadings[j].T(), direction)
			weight.Sub(weight, linalg.Multiply(previousWeight, coefficient))
		}
		score := linalg.Multiply(x, weight)
		squaredScoreNorm := linalg.Multiply(score.T(), score).At(0, 0)
		loading := linalg.Multiply(x.T(), score)
		loading.Scale(1/squaredScoreNorm, loading)
		covariance.Sub(covariance, linalg.Multiply(linalg.Multiply(covariance, weight), loading.T()))

		weights = append(weights, weight)
		loadings = append(loadings, loading)
	}
	if len(weights) == 0 {
		return nil, nil
	}
	projection := mat.NewDense(featureCount, len(weights), nil)
	for j, weight := range weights {
		projection.SetCol(j, weight.RawMatrix().Data)
	}
	return projection, nil
}
