package adapt

import (
	"cmp"
	"fmt"
	"slices"
)

// maxDefaultDim bounds the subspace dimension if [Settings.Dim] is 0.
const maxDefaultDim = 256

// Method selects the space in which the domains are compared. Each domain is first standardized with its own
// statistics, unless [Auto] decides not to adapt.
type Method string

const (
	// Geodesic integrates over all subspaces on the geodesic between the domains' subspaces.
	Geodesic Method = "geodesic"
	// Sampled concatenates eight subspaces on that geodesic, as Gopalan, Li and Chellappa do.
	Sampled Method = "sampled"
	// PCA projects onto the principal subspace of the union of both domains.
	PCA Method = "pca"
	// None applies no projection.
	None Method = "none"
)

// Classifier selects the classifier in that space.
type Classifier string

const (
	// Auto is kernel ridge regression with pseudo-labels. It skips the pseudo-labels, or the whole adaptation, if the
	// data fails the heuristic check of that step.
	Auto Classifier = "auto"
	// NN is the paper's nearest-neighbor classifier.
	NN Classifier = "nn"
	// PLS is a nearest-neighbor classifier on partial least squares components.
	PLS Classifier = "pls"
)

// Normalization selects the scaling of each row, which precedes all other steps.
type Normalization string

const (
	// L2 divides each row by its Euclidean norm.
	L2 Normalization = "l2"
	// L1 divides each row by the sum of its absolute values.
	L1 Normalization = "l1"
	// NoNormalization leaves the rows unchanged.
	NoNormalization Normalization = "none"
)

// Settings control [Fit]. The zero value selects the defaults.
type Settings struct {
	// Method selects the common space. The default is [Geodesic].
	Method Method `json:"method"`
	// Classifier selects the classifier. The default is [Auto].
	Classifier Classifier `json:"classifier"`
	// Normalize selects the scaling of each row. The default is [L2].
	Normalize Normalization `json:"normalize"`
	// Dim is the dimension of the subspaces. The default grows with the class count, up to 256 and the rank of either
	// domain. By default, [Auto] concatenates the projections for four dimensions.
	Dim int `json:"dim,omitempty"`
	// Threads bounds the goroutines, and does not affect the result. The default is the number of cores.
	Threads int `json:"-"`
}

func (s Settings) applyDefaults() Settings {
	s.Method = cmp.Or(s.Method, Geodesic)
	s.Classifier = cmp.Or(s.Classifier, Auto)
	s.Normalize = cmp.Or(s.Normalize, L2)
	return s
}

// Validate returns an error for a value that is invalid for any data.
func (s Settings) Validate() error {
	s = s.applyDefaults()
	switch {
	case !slices.Contains([]Method{Geodesic, Sampled, PCA, None}, s.Method):
		return fmt.Errorf("invalid Settings.Method %q: expected geodesic, sampled, pca or none", s.Method)
	case !slices.Contains([]Classifier{Auto, NN, PLS}, s.Classifier):
		return fmt.Errorf("invalid Settings.Classifier %q: expected auto, nn or pls", s.Classifier)
	case !slices.Contains([]Normalization{L2, L1, NoNormalization}, s.Normalize):
		return fmt.Errorf("invalid Settings.Normalize %q: expected l2, l1 or none", s.Normalize)
	case s.Dim < 0:
		return fmt.Errorf("invalid Settings.Dim %d: expected a positive value, or 0 for the default", s.Dim)
	}
	return nil
}

// listDims returns the requested subspace dimensions in ascending order.
func (s Settings) listDims(classCount int) []int {
	if s.Dim > 0 {
		return []int{s.Dim}
	}
	if s.Classifier != Auto {
		return []int{min(max(20, 3*classCount/2), maxDefaultDim)}
	}
	largestDim := min(8*max(10, classCount/2), maxDefaultDim)
	return []int{largestDim / 8, largestDim / 4, largestDim / 2, largestDim}
}
