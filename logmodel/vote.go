package logmodel

import (
	"bytes"
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/nn"
)

// Vote is the paper's baseline without subspaces: a majority vote over the predictions of the frame classifier.
// It is safe for concurrent use.
type Vote struct {
	settings Settings
	// frameLayer is nil if settings.NoFrameLayer is set.
	frameLayer *frameLayer
	classifier nn.Affine[float32]
}

// TrainVote fits a [Vote] to sets, which must meet the requirements of [Train].
// It uses only the fields Normalize, NoFrameLayer, FrameWidth, Seed and Threads of settings.
func TrainVote(ctx context.Context, sets []Set, settings Settings) (*Vote, error) {
	data, settings, err := prepareTraining(sets, settings)
	if err != nil {
		return nil, err
	}
	rng := newRNG(settings.Seed, trainingStream)
	layer, classifier, err := trainFrameClassifier(ctx, data.mergeAugmentedFrames(), settings, rng)
	if err != nil {
		return nil, err
	}
	return &Vote{
		settings:   Settings{Normalize: settings.Normalize, NoFrameLayer: settings.NoFrameLayer},
		frameLayer: layer,
		classifier: classifier,
	}, nil
}

// Classes returns the number of classes.
func (v *Vote) Classes() int { return len(v.classifier.Bias) }

// Width returns the number of features in an input frame.
func (v *Vote) Width() int {
	if v.frameLayer != nil {
		return v.frameLayer.dense.Weights.Cols
	}
	return v.classifier.Weights.Cols
}

// String returns a one-line summary of the model.
func (v *Vote) String() string {
	if v.frameLayer == nil {
		return "a linear classifier of frames and a majority"
	}
	return fmt.Sprintf("a classifier of frames with %d hidden units, and a majority", len(v.frameLayer.dense.Bias))
}

// Scores returns (votes + p)/(n + 1) for each class and a set of n frames. p is the class's mean probability over
// the frames, which breaks ties. It accepts the same sets as [Model.Scores].
func (v *Vote) Scores(set mat.Matrix) ([]float64, error) {
	frames, err := normalizeProbe(set, v.settings.Normalize, v.Width())
	if err != nil {
		return nil, err
	}
	scores := make([]float64, v.Classes())
	classifyFrames(v.classifier, v.frameLayer.extractFeatures(frames), func(probabilities []float64) {
		floats.AddScaled(scores, 1/float64(len(frames)), probabilities)
		scores[floats.MaxIdx(probabilities)]++
	})
	floats.Scale(1/float64(len(frames)+1), scores)
	return scores, nil
}

// MarshalBinary encodes the model as an .npz archive, without loss of precision.
func (v *Vote) MarshalBinary() ([]byte, error) {
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	writer.WriteJSON(voteHeaderEntry, header{Version: encodingVersion, Settings: v.settings})
	if v.frameLayer != nil {
		writeAffine(writer, frameLayerName, v.frameLayer.dense)
	}
	writeAffine(writer, voteClassifierName, v.classifier)
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// UnmarshalBinary decodes the output of [Vote.MarshalBinary], and checks that the shapes of the layers
// are consistent. On an error, v is unchanged.
func (v *Vote) UnmarshalBinary(content []byte) error {
	var stored header
	reader, err := npz.OpenVersioned(content, voteHeaderEntry, encodingVersion, &stored)
	if err != nil {
		return err
	}
	classifier, err := readAffine(reader, voteClassifierName)
	if err != nil {
		return err
	}
	layer, err := readFrameLayer(reader, stored.Settings, classifier.Weights.Cols)
	if err != nil {
		return err
	}
	if classCount := len(classifier.Bias); classCount < 2 {
		return fmt.Errorf("layer %s has %d class, expected at least 2", voteClassifierName, classCount)
	}
	*v = Vote{settings: stored.Settings, frameLayer: layer, classifier: classifier}
	return nil
}
