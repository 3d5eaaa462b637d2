package adapt

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/linalg"
	"github.com/setspan/setspan/internal/nn"
)

const (
	// ridgePenalty is λ in (K + λI) W = Y.
	ridgePenalty = 0.2

	// The logit scales convert outputs and distances into softmax logits. They do not affect a row's best class.
	ridgeLogitScale    = 8
	neighborLogitScale = 20
	// squaredDistanceEpsilon prevents division by zero for a row that equals an example.
	squaredDistanceEpsilon = 1e-12
)

// classifier is a kernel ridge regression if weights is not nil, and otherwise a nearest-neighbor classifier.
type classifier struct {
	examples   examples
	classCount int
	// weights has one row per example and one column per class.
	weights *mat.Dense
	// squaredNorms has one entry per example. Only the nearest-neighbor classifier uses it.
	squaredNorms []float64
}

func newNearestNeighbor(labeled examples, classCount int) *classifier {
	squaredNorms := make([]float64, len(labeled.labels))
	for i := range squaredNorms {
		row := labeled.rows.RawRowView(i)
		squaredNorms[i] = floats.Dot(row, row)
	}
	return &classifier{examples: labeled, classCount: classCount, squaredNorms: squaredNorms}
}

// ridgeFit is a kernel ridge regression with the Cholesky factorization of K + λI, which only fitting needs.
type ridgeFit struct {
	*classifier
	cholesky *mat.Cholesky
}

// fitKernelRidge solves (K + λI) W = Y for the centered one-hot labels Y. The rows must have unit length.
func fitKernelRidge(labeled examples, classCount int) (ridgeFit, error) {
	cholesky, err := factorizeKernel(labeled.rows)
	if err != nil {
		return ridgeFit{}, err
	}
	var weights mat.Dense
	if err := cholesky.SolveTo(&weights, encodeCenteredOneHot(labeled.labels, classCount)); err != nil {
		return ridgeFit{}, err
	}
	regression := &classifier{examples: labeled, classCount: classCount, weights: &weights}
	return ridgeFit{classifier: regression, cholesky: cholesky}, nil
}

// factorizeKernel returns the Cholesky factorization of K + λI for rows of unit length.
func factorizeKernel(rows *mat.Dense) (*mat.Cholesky, error) {
	var kernel mat.SymDense
	kernel.SymOuterK(1, rows)
	raw := kernel.RawSymmetric()
	for i := range raw.N {
		upperTriangleRow := raw.Data[i*raw.Stride+i : i*raw.Stride+raw.N]
		applyGaussianKernel(upperTriangleRow)
		upperTriangleRow[0] += ridgePenalty
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(&kernel) {
		return nil, errors.New("the kernel matrix is not positive definite")
	}
	return &cholesky, nil
}

// applyGaussianKernel replaces each cosine x·y of unit vectors with exp(−‖x − y‖²/2) = exp(x·y − 1).
func applyGaussianKernel(cosines []float64) {
	for i, cosine := range cosines {
		cosines[i] = math.Exp(cosine - 1)
	}
}

// encodeCenteredOneHot returns one row per label: its one-hot vector minus 1/classCount.
func encodeCenteredOneHot(labels []int, classCount int) *mat.Dense {
	values := slices.Repeat([]float64{-1 / float64(classCount)}, len(labels)*classCount)
	encoded := mat.NewDense(len(labels), classCount, values)
	for i, class := range labels {
		encoded.RawRowView(i)[class]++
	}
	return encoded
}

// computeOutputs returns the regression's output for each row and class.
func (c *classifier) computeOutputs(rows *mat.Dense) *mat.Dense {
	kernel := linalg.Multiply(rows, c.examples.rows.T())
	applyGaussianKernel(kernel.RawMatrix().Data)
	return linalg.Multiply(kernel, c.weights)
}

// scoreRows calls visit with the class scores of each row, in order. The scores of a row sum to 1.
func (c *classifier) scoreRows(rows *mat.Dense, visit func(scores []float64)) {
	if c.weights != nil {
		c.scoreRowsByRegression(rows, visit)
	} else {
		c.scoreRowsByNearestNeighbor(rows, visit)
	}
}

func (c *classifier) scoreRowsByRegression(rows *mat.Dense, visit func(scores []float64)) {
	logits := c.computeOutputs(rows)
	logits.Scale(ridgeLogitScale, logits)
	for i := range countRows(rows) {
		visit(nn.ComputeSoftmax(logits.RawRowView(i)))
	}
}

// scoreRowsByNearestNeighbor takes a class's logit from the squared distance to its nearest example, divided by that to
// the nearest example of any class.
func (c *classifier) scoreRowsByNearestNeighbor(rows *mat.Dense, visit func(scores []float64)) {
	innerProducts := linalg.Multiply(rows, c.examples.rows.T())
	for i := range countRows(rows) {
		row := rows.RawRowView(i)
		squaredNorm := floats.Dot(row, row)
		minSquaredDistances := slices.Repeat([]float64{math.Inf(1)}, c.classCount)
		for j, innerProduct := range innerProducts.RawRowView(i) {
			class := c.examples.labels[j]
			squaredDistance := max(0, squaredNorm+c.squaredNorms[j]-2*innerProduct)
			minSquaredDistances[class] = min(minSquaredDistances[class], squaredDistance)
		}
		scale := -neighborLogitScale / (floats.Min(minSquaredDistances) + squaredDistanceEpsilon)
		logits := minSquaredDistances // Scaled in place.
		floats.Scale(scale, logits)
		visit(nn.ComputeSoftmax(logits))
	}
}
