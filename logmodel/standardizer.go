package logmodel

import (
	"math"

	"github.com/setspan/setspan/internal/nn"
)

// minRelativeVariance is the lower bound of the total variance, relative to the mean squared norm of the frames.
// It keeps the scale finite if all frames are equal.
const minRelativeVariance = 1e-6

// standardizer is the map x ↦ scale·(x − mean), with one scale for all features.
type standardizer struct {
	mean  []float32
	scale float32
}

// fitStandardizer returns the standardizer that gives the features of data a zero mean and an average variance of 1.
// All classes have equal weight, and so have all sets of a class.
func fitStandardizer(data dataset) standardizer {
	mean := make([]float64, data.getFeatureDim())
	var meanSquaredNorm float64
	for _, examples := range data {
		for _, set := range examples {
			weight := 1 / float64(len(data)*len(examples)*len(set.frames))
			for _, frame := range set.frames {
				for j, value := range frame {
					mean[j] += weight * float64(value)
					meanSquaredNorm += weight * float64(value) * float64(value)
				}
			}
		}
	}

	totalVariance := meanSquaredNorm
	for _, value := range mean {
		totalVariance -= value * value
	}
	totalVariance = max(totalVariance, minRelativeVariance*meanSquaredNorm)

	fitted := standardizer{
		mean:  make([]float32, len(mean)),
		scale: float32(math.Sqrt(float64(len(mean)) / totalVariance)),
	}
	nn.ConvertValues(fitted.mean, mean)
	return fitted
}

// standardizeRows applies s to each row of batch, in place.
func (s standardizer) standardizeRows(batch nn.Matrix[float32]) {
	ops := nn.GetVectorOperations[float32]()
	for i := range batch.Rows {
		ops.Sub(batch.GetRow(i), s.mean)
	}
	ops.Scale(batch.Data, s.scale)
}

// foldInto modifies the weights and bias of layer in place, so that it equals s followed by the original layer.
func (s standardizer) foldInto(layer nn.Affine[float32]) {
	for i, weights := range layer.Weights.ListRows() {
		for j := range weights {
			weights[j] *= s.scale
			layer.Bias[i] -= weights[j] * s.mean[j]
		}
	}
}
