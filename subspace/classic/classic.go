// Package classic implements two classical subspace classifiers: the mutual subspace method (MSM) and Grassmann
// discriminant analysis (GDA).
//
// Both compare a probe's d×r basis B with a training basis A by the projection kernel ‖AᵀB‖²/r, which is the mean
// squared cosine of the principal angles. If A has fewer than r columns, the missing angles count as π/2. Otherwise the
// training set of the lowest rank would be favored.
package classic

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/subspace"
)

const (
	// logitScale converts similarities into softmax logits. It does not affect the ranking of the classes.
	logitScale = 30

	maxDefaultDim = 10
	defaultCutoff = 1e-9
)

// Set is a labeled set of feature vectors.
type Set struct {
	// Frames is n×d, with one row per frame.
	Frames mat.Matrix
	// Class counts from 0, without gaps.
	Class int
}

// Settings control [MutualSubspace] and [Discriminant]. The zero value selects the defaults.
type Settings struct {
	// Dim is the maximum dimension of a set's subspace. The default is 10, or half the feature count if that is less.
	Dim int `json:"dim"`
	// Cutoff drops principal components whose eigenvalue is at most this fraction of the largest. The default is 1e-9,
	// which keeps nearly all, because the similarity is biased between bases of unequal rank.
	Cutoff float64 `json:"cutoff"`
	// Threads bounds the goroutines, and does not affect the result. The default is the number of cores.
	Threads int `json:"-"`
}

// Model is a nearest-neighbor classifier with one basis per training set. It is safe for concurrent use.
type Model struct {
	header
	// basisVectors holds the columns of all training bases, as rows, in the order of Ranks.
	basisVectors nn.Matrix[float32]
	// discriminant is nil for the mutual subspace method.
	discriminant *discriminant
}

// header is the part of a [Model] that is stored as JSON.
type header struct {
	Version int `json:"version"`
	// Settings has its defaults filled in.
	Settings Settings `json:"settings"`
	// Ranks holds the column count of each training basis.
	Ranks []int `json:"ranks"`
	// Labels holds the class of each training basis.
	Labels []int `json:"labels"`
}

// MutualSubspace returns a model that selects the training set with the largest projection kernel.
//
// It fails if settings are out of range, if there are fewer than two classes, or if a set has no non-zero frame, a
// different feature count or a non-finite value.
func MutualSubspace(ctx context.Context, sets []Set, settings Settings) (*Model, error) {
	if err := validateInput(sets, settings); err != nil {
		return nil, err
	}
	_, featureCount := sets[0].Frames.Dims()
	settings.Dim = cmp.Or(settings.Dim, max(1, min(maxDefaultDim, featureCount/2)))
	settings.Cutoff = cmp.Or(settings.Cutoff, defaultCutoff)

	bases := make([]*mat.Dense, len(sets))
	err := parallel.For(len(sets), settings.Threads, func(i int) error {
		basis, err := computeBasis(sets[i].Frames, featureCount, settings)
		if err != nil {
			return fmt.Errorf("set %d: %w", i, err)
		}
		bases[i] = basis
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}

	model := &Model{Version: encodingVersion, Settings: settings, basisVectors: nn.StackColumns[float32](bases...)}
	for i, basis := range bases {
		model.Ranks = append(model.Ranks, basis.RawMatrix().Cols)
		model.Labels = append(model.Labels, sets[i].Class)
	}
	return model, nil
}

func validateInput(sets []Set, settings Settings) error {
	labels := make([]int, len(sets))
	for i, set := range sets {
		if set.Frames == nil {
			return fmt.Errorf("set %d has no frames", i)
		}
		labels[i] = set.Class
	}
	if settings.Dim < 0 {
		return fmt.Errorf("invalid Settings.Dim %d: expected a positive value, or 0 for the default", settings.Dim)
	}
	if math.IsNaN(settings.Cutoff) || settings.Cutoff < 0 || settings.Cutoff >= 1 {
		return fmt.Errorf("invalid Settings.Cutoff %g: expected a value in [0, 1)", settings.Cutoff)
	}
	return validateLabels(labels)
}

// validateLabels checks that labels has at least two classes, numbered from 0 without gaps.
func validateLabels(labels []int) error {
	classes := slices.Compact(slices.Sorted(slices.Values(labels)))
	classCount := len(classes)
	if classCount < 2 {
		return fmt.Errorf("the class count is %d: expected at least two classes", classCount)
	}
	if classes[0] != 0 || classes[classCount-1] != classCount-1 {
		return fmt.Errorf("the %d classes range from %d to %d: expected 0 to %d, without gaps",
			classCount, classes[0], classes[classCount-1], classCount-1)
	}
	return nil
}

// computeBasis returns the PCA basis of frames, which must have featureCount columns.
func computeBasis(frames mat.Matrix, featureCount int, settings Settings) (*mat.Dense, error) {
	if frames == nil {
		return nil, subspace.ErrRank
	}
	frameCount, columnCount := frames.Dims()
	if frameCount > 0 && columnCount != featureCount {
		return nil, fmt.Errorf("the frames have %d features, expected %d", columnCount, featureCount)
	}
	return subspace.PCA(frames, settings.Dim, settings.Cutoff)
}

// Classes returns the number of classes.
func (m *Model) Classes() int {
	return slices.Max(m.Labels) + 1
}

// Width returns the number of features per frame.
func (m *Model) Width() int {
	return m.basisVectors.Cols
}

// String returns a one-line summary of the model.
func (m *Model) String() string {
	summary := fmt.Sprintf("the nearest of %d subspaces of up to %d dimensions", len(m.Labels), m.Settings.Dim)
	if m.discriminant != nil {
		summary += fmt.Sprintf(", on %d discriminant axes", m.discriminant.axes.Cols)
	}
	return summary
}

// Scores returns one score per class for the n×[Model.Width] frames: the softmax of each class's largest similarity.
// It fails for another width, and as [subspace.PCA] does.
func (m *Model) Scores(frames mat.Matrix) ([]float64, error) {
	basis, err := computeBasis(frames, m.Width(), m.Settings)
	if err != nil {
		return nil, err
	}
	similarities := m.computeKernelRow(nn.StackColumns[float32](basis))
	if m.discriminant != nil {
		similarities = m.discriminant.computeCosines(similarities)
	}
	const minSimilarity = -1
	logits := slices.Repeat([]float64{logitScale * minSimilarity}, m.Classes())
	for i, similarity := range similarities {
		class := m.Labels[i]
		logits[class] = max(logits[class], logitScale*similarity)
	}
	return nn.ComputeSoftmax(logits), nil
}

// computeKernelRow returns ‖AᵀB‖²/r for each training basis A, given the r×d matrix probeVectors = Bᵀ.
func (m *Model) computeKernelRow(probeVectors nn.Matrix[float32]) []float64 {
	probeRank := probeVectors.Rows
	cosines := nn.MultiplyMatrices(m.basisVectors.AsFactor(), probeVectors.AsTransposedFactor()).Data
	kernelRow := make([]float64, len(m.Ranks))
	for i, rank := range m.Ranks {
		for _, cosine := range cosines[:rank*probeRank] {
			kernelRow[i] += float64(cosine*cosine) / float64(probeRank)
		}
		cosines = cosines[rank*probeRank:]
	}
	return kernelRow
}
