package logmodel

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/setspan/setspan/internal/nn"
)

// These are the hyperparameters of the frame classifier.
const (
	frameBatchSize      = 64
	frameEpochCount     = 8
	minFrameStepCount   = 200
	frameLearningRate   = 1e-3
	frameLabelSmoothing = 0.1
	inputDropoutRate    = 0.2
)

const (
	// hiddenDropoutRate applies after the frame layer and after each hidden layer.
	hiddenDropoutRate = 0.3
	// activationEpsilon is added to every activation before the PCA, so that no frame has a zero norm.
	activationEpsilon = 1e-6
)

// frameLayer is the fully connected layer and ReLU before the PCA.
type frameLayer struct {
	dense nn.Affine[float32]
	// classifier, if not nil, maps the layer's output to the class logits of a single frame.
	classifier *nn.Affine[float32]
}

// extractFeatures returns ReLU(Wx + b) + activationEpsilon for each frame x, or frames itself if f is nil.
func (f *frameLayer) extractFeatures(frames featureRows) featureRows {
	if f == nil {
		return frames
	}
	features := make(featureRows, 0, len(frames))
	for batch := range slices.Chunk(frames, frameBatchSize) {
		activations := nn.ApplyReLU(f.dense.MapRows(nn.NewMatrixFromRows(batch)))
		nn.GetVectorOperations[float32]().AddScalar(activations.Data, activationEpsilon)
		features = append(features, activations.ListRows()...)
	}
	return features
}

// classifyFrames calls visit with the class probabilities of each row of features, in order.
func classifyFrames(classifier nn.Affine[float32], features featureRows, visit func(probabilities []float64)) {
	for batch := range slices.Chunk(features, frameBatchSize) {
		for _, logits := range classifier.MapRows(nn.NewMatrixFromRows(batch)).ListRows() {
			visit(nn.ComputeSoftmax(logits))
		}
	}
}

// trainFrameClassifier trains a softmax classifier of single frames, with the frame layer as its hidden layer.
// It returns that layer, which is nil if settings.NoFrameLayer is set, and the output layer.
func trainFrameClassifier(
	ctx context.Context, data dataset, settings Settings, rng *rand.Rand,
) (*frameLayer, nn.Affine[float32], error) {
	scaler := fitStandardizer(data)
	network := newFrameNetwork(data.getFeatureDim(), len(data), settings, rng)
	params := append(network.layers.Params(), network.classifier.Params()...)

	batch := nn.NewMatrix[float32](frameBatchSize, data.getFeatureDim())
	labels := make([]int, frameBatchSize)
	stepCount := max(minFrameStepCount, frameEpochCount*data.countFrames()/frameBatchSize)
	for range stepCount {
		if err := ctx.Err(); err != nil {
			return nil, nn.Affine[float32]{}, err
		}
		for i := range labels {
			set := data.sampleExample(rng)
			copy(batch.GetRow(i), sampleElement(set.frames, rng))
			labels[i] = set.class
		}
		scaler.standardizeRows(batch)

		activations := network.layers.Forward(network.inputDropout.Forward(batch))
		_, gradient := network.classifier.ComputeLoss(activations, labels)
		network.layers.Backward(gradient)
		nn.ApplyAdamStep(params, frameLearningRate, settings.Threads)
	}

	scaler.foldInto(network.firstLayer.AsAffine())
	if settings.NoFrameLayer {
		return nil, network.classifier.AsAffine(), nil
	}
	return &frameLayer{dense: network.firstLayer.AsAffine()}, network.classifier.AsAffine(), nil
}

// frameNetwork is the trainable form of the frame classifier: inputDropout, then layers, then classifier.
type frameNetwork struct {
	inputDropout *nn.Dropout[float32]
	// layers has the frame layer with its ReLU and dropout. It is empty if there is no frame layer.
	layers     nn.Sequence[float32]
	classifier *nn.Classifier[float32]
	// firstLayer is the frame layer or, if there is none, the dense layer of classifier.
	firstLayer *nn.Dense[float32]
}

func newFrameNetwork(inputDim, classCount int, settings Settings, rng *rand.Rand) frameNetwork {
	network := frameNetwork{inputDropout: &nn.Dropout[float32]{Rate: inputDropoutRate, RNG: rng}}
	if settings.NoFrameLayer {
		network.classifier = nn.NewClassifier[float32](inputDim, classCount, rng)
		network.firstLayer = network.classifier.Dense
	} else {
		// The initial weights are small, so that the learned updates dominate them.
		stdDev := 0.1 / math.Sqrt(float64(inputDim))
		network.firstLayer = nn.NewDense[float32](inputDim, settings.FrameWidth, stdDev, rng)
		network.layers = nn.Sequence[float32]{
			network.firstLayer,
			&nn.ReLU[float32]{},
			&nn.Dropout[float32]{Rate: hiddenDropoutRate, RNG: rng},
		}
		network.classifier = nn.NewClassifier[float32](settings.FrameWidth, classCount, rng)
	}
	network.firstLayer.SkipInputGradient = true
	network.firstLayer.Threads = settings.Threads
	network.classifier.Smoothing = frameLabelSmoothing
	network.classifier.Threads = settings.Threads
	return network
}
