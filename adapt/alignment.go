package adapt

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/subspace"
)

const (
	// maxPCARows bounds the rows from which a domain's subspace is estimated.
	maxPCARows = 8192
	// geodesicSampleCount is the number of subspaces that [Sampled] takes.
	geodesicSampleCount = 8
)

// ErrTooSmall reports a domain whose rank is less than the subspace dimension.
var ErrTooSmall = errors.New("too small for the dimension")

// alignment holds the transforms of both domains into their common space.
type alignment struct {
	source transform
	target transform
	// dims and angles are as in [Report].
	dims   []int
	angles []float64
}

// domain holds the rows of the source or the target, and the statistics that fitSubspace estimates from them.
type domain struct {
	name string
	rows mat.Matrix

	scaler scaler
	// scaledSample holds at most maxPCARows scaled rows.
	scaledSample *mat.Dense
	// basis holds the principal components of scaledSample. It is nil if the rank is 0.
	basis *mat.Dense
}

func (d *domain) fitSubspace(normalization Normalization, useSignedSqrt bool, maxDim int) error {
	d.scaler = fitScaler(d.rows, normalization, useSignedSqrt)
	d.scaledSample = d.scaler.scaleRows(d.rows, sampleRowIndexes(d.rows, maxPCARows))
	var err error
	d.basis, err = computePrincipalBasis(d.scaledSample, maxDim)
	return err
}

// validateRank returns an error that wraps [ErrTooSmall] if the basis has fewer than minDim columns.
func (d *domain) validateRank(minDim int) error {
	rank := countColumns(d.basis)
	if rank >= minDim {
		return nil
	}
	rowCount, featureCount := d.rows.Dims()
	return fmt.Errorf("the %s is %w %d: its %d rows of %d features have rank %d after centering",
		d.name, ErrTooSmall, minDim, rowCount, featureCount, rank)
}

// alignDomains standardizes each domain and computes the projections of [Settings.Method]. If the error wraps
// [ErrTooSmall], the result still holds both scalers.
func (p *problem) alignDomains(useSignedSqrt bool) (alignment, error) {
	source := &domain{name: "source", rows: p.source.Rows}
	target := &domain{name: "target", rows: p.target}
	domains := []*domain{source, target}
	dims := p.settings.listDims(p.classCount)
	err := parallel.For(len(domains), p.settings.Threads, func(i int) error {
		return domains[i].fitSubspace(p.settings.Normalize, useSignedSqrt, slices.Max(dims))
	})
	if err != nil {
		return alignment{}, err
	}

	aligned := alignment{source: transform{scaler: source.scaler}, target: transform{scaler: target.scaler}}
	for _, d := range domains {
		if err := d.validateRank(max(1, p.settings.Dim)); err != nil {
			return aligned, err
		}
	}
	for i, dim := range dims {
		dims[i] = min(dim, countColumns(source.basis), countColumns(target.basis))
	}
	aligned.dims = slices.Compact(dims)

	aligned.angles, err = subspace.PrincipalAngles(
		copyLeadingColumns(source.basis, aligned.dims[0]),
		copyLeadingColumns(target.basis, aligned.dims[0]),
	)
	if err != nil {
		return alignment{}, err
	}
	projections, err := computeProjections(p.settings.Method, source, target, aligned.dims)
	if err != nil {
		return alignment{}, err
	}
	aligned.source.projections = projections
	aligned.target.projections = projections
	return aligned, nil
}

// computeProjections returns one projection per entry of dims, or nil if method is [None].
func computeProjections(method Method, source, target *domain, dims []int) ([]*mat.Dense, error) {
	if method == None {
		return nil, nil
	}
	if method == PCA {
		return computeJointPCAProjections(source, target, dims)
	}
	projections := make([]*mat.Dense, len(dims))
	for i, dim := range dims {
		sourceBasis := copyLeadingColumns(source.basis, dim)
		targetBasis := copyLeadingColumns(target.basis, dim)
		var err error
		if method == Sampled {
			projections[i], err = SampledFactor(sourceBasis, targetBasis, geodesicSampleCount)
		} else {
			projections[i], err = GeodesicFactor(sourceBasis, targetBasis)
		}
		if err != nil {
			return nil, err
		}
	}
	return projections, nil
}

// computeJointPCAProjections returns, for each entry of dims, that many principal components of both domains together.
func computeJointPCAProjections(source, target *domain, dims []int) ([]*mat.Dense, error) {
	var stacked mat.Dense
	stacked.Stack(source.scaledSample, target.scaledSample)
	jointBasis, err := computePrincipalBasis(&stacked, slices.Max(dims))
	if err != nil {
		return nil, err
	}
	projections := make([]*mat.Dense, len(dims))
	for i, dim := range dims {
		projections[i] = copyLeadingColumns(jointBasis, dim)
	}
	return projections, nil
}
