package nn

import (
	"math"
	"math/rand/v2"
	"slices"
)

// sampledClassCount is the minimum number of classes in a sampled softmax.
const sampledClassCount = 128

// Classifier is a dense layer with a softmax cross-entropy loss. With more than 128 classes it uses a sampled
// softmax over the batch's classes and random negatives, so the cost of a step is independent of the class count.
type Classifier[T Float] struct {
	*Dense[T]
	// Smoothing is the label smoothing: the fraction of each target that is uniform over the scored classes.
	// The default is 0.
	Smoothing float64

	rng *rand.Rand
	// sampledLayer has the rows of Dense that belong to the sampled classes.
	sampledLayer Dense[T]
}

// NewClassifier returns a classifier with zero weights. It samples classes from rng.
func NewClassifier[T Float](inputWidth, classCount int, rng *rand.Rand) *Classifier[T] {
	return &Classifier[T]{Dense: NewDense[T](inputWidth, classCount, 0, rng), rng: rng}
}

// ComputeLoss returns the mean cross-entropy of the rows of x, whose classes are labels, and its gradient with
// respect to x. It also sets the gradients of the parameters.
func (c *Classifier[T]) ComputeLoss(x Matrix[T], labels []int) (float64, Matrix[T]) {
	layer := c.Dense
	if c.Weights.Value.Rows > sampledClassCount {
		layer, labels = c.sampleLayer(labels)
	}

	logits := layer.Forward(x)
	gradient := logits // Each row of logits is replaced by its gradient.
	var loss float64
	for i, label := range labels {
		gradientRow := gradient.GetRow(i)
		for class, probability := range ComputeSoftmax(logits.GetRow(i)) {
			target := c.Smoothing / float64(len(gradientRow))
			if class == label {
				target += 1 - c.Smoothing
			}
			loss -= target * math.Log(probability)
			gradientRow[class] = T((probability - target) / float64(len(labels)))
		}
	}
	return loss / float64(len(labels)), layer.Backward(gradient)
}

// sampleLayer returns the layer of a sampled softmax for a batch, and labels as row indexes of that layer.
func (c *Classifier[T]) sampleLayer(labels []int) (layer *Dense[T], sampledLabels []int) {
	var classes []int
	rowByClass := map[int]int{}
	addClass := func(class int) {
		if _, ok := rowByClass[class]; !ok {
			rowByClass[class] = len(classes)
			classes = append(classes, class)
		}
	}
	for _, label := range labels {
		addClass(label)
		sampledLabels = append(sampledLabels, rowByClass[label])
	}
	for len(classes) < sampledClassCount {
		addClass(c.rng.IntN(c.Weights.Value.Rows))
	}

	layer = &c.sampledLayer
	layer.Weights = c.Weights.selectRows(classes)
	layer.Bias = c.Bias.selectRows(classes)
	layer.Threads = c.Threads
	layer.SkipInputGradient = c.SkipInputGradient
	return layer, sampledLabels
}

// ComputeSoftmax returns exp(logits[i]) / Σⱼ exp(logits[j]). No probability is 0, because logits are clamped
// to at most 60 below their maximum. It panics if logits is empty.
func ComputeSoftmax[T Float](logits []T) []float64 {
	const minExponent = -60 // exp(−60) is a normal float32.
	maxLogit := slices.Max(logits)
	probabilities := make([]float64, len(logits))
	var sum float64
	for i, logit := range logits {
		probabilities[i] = math.Exp(max(float64(logit-maxLogit), minExponent))
		sum += probabilities[i]
	}
	for i := range probabilities {
		probabilities[i] /= sum
	}
	return probabilities
}
