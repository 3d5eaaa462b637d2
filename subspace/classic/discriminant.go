package classic

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/eigen"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/sampling"
)

const (
	// maxSets bounds the training sets, because the cost is cubic in their number. It is divided equally among the
	// classes, and each keeps at least one set.
	maxSets = 2048
	// ridgeFraction is σ² as a fraction of the mean diagonal element of the total scatter matrix.
	ridgeFraction = 0.1

	// These floors prevent division by zero on degenerate data.
	minRidge              = 1e-12
	minRelativeEigenvalue = 1e-9
	minEigenvalue         = 1e-30
	minNorm               = 1e-300
)

// discriminant maps a kernel row to a unit vector in the discriminant space. Both matrices have one row per training
// set, and one column fewer than there are classes.
type discriminant struct {
	// axes holds the discriminant axes as columns.
	axes nn.Matrix[float64]
	// points holds the unit vectors of the training sets.
	points nn.Matrix[float64]
}

// Discriminant returns a model fitted by Hamm and Lee's Grassmann discriminant analysis. With the centered kernel
// matrix K and the matrix V that averages within each class, its axes α maximize
//
//	αᵀ K V K α / αᵀ (K (I − V) K + σ² I) α
//
// The model selects the training set with the largest cosine in that space. The cosine is used because a set with fewer
// frames lies closer to the origin.
//
// It fails as [MutualSubspace] does, or if the scatter matrices cannot be decomposed.
func Discriminant(ctx context.Context, sets []Set, settings Settings) (*Model, error) {
	if err := validateInput(sets, settings); err != nil {
		return nil, err
	}
	sets, indexesByClass := subsampleSets(sets)
	model, err := MutualSubspace(ctx, sets, settings)
	if err != nil {
		return nil, err
	}
	kernel, err := model.computeCenteredKernel(ctx)
	if err != nil {
		return nil, err
	}
	axes, err := computeFisherAxes(kernel, indexesByClass)
	if err != nil {
		return nil, err
	}
	points := nn.MultiplyMatrices(kernel.AsFactor(), axes.AsFactor())
	for _, point := range points.ListRows() {
		normalizeVector(point)
	}
	model.discriminant = &discriminant{axes: axes, points: points}
	return model, nil
}

// subsampleSets returns about maxSets sets at most, sorted by class, and the indexes of each class among them.
func subsampleSets(sets []Set) (sampled []Set, indexesByClass [][]int) {
	var setsByClass [][]Set
	for _, set := range sets {
		for len(setsByClass) <= set.Class {
			setsByClass = append(setsByClass, nil)
		}
		setsByClass[set.Class] = append(setsByClass[set.Class], set)
	}
	maxSetsPerClass := max(1, maxSets/len(setsByClass))
	indexesByClass = make([][]int, len(setsByClass))
	for class, classSets := range setsByClass {
		for _, set := range sampling.SampleUniformly(classSets, maxSetsPerClass) {
			indexesByClass[class] = append(indexesByClass[class], len(sampled))
			sampled = append(sampled, set)
		}
	}
	return sampled, indexesByClass
}

// computeCenteredKernel returns the kernel matrix of the training bases, with each row's mean subtracted.
func (m *Model) computeCenteredKernel(ctx context.Context) (nn.Matrix[float64], error) {
	setCount := len(m.Ranks)
	rowOffsets := make([]int, setCount+1)
	for i, rank := range m.Ranks {
		rowOffsets[i+1] = rowOffsets[i] + rank
	}
	kernel := nn.NewMatrix[float64](setCount, setCount)
	err := parallel.For(setCount, m.Settings.Threads, func(i int) error {
		setVectors := nn.Matrix[float32]{
			Rows: m.Ranks[i],
			Cols: m.Width(),
			Data: m.basisVectors.Data[rowOffsets[i]*m.Width():],
		}
		kernelRow := m.computeKernelRow(setVectors)
		subtractMean(kernelRow)
		copy(kernel.GetRow(i), kernelRow)
		return ctx.Err()
	})
	return kernel, err
}

// computeFisherAxes returns the discriminant axes as columns. With the centered class means M as rows and the
// regularized within-class scatter S, they are S⁻¹Mᵀv/√λ for the leading eigenpairs (λ, v) of M S⁻¹ Mᵀ. That
// eigenproblem has only one row per class.
func computeFisherAxes(kernel nn.Matrix[float64], indexesByClass [][]int) (nn.Matrix[float64], error) {
	setCount := kernel.Rows
	classCount := len(indexesByClass)
	classMeans, residuals := splitMeansAndResiduals(kernel, indexesByClass)

	withinScatter := nn.MultiplyMatrices(residuals.AsTransposedFactor(), residuals.AsFactor())
	ridge := max(ridgeFraction*floats.Dot(kernel.Data, kernel.Data)/float64(setCount), minRidge)
	for i := range setCount {
		withinScatter.GetRow(i)[i] += ridge
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(mat.NewSymDense(setCount, withinScatter.Data)) {
		return nn.Matrix[float64]{}, errors.New("the within-class scatter matrix is not positive definite")
	}
	var solution mat.Dense
	if err := cholesky.SolveTo(&solution, classMeans.AsColumns()); err != nil {
		return nn.Matrix[float64]{}, fmt.Errorf("cannot invert the within-class scatter matrix: %w", err)
	}

	solvedMeans := nn.StackColumns[float64](&solution) // M S⁻¹
	betweenScatter := nn.MultiplyMatrices(classMeans.AsFactor(), solvedMeans.AsTransposedFactor())
	axisCount := classCount - 1
	eigenvalues, eigenvectors, ok := eigen.ComputeLeading(mat.NewSymDense(classCount, betweenScatter.Data), axisCount)
	if !ok {
		return nn.Matrix[float64]{}, errors.New("the eigendecomposition of the between-class scatter matrix failed")
	}
	for i, eigenvalue := range eigenvalues {
		clamped := max(eigenvalue, minRelativeEigenvalue*eigenvalues[0], minEigenvalue)
		floats.Scale(1/math.Sqrt(clamped), eigenvectors.RawRowView(i))
	}
	coefficients := nn.StackColumns[float64](eigenvectors)
	return nn.MultiplyMatrices(solvedMeans.AsTransposedFactor(), coefficients.AsFactor()), nil
}

// splitMeansAndResiduals returns each class's mean kernel row minus the mean over the classes, and each kernel row
// minus its class's mean.
func splitMeansAndResiduals(kernel nn.Matrix[float64], indexesByClass [][]int) (means, residuals nn.Matrix[float64]) {
	classCount := len(indexesByClass)
	means = nn.NewMatrix[float64](classCount, kernel.Cols)
	residuals = kernel.Clone()
	grandMean := make([]float64, kernel.Cols)
	for class, indexes := range indexesByClass {
		mean := means.GetRow(class)
		for _, i := range indexes {
			floats.AddScaled(mean, 1/float64(len(indexes)), kernel.GetRow(i))
		}
		for _, i := range indexes {
			floats.Sub(residuals.GetRow(i), mean)
		}
		floats.AddScaled(grandMean, 1/float64(classCount), mean)
	}
	for _, mean := range means.ListRows() {
		floats.Sub(mean, grandMean)
	}
	return means, residuals
}

// computeCosines returns the cosine between a probe and each training set in the discriminant space. It centers the
// probe's kernelRow in place.
func (d *discriminant) computeCosines(kernelRow []float64) []float64 {
	subtractMean(kernelRow)
	point := nn.MultiplyMatrices(nn.NewMatrixFromRows([][]float64{kernelRow}).AsFactor(), d.axes.AsFactor())
	normalizeVector(point.Data)
	return nn.MultiplyMatrices(point.AsFactor(), d.points.AsTransposedFactor()).Data
}

func subtractMean(values []float64) {
	floats.AddConst(-floats.Sum(values)/float64(len(values)), values)
}

// normalizeVector scales vector to unit length. A zero vector stays zero.
func normalizeVector(vector []float64) {
	floats.Scale(1/max(floats.Norm(vector, 2), minNorm), vector)
}
