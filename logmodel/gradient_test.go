package logmodel

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/logmap"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/subspace"
)

// These are the dimensions of an endToEndNetwork and its input.
const (
	endToEndSetCount     = 3
	endToEndFramesPerSet = 4
	endToEndImageSide    = 8
	endToEndSubspaceDim  = 2
	endToEndFeatureDim   = 2 * 2 * 4
)

// endToEndNetwork is convolution, batch norm, ReLU, max pooling, two residual blocks, PCA, log and softmax, in float64.
type endToEndNetwork struct {
	layers     nn.Sequence[float64]
	anchors    nn.Matrix[float64]
	classifier *nn.Classifier[float64]
}

func newGaussianWeights(rows, cols int, rng *rand.Rand) nn.Matrix[float64] {
	return nn.StackColumns[float64](newGaussianMatrix(cols, rows, rng))
}

// convolutionSpec describes a convolution of square images, padded by half its kernel.
type convolutionSpec struct {
	side, inputs, outputs, kernel, stride int
	withReLU                              bool
}

// newConvolution returns a layer with Gaussian weights and bias.
func newConvolution(spec convolutionSpec, rng *rand.Rand) *nn.Convolution[float64] {
	size := image.Pt(spec.side, spec.side)
	window := nn.Window{Size: size, Kernel: spec.kernel, Stride: spec.stride, Pad: spec.kernel / 2}
	convolution := nn.NewConvolution(window, nn.Affine[float64]{
		Weights: newGaussianWeights(spec.outputs, spec.kernel*spec.kernel*spec.inputs, rng),
		Bias:    newGaussianWeights(1, spec.outputs, rng).Data,
	})
	convolution.FusedReLU = spec.withReLU
	return convolution
}

func newEndToEndNetwork(rng *rand.Rand) endToEndNetwork {
	stem := nn.Sequence[float64]{
		newConvolution(convolutionSpec{side: 8, inputs: 1, outputs: 3, kernel: 3, stride: 1}, rng),
		nn.NewBatchNorm[float64](3),
		&nn.ReLU[float64]{},
		&nn.MaxPool[float64]{Size: image.Pt(8, 8), Kernel: 3, Stride: 2, Pad: 1},
	}
	identityBlock := &nn.Residual[float64]{Path: nn.Sequence[float64]{
		newConvolution(convolutionSpec{side: 4, inputs: 3, outputs: 2, kernel: 3, stride: 1, withReLU: true}, rng),
		newConvolution(convolutionSpec{side: 4, inputs: 2, outputs: 3, kernel: 1, stride: 1}, rng),
		nn.NewBatchNorm[float64](3),
	}}
	downsamplingBlock := &nn.Residual[float64]{}
	downsamplingBlock.Path = nn.Sequence[float64]{
		newConvolution(convolutionSpec{side: 4, inputs: 3, outputs: 4, kernel: 3, stride: 2, withReLU: true}, rng),
		newConvolution(convolutionSpec{side: 2, inputs: 4, outputs: 4, kernel: 3, stride: 1}, rng),
		nn.NewBatchNorm[float64](4),
	}
	downsamplingBlock.Shortcut = nn.Sequence[float64]{
		newConvolution(convolutionSpec{side: 4, inputs: 3, outputs: 4, kernel: 1, stride: 2}, rng),
		nn.NewBatchNorm[float64](4),
	}

	anchors := nn.StackColumns[float64](
		must(subspace.Random(endToEndFeatureDim, endToEndSubspaceDim, rng)),
		must(subspace.Random(endToEndFeatureDim, endToEndSubspaceDim, rng)),
	)
	classifier := nn.NewClassifier[float64](len(anchors.Data), endToEndSetCount, rng)
	classifier.Weights.Value = newGaussianWeights(endToEndSetCount, len(anchors.Data), rng)
	layers := nn.Sequence[float64]{stem, identityBlock, downsamplingBlock}
	return endToEndNetwork{layers: layers, anchors: anchors, classifier: classifier}
}

// computeLoss returns the loss with set i as class i, and its gradient with respect to input.
// It also sets the gradients of the parameters.
func (n endToEndNetwork) computeLoss(input nn.Matrix[float64]) (float64, nn.Matrix[float64]) {
	const valuesPerSet = endToEndFramesPerSet * endToEndFeatureDim
	featureMaps := n.layers.Forward(input)
	var setFeatures []*mat.Dense
	var bases []nn.Matrix[float64]
	for i := range endToEndSetCount {
		values := featureMaps.Data[i*valuesPerSet:][:valuesPerSet]
		features := mat.NewDense(endToEndFramesPerSet, endToEndFeatureDim, values)
		setFeatures = append(setFeatures, features)
		rank := min(i+1, endToEndSubspaceDim) // The first basis has fewer directions than the anchors.
		bases = append(bases, nn.StackColumns[float64](must(subspace.PCA(features, rank, 0))))
	}

	var batch logmap.Batch[float64]
	tangents := must(batch.Forward(n.anchors, endToEndSubspaceDim, bases))
	loss, tangentGradient := n.classifier.ComputeLoss(tangents, []int{0, 1, 2})

	featureGradient := nn.NewMatrix[float64](featureMaps.Rows, featureMaps.Cols)
	for i, basisGradient := range batch.BasisGradients(tangentGradient) {
		setGradient := must(subspace.PCAGradient(setFeatures[i], bases[i].AsColumns(), basisGradient.AsColumns()))
		copy(featureGradient.Data[i*valuesPerSet:], setGradient.RawMatrix().Data)
	}
	return loss, n.layers.Backward(featureGradient)
}

func TestEndToEndGradientsMatchFiniteDifferences(t *testing.T) {
	const step = 1e-6
	rng := newRNG(8, 0)
	network := newEndToEndNetwork(rng)
	input := newGaussianWeights(endToEndSetCount*endToEndFramesPerSet*endToEndImageSide*endToEndImageSide, 1, rng)

	// Array 0 is the first 100 input values, and the others are the parameters.
	_, inputGradient := network.computeLoss(input)
	arrays := [][]float64{input.Data[:100]}
	gradients := [][]float64{slices.Clone(inputGradient.Data)}
	for _, param := range network.layers.Params() {
		arrays = append(arrays, param.Value.Data)
		gradients = append(gradients, slices.Clone(param.Gradient.Data))
	}
	if norm := floats.Norm(gradients[1], 2); norm < 1e-2 {
		t.Fatalf("norm of the first layer's gradient = %g, expected at least 0.01", norm)
	}

	for arrayIndex, values := range arrays {
		for i, original := range values {
			values[i] = original + step
			lossAbove, _ := network.computeLoss(input)
			values[i] = original - step
			lossBelow, _ := network.computeLoss(input)
			values[i] = original

			actual := gradients[arrayIndex][i]
			expected := (lossAbove - lossBelow) / (2 * step)
			if !(math.Abs(actual-expected) < 1e-6*(1+math.Abs(expected))) {
				t.Fatalf("array %d: gradient[%d] = %g, expected the finite difference %g",
					arrayIndex, i, actual, expected)
			}
		}
	}
}
