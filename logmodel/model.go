package logmodel

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/logmap"
	"github.com/setspan/setspan/internal/nn"
)

// Model is a trained log model. It is safe for concurrent use.
type Model struct {
	settings Settings
	report   Report
	// frameLayer is nil if settings.NoFrameLayer is set.
	frameLayer *frameLayer
	// convolutions is nil unless settings.Convolutions is set.
	convolutions *convolutionStack
	logLayer     *Layer
	// denseLayers follow logLayer, with batch norm folded in and a ReLU between consecutive layers.
	// The first takes m×d tangents.
	denseLayers []nn.Affine[float32]
	// secondMember is the other member of the ensemble. It is nil unless settings.Ensemble is set.
	secondMember *Model
}

// Settings returns the training settings, with the defaults filled in.
func (m *Model) Settings() Settings { return m.settings }

// Report returns the validation result and the training history.
func (m *Model) Report() Report { return m.report }

// Classes returns the number of classes.
func (m *Model) Classes() int { return len(m.denseLayers[len(m.denseLayers)-1].Bias) }

// Width returns the number of features in an input frame.
func (m *Model) Width() int {
	if m.frameLayer != nil {
		return m.frameLayer.dense.Weights.Cols
	}
	if m.convolutions != nil {
		size := m.convolutions.architecture.Size
		return size.X * size.Y
	}
	featureDim, _ := m.logLayer.getAnchorShape()
	return featureDim
}

// String returns a one-line summary of the model.
func (m *Model) String() string {
	summary := ""
	if m.frameLayer != nil {
		summary += "a frame layer, "
	}
	if m.convolutions != nil {
		architecture := m.convolutions.architecture
		summary += fmt.Sprintf("convolutions of %v filters with pooling %v, ",
			architecture.Filters, architecture.Pooling)
	}

	if anchorCount := len(m.logLayer.anchors); anchorCount == 1 {
		summary += "1 anchor"
	} else {
		summary += fmt.Sprintf("%d anchors", anchorCount)
	}
	featureDim, subspaceDim := m.logLayer.getAnchorShape()
	summary += fmt.Sprintf(" on G(%d, %d)", featureDim, subspaceDim)
	if m.settings.Start == Karcher {
		summary += " at the Karcher mean"
	}

	if len(m.settings.Hidden) > 0 {
		summary += fmt.Sprintf(", hidden layers %v", m.settings.Hidden)
	}
	summary += fmt.Sprintf(", %d epochs", len(m.report.History))
	if m.secondMember != nil {
		summary += "; beside it " + m.secondMember.String()
	}
	return summary
}

// Scores returns the probability of each class for an n×[Model.Width] set of frames, with n ≥ 1. It returns
// [ErrBlank] if no frame is nonzero, and an error if the width differs or a value is NaN or infinite.
func (m *Model) Scores(set mat.Matrix) ([]float64, error) {
	flag, err := m.computeProbeFlag(set)
	if err != nil {
		return nil, err
	}
	batchScores, err := m.scoreFlags([]subspaceFlag{flag})
	if err != nil {
		return nil, err
	}
	scores := batchScores[0]
	m.blendFrameScores(scores, flag.features)

	if m.secondMember != nil {
		secondScores, err := m.secondMember.Scores(set)
		if err != nil {
			return nil, err
		}
		fuseScores(scores, secondScores)
	}
	return scores, nil
}

// Tangent returns the output of the log layer for set: Q·d·m values in the layout of [Pass.Tangents], as the
// weighted mean over the set's nested subspaces. It accepts the same sets as [Model.Scores].
func (m *Model) Tangent(set mat.Matrix) ([]float64, error) {
	flag, err := m.computeProbeFlag(set)
	if err != nil {
		return nil, err
	}
	tangents, err := m.logLayer.computeTangents(&logmap.Batch[float32]{Threads: 1}, flag.bases)
	if err != nil {
		return nil, err
	}
	featureDim, subspaceDim := m.logLayer.getAnchorShape()
	tangents = transposeBlocks(tangents, subspaceDim, featureDim)
	return computeWeightedSum(tangents.ListRows(), flag.weights), nil
}

// computeProbeFlag applies normalization, the layers before the PCA, and the PCA to set.
func (m *Model) computeProbeFlag(set mat.Matrix) (subspaceFlag, error) {
	frames, err := normalizeProbe(set, m.settings.Normalize, m.Width())
	if err != nil {
		return subspaceFlag{}, err
	}
	features := m.frameLayer.extractFeatures(frames)
	features = m.convolutions.extractFeatures(features)
	return computeFlag(features, m.settings)
}

// scoreFlags returns, for each flag, the softmax of the weighted sum of its subspaces' logits.
func (m *Model) scoreFlags(flags []subspaceFlag) ([][]float64, error) {
	var bases []basis
	for _, flag := range flags {
		bases = append(bases, flag.bases...)
	}
	logits, err := m.computeLogits(bases)
	if err != nil {
		return nil, err
	}

	scores := make([][]float64, len(flags))
	remainingRows := logits.ListRows()
	for i, flag := range flags {
		basisCount := len(flag.bases)
		scores[i] = nn.ComputeSoftmax(computeWeightedSum(remainingRows[:basisCount], flag.weights))
		remainingRows = remainingRows[basisCount:]
	}
	return scores, nil
}

// computeLogits returns one row of class logits per basis.
func (m *Model) computeLogits(bases []basis) (nn.Matrix[float32], error) {
	tangents, err := m.logLayer.computeTangents(&logmap.Batch[float32]{Threads: 1}, bases)
	if err != nil {
		return nn.Matrix[float32]{}, err
	}
	output := m.denseLayers[0].MapRows(tangents)
	for _, layer := range m.denseLayers[1:] {
		output = layer.MapRows(nn.ApplyReLU(output))
	}
	return output, nil
}

// blendFrameScores sets scores to (1 − w)·scores + w·p, where p is the frame classifier's mean probability over
// the n rows of features. It does nothing if the model has no frame classifier.
//
// The weight is w = 1/(n + ½), because the subspace of a few frames adds little information to them. Unless the
// frames are pixels, which are weak evidence singly, w is at least ½: in a long set, outlier frames perturb the
// subspace more than the mean.
func (m *Model) blendFrameScores(scores []float64, features featureRows) {
	if m.frameLayer == nil || m.frameLayer.classifier == nil {
		return
	}
	frameCount := float64(len(features))
	weight := 1 / (frameCount + 0.5)
	if !m.settings.Pixels {
		weight = max(weight, 0.5)
	}
	floats.Scale(1-weight, scores)
	classifyFrames(*m.frameLayer.classifier, features, func(probabilities []float64) {
		floats.AddScaled(scores, weight/frameCount, probabilities)
	})
}

// fuseScores sets scores to the elementwise geometric mean of scores and otherScores, normalized to a sum of 1.
func fuseScores(scores, otherScores []float64) {
	for class, otherScore := range otherScores {
		scores[class] = math.Sqrt(scores[class] * otherScore)
	}
	floats.Scale(1/floats.Sum(scores), scores)
}

// computeWeightedSum returns Σₖ weights[k]·rows[k].
func computeWeightedSum(rows [][]float32, weights []float64) []float64 {
	sum := make([]float64, len(rows[0]))
	for k, weight := range weights {
		for j, value := range rows[k] {
			sum[j] += weight * float64(value)
		}
	}
	return sum
}
