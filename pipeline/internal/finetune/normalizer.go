package finetune

import (
	"math"

	"github.com/setspan/setspan/internal/nn"
)

const (
	// meanWindow is the number of samples after which the running mean becomes an exponential moving average.
	meanWindow = 64
	// targetNorm is the root mean square of the norms of the first normalized batch.
	targetNorm = 16
	// minMeanSquaredNorm bounds the scale when the first batch has almost no variance.
	minMeanSquaredNorm = 1e-2
)

// featureNormalizer computes scale·(x − mean) with a running mean. Most of a feature vector is common to all classes
// of a training set, and would otherwise dominate the classifier's input. The zero value is ready to use.
type featureNormalizer struct {
	mean []float32
	// scale is fixed by the first batch.
	scale float32
	// sampleCount is the number of rows seen, up to meanWindow.
	sampleCount int
}

// normalizeFeatures updates the running mean with the rows of features, and then normalizes them in place.
func (n *featureNormalizer) normalizeFeatures(features nn.Matrix[float32]) {
	isFirstBatch := n.mean == nil
	if isFirstBatch {
		n.mean = make([]float32, features.Cols)
	}
	for _, row := range features.ListRows() {
		n.sampleCount = min(n.sampleCount+1, meanWindow)
		for j, value := range row {
			n.mean[j] += (value - n.mean[j]) / float32(n.sampleCount)
		}
	}
	operations := nn.GetVectorOperations[float32]()
	var sumOfSquares float64
	for _, row := range features.ListRows() {
		operations.Sub(row, n.mean)
		for _, value := range row {
			sumOfSquares += float64(value * value)
		}
	}
	if isFirstBatch {
		meanSquaredNorm := max(sumOfSquares/float64(features.Rows), minMeanSquaredNorm)
		n.scale = targetNorm / float32(math.Sqrt(meanSquaredNorm))
	}
	operations.Scale(features.Data, n.scale)
}

// scaleGradient is the backward pass of normalizeFeatures, in place. It treats the mean as a constant.
func (n *featureNormalizer) scaleGradient(gradient nn.Matrix[float32]) {
	nn.GetVectorOperations[float32]().Scale(gradient.Data, n.scale)
}
