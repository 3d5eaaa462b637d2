package subspace

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/mat"
)

const (
	defaultKarcherTolerance = 1e-10
	defaultKarcherMaxSteps  = 500
)

// KarcherSettings holds the stopping criteria of [KarcherMean]. The zero value selects the defaults.
type KarcherSettings struct {
	// Tolerance is the Frobenius norm of a step below which the iteration stops. The default is 1e-10.
	Tolerance float64
	// MaxSteps bounds the iterations. The default is 500.
	MaxSteps int
}

// KarcherMean returns a d×m basis that locally minimizes the sum of squared geodesic distances to bases, where m is
// their largest column count.
//
// It starts from the leading eigenvectors of Σ XXᵀ and steps along the mean tangent. Reaching settings.MaxSteps is not
// an error. Widely dispersed bases have several local minima.
//
// It returns [ErrRank] if bases is empty, [ErrShape] if a basis is empty or they differ in d, and [ErrNotFinite] for
// NaN or infinity.
func KarcherMean(bases []*mat.Dense, settings KarcherSettings) (*mat.Dense, error) {
	tolerance := cmp.Or(settings.Tolerance, defaultKarcherTolerance)
	maxSteps := cmp.Or(settings.MaxSteps, defaultKarcherMaxSteps)
	mean, err := computeExtrinsicMean(bases)
	if err != nil {
		return nil, err
	}
	for range maxSteps {
		step, err := computeMeanTangent(mean, bases)
		if err != nil {
			return nil, err
		}
		if mat.Norm(step, 2) < tolerance {
			break
		}
		mean, err = Exp(mean, step)
		if err != nil {
			return nil, err
		}
	}
	return mean, nil
}

// computeMeanTangent returns the mean of Log(anchor, basis) over bases.
func computeMeanTangent(anchor *mat.Dense, bases []*mat.Dense) (*mat.Dense, error) {
	d, m := anchor.Dims()
	mean := mat.NewDense(d, m, nil)
	for _, basis := range bases {
		tangent, err := Log(anchor, basis)
		if err != nil {
			return nil, err
		}
		mean.Add(mean, tangent)
	}
	mean.Scale(1/float64(len(bases)), mean)
	return mean, nil
}

// computeExtrinsicMean returns the leading eigenvectors of Σ XXᵀ over bases, as many as their largest column count.
func computeExtrinsicMean(bases []*mat.Dense) (*mat.Dense, error) {
	if len(bases) == 0 {
		return nil, ErrRank
	}
	d, maxRank := bases[0].Dims()
	var columnData []float64
	for i, basis := range bases {
		rowCount, rank := basis.Dims()
		if rank == 0 {
			return nil, fmt.Errorf("%w: basis %d is empty", ErrShape, i)
		}
		if rowCount != d {
			return nil, fmt.Errorf("%w: basis %d has %d rows, expected %d", ErrShape, i, rowCount, d)
		}
		maxRank = max(maxRank, rank)
		columnData = append(columnData, mat.DenseCopyOf(basis.T()).RawMatrix().Data...)
	}
	return PCA(mat.NewDense(len(columnData)/d, d, columnData), maxRank, 0)
}
