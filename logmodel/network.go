package logmodel

import (
	"math"
	"math/rand/v2"

	"github.com/setspan/setspan/internal/logmap"
	"github.com/setspan/setspan/internal/nn"
)

const (
	tangentDropoutRate = 0.2
	setLabelSmoothing  = 0.02
	// cutLocusPenaltyWeight is the weight of the penalty that [Settings.Tether] enables, as a mean over the batch.
	cutLocusPenaltyWeight = 4
)

// logNetwork is the trainable form of the log layer and the layers after it.
type logNetwork struct {
	settings Settings
	logLayer *Layer
	logBatch logmap.Batch[float32]
	// tangentScale multiplies the output of logLayer.
	tangentScale float32
	// layers has all layers between logLayer and classifier.
	layers nn.Sequence[float32]
	// hiddenLayers refers to the trainable elements of layers.
	hiddenLayers []hiddenLayer
	classifier   *nn.Classifier[float32]
}

type hiddenLayer struct {
	dense *nn.Dense[float32]
	// batchNorm is nil with [Settings.PlainLayers].
	batchNorm *nn.BatchNorm[float32]
}

func newLogNetwork(logLayer *Layer, classCount int, settings Settings, rng *rand.Rand) *logNetwork {
	logLayer.Threads = settings.Threads
	network := &logNetwork{settings: settings, logLayer: logLayer}
	network.logBatch.Threads = settings.Threads
	if settings.Tether {
		network.logBatch.CutLocusPenalty = cutLocusPenaltyWeight / float64(settings.BatchSize)
	}

	// A tangent has a norm of about 1 radian for any d and m, and Adam's step size suits inputs of order 1.
	featureDim, subspaceDim := logLayer.getAnchorShape()
	network.tangentScale = float32(math.Sqrt(float64(featureDim*subspaceDim)) / 4)
	network.appendDropout(tangentDropoutRate, network.tangentScale, rng)

	inputDim := logLayer.Width()
	for _, outputDim := range settings.Hidden {
		network.appendHiddenLayer(inputDim, outputDim, rng)
		inputDim = outputDim
	}

	network.classifier = nn.NewClassifier[float32](inputDim, classCount, rng)
	network.classifier.Smoothing = setLabelSmoothing
	network.classifier.Threads = settings.Threads
	return network
}

// appendHiddenLayer appends a dense layer, batch norm, ReLU and dropout.
func (n *logNetwork) appendHiddenLayer(inputDim, outputDim int, rng *rand.Rand) {
	hidden := hiddenLayer{dense: nn.NewDense[float32](inputDim, outputDim, nn.ComputeHeStdDev(inputDim), rng)}
	hidden.dense.Threads = n.settings.Threads
	n.layers = append(n.layers, hidden.dense)
	if !n.settings.PlainLayers {
		hidden.batchNorm = nn.NewBatchNorm[float32](outputDim)
		n.layers = append(n.layers, hidden.batchNorm)
	}
	n.layers = append(n.layers, &nn.ReLU[float32]{})
	n.appendDropout(hiddenDropoutRate, 1, rng)
	n.hiddenLayers = append(n.hiddenLayers, hidden)
}

// appendDropout appends a dropout layer that also multiplies by scale. With [Settings.PlainLayers], it only scales.
func (n *logNetwork) appendDropout(rate float64, scale float32, rng *rand.Rand) {
	if n.settings.PlainLayers {
		rate = 0
	}
	n.layers = append(n.layers, &nn.Dropout[float32]{Rate: rate, Scale: scale, RNG: rng})
}

// trainBatch updates the dense layers with Adam and the anchors with Riemannian SGD, and returns the batch's loss.
// If the settings have convolutions, it also returns the gradient with respect to each basis.
func (n *logNetwork) trainBatch(bases []basis, labels []int) (loss float64, basisGradients []basis, err error) {
	endStage := n.settings.StartStage("log")
	tangents, err := n.logLayer.computeTangents(&n.logBatch, bases)
	endStage()
	if err != nil {
		return 0, nil, err
	}

	endStage = n.settings.StartStage("dense layers")
	loss, classifierGradient := n.classifier.ComputeLoss(n.layers.Forward(tangents), labels)
	tangentGradient := n.layers.Backward(classifierGradient)
	params := append(n.layers.Params(), n.classifier.Params()...)
	nn.ApplyAdamStep(params, n.settings.LearningRate, n.settings.Threads)
	endStage()

	endStage = n.settings.StartStage("anchors")
	defer endStage()
	if n.settings.Convolutions != nil {
		basisGradients = n.logBatch.BasisGradients(tangentGradient)
	}
	if n.settings.Start != Karcher {
		anchorGradients := unstackColumns(n.logBatch.AnchorGradients(tangentGradient), n.settings.Dim)
		if err := n.logLayer.Step(anchorGradients, n.settings.AnchorRate); err != nil {
			return 0, nil, err
		}
	}
	return loss, basisGradients, nil
}

// foldDenseLayers returns the inference form of the dense layers, with batch norm and tangentScale folded in.
// The result may share memory with n.
func (n *logNetwork) foldDenseLayers() []nn.Affine[float32] {
	var layers []nn.Affine[float32]
	for _, hidden := range n.hiddenLayers {
		layer := hidden.dense.AsAffine()
		if hidden.batchNorm != nil {
			layer = hidden.batchNorm.FoldInto(layer)
		}
		layers = append(layers, layer)
	}
	layers = append(layers, n.classifier.AsAffine())

	layers[0].Weights = layers[0].Weights.Clone()
	nn.GetVectorOperations[float32]().Scale(layers[0].Weights.Data, n.tangentScale)
	return layers
}
