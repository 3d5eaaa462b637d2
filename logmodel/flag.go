package logmodel

import (
	"math"
	"math/rand/v2"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/subspace"
)

// basis is an r×d matrix whose orthonormal rows span a subspace.
type basis = nn.Matrix[float32]

// subspaceFlag represents a set as a weighted flag: the nested subspaces of its first 1, 2, …, r principal directions.
//
// A single subspace discards the eigenvalues, although a set's minor directions can point toward the classes that
// it is confused with. With the eigenvalues λ₁ ≥ … ≥ λᵣ and λᵣ₊₁ = 0, subspace k has the weight (λₖ − λₖ₊₁)/λ₁.
// The weighted sum of the subspaces' projectors is then proportional to the set's rank-r scatter matrix.
// The eigenvalues are first raised to the power [Settings.EigenvalueExponent].
type subspaceFlag struct {
	// bases is in order of increasing dimension.
	bases []basis
	// weights has one weight per basis. Their sum is 1.
	weights []float64
	// features is the input of the PCA, for the frame classifier. It is nil with [Settings.PlainPCA].
	features featureRows
}

// computeFlag returns the flag of the uncentered PCA of features.
// With settings.PlainPCA, the flag has only the largest subspace.
func computeFlag(features featureRows, settings Settings) (subspaceFlag, error) {
	computePCA := subspace.PCAWithEnergies
	if (settings.Normalize == L1 || settings.Normalize == None) && settings.Convolutions == nil {
		computePCA = subspace.WeightedPCA
	}
	directions, eigenvalues, err := computePCA(convertToDense(features), settings.Dim, settings.Cutoff)
	if err != nil {
		return subspaceFlag{}, err
	}
	largestBasis := nn.StackColumns[float32](directions)
	if settings.PlainPCA {
		return subspaceFlag{bases: []basis{largestBasis}, weights: []float64{1}}, nil
	}

	for k, eigenvalue := range eigenvalues {
		eigenvalues[k] = math.Pow(eigenvalue, settings.EigenvalueExponent)
	}
	eigenvalues = append(eigenvalues, 0)
	flag := subspaceFlag{features: features}
	for k := range largestBasis.Rows {
		flag.bases = append(flag.bases, largestBasis.GetBlock(0, k+1))
		flag.weights = append(flag.weights, (eigenvalues[k]-eigenvalues[k+1])/eigenvalues[0])
	}
	return flag, nil
}

func (f subspaceFlag) getLargestBasis() basis { return f.bases[len(f.bases)-1] }

// sampleBasis returns f.bases[k] with probability f.weights[k].
func (f subspaceFlag) sampleBasis(rng *rand.Rand) basis {
	remainder := rng.Float64()
	for k, weight := range f.weights {
		remainder -= weight
		if remainder < 0 {
			return f.bases[k]
		}
	}
	return f.bases[0] // Rounding can make the sum of the weights less than 1.
}
