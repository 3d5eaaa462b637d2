package logmodel

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	// maxDenseWeightCount is the maximum number of weights in a dense layer. Training uses 16 bytes per weight.
	maxDenseWeightCount = 1 << 28
	maxEpochs           = 1_000_000
	maxBatchSize        = 1 << 16
	maxFrameWidth       = 1 << 16
	maxLearningRate     = 100
	// maxFullSoftmaxClassCount is the class count above which the classifier uses a sampled softmax.
	maxFullSoftmaxClassCount = 128
)

// Start selects how the anchors are initialized.
type Start string

// These are the anchor initializations.
const (
	// FromData assigns the classes to the anchors round-robin, and initializes each anchor with the PCA of its classes.
	FromData Start = "data"
	// Random draws each anchor at random, as in the paper. In high dimensions it is nearly orthogonal to every set.
	Random Start = "random"
	// Karcher uses one frozen anchor at the Karcher mean of the training sets.
	Karcher Start = "karcher"
)

// Settings controls [Train]. A zero field selects its default. The defaults suit even one set per class.
type Settings struct {
	// Pixels declares that the frames are grayscale pixels. The first principal direction then has nearly all
	// the energy, and the minor directions discriminate, so Dim, Cutoff and EigenvalueExponent have other defaults.
	Pixels bool `json:"pixels,omitempty"`
	// Normalize is the normalization of each input frame. The default is [L2].
	Normalize Normalization `json:"normalize,omitempty"`
	// Dim is m, the maximum number of principal directions per set. The default is 3, or 5 with Pixels,
	// limited to d/2.
	Dim int `json:"dim"`
	// Cutoff discards directions whose eigenvalue is less than this fraction of the largest.
	// The default is 0.01, or 0.001 with Pixels.
	Cutoff float64 `json:"cutoff"`
	// PlainPCA classifies only the subspace of all retained directions, as in the paper, so that they have equal
	// weight. By default, the nested subspaces of the first 1, 2, … directions are weighted by their eigenvalues,
	// and the scores are blended with those of the frame layer's classifier.
	PlainPCA bool `json:"plain_pca,omitempty"`
	// EigenvalueExponent is the power to which the eigenvalues are raised for those weights.
	// The default is 1, or 0.25 with Pixels.
	EigenvalueExponent float64 `json:"temper,omitempty"`
	// WholeSets trains on whole sets, of up to 128 frames. By default, training uses subsets of random size.
	WholeSets bool `json:"whole_sets,omitempty"`
	// Anchors is Q, the number of anchors. The default is 2, for any number of classes.
	Anchors int `json:"anchors"`
	// Start is the anchor initialization. The default is [FromData].
	Start Start `json:"start,omitempty"`
	// Tether adds a cut-locus penalty for an anchor whose principal angles to a set all exceed 60°. The log is
	// discontinuous at 90°, and in low dimensions the gradient of the loss moves anchors toward it.
	// The default is no penalty.
	Tether bool `json:"tether,omitempty"`
	// Hidden has the widths of the hidden dense layers after the log layer, each with batch norm, ReLU and dropout.
	// The default is none.
	Hidden []int `json:"hidden,omitempty"`
	// PlainLayers disables dropout and batch norm after the log layer. By default, both are enabled.
	PlainLayers bool `json:"plain_layers,omitempty"`
	// NoFrameLayer applies the PCA directly to the normalized frames. By default, they first pass through
	// the frame layer: a dense layer and ReLU that are trained to classify single frames.
	NoFrameLayer bool `json:"no_frame_layer,omitempty"`
	// FrameWidth is the number of outputs of the frame layer. The default is 256.
	FrameWidth int `json:"frame_width"`
	// Ensemble trains a second model without a frame layer on [Centred] frames, and uses the geometric mean of
	// both models' scores. It suits pixels, where the frame layer discards the geometry of a set. The second model's
	// defaults for Dim and Anchors are 8 and 4. The default is a single model.
	Ensemble bool `json:"companion,omitempty"`
	// Convolutions, if not nil, replaces the frame layer.
	Convolutions *Convolutions `json:"convolutions,omitempty"`
	// Epochs is the maximum number of epochs. Early stopping may select fewer. The default is 30.
	Epochs int `json:"epochs"`
	// AllEpochs disables the validation run, and with it early stopping and the held-out estimate.
	AllEpochs bool `json:"all_epochs,omitempty"`
	// BatchSize is the number of subsets per step. The default is 32, or 128 for more than 128 classes.
	BatchSize int `json:"batch_size"`
	// LearningRate is Adam's learning rate for the layers that are trained with the log layer.
	// The default is 0.001, or 0.003 for more than 128 classes.
	LearningRate float64 `json:"learning_rate"`
	// AnchorRate is the learning rate of the anchors' Riemannian SGD.
	// The default is 0.1, or 0.01 for more than 128 classes.
	AnchorRate float64 `json:"anchor_rate"`
	// Seed determines all random numbers. The default is 0.
	Seed uint64 `json:"seed"`
	// Threads limits the goroutines. The default is the number of cores. The model does not depend on it.
	Threads int `json:"-"`
	// Progress, if not nil, is called at the start and after each epoch of the validation run or the final run.
	// done counts the finished epochs, and total is their maximum.
	Progress func(done, total int) `json:"-"`
	// StartStage, if not nil, is called when a stage of training starts. Its result is called when that stage ends.
	StartStage func(name string) (end func()) `json:"-"`
	// OnValidationScores, if not nil, is called after training with the validation run's scores and the true class
	// of each held-out set, and of random subsets of those sets.
	OnValidationScores func(scores []float64, class int) `json:"-"`
	// ReusedValidation, if not nil, is the report of an earlier training on nearly the same sets.
	// Its epoch count and validation results replace the validation run.
	ReusedValidation *Report `json:"-"`
}

// Validate returns an error for a value that is invalid for any training data.
func (s Settings) Validate() error {
	if err := s.validateCounts(); err != nil {
		return err
	}
	if err := s.validateCoefficients(); err != nil {
		return err
	}
	if err := s.validateEnums(); err != nil {
		return err
	}
	if s.Convolutions != nil {
		return s.Convolutions.validateBlocks()
	}
	return nil
}

func (s Settings) validateCounts() error {
	switch {
	case s.Dim < 0:
		return fmt.Errorf("invalid Settings.Dim %d: expected a non-negative value", s.Dim)
	case s.Anchors < 0:
		return fmt.Errorf("invalid Settings.Anchors %d: expected a non-negative value", s.Anchors)
	case s.Anchors > 1 && s.Start == Karcher:
		return fmt.Errorf("invalid Settings.Anchors %d: expected 1, because there is one Karcher mean", s.Anchors)
	case s.FrameWidth < 0 || s.FrameWidth > maxFrameWidth:
		return fmt.Errorf("invalid Settings.FrameWidth %d: expected a value in [0, %d]", s.FrameWidth, maxFrameWidth)
	case s.Epochs < 0 || s.Epochs > maxEpochs:
		return fmt.Errorf("invalid Settings.Epochs %d: expected a value in [0, %d]", s.Epochs, maxEpochs)
	case s.BatchSize < 0 || s.BatchSize > maxBatchSize:
		return fmt.Errorf("invalid Settings.BatchSize %d: expected a value in [0, %d]", s.BatchSize, maxBatchSize)
	case len(s.Hidden) > 0 && slices.Min(s.Hidden) < 1:
		return fmt.Errorf("invalid Settings.Hidden %v: expected widths of at least 1", s.Hidden)
	case s.BatchSize == 1 && len(s.Hidden) > 0 && !s.PlainLayers:
		return fmt.Errorf("invalid Settings.BatchSize 1: expected at least 2 for the batch norm of Settings.Hidden %v",
			s.Hidden)
	}
	return nil
}

// validateCoefficients checks the floating-point fields. The conditions are negated so that they reject NaN.
func (s Settings) validateCoefficients() error {
	switch {
	case !(s.Cutoff >= 0 && s.Cutoff < 1):
		return fmt.Errorf("invalid Settings.Cutoff %g: expected a value in [0, 1)", s.Cutoff)
	case !(s.EigenvalueExponent >= 0 && s.EigenvalueExponent <= 1):
		return fmt.Errorf("invalid Settings.EigenvalueExponent %g: expected a value in [0, 1]", s.EigenvalueExponent)
	case !(s.LearningRate >= 0 && s.LearningRate <= maxLearningRate):
		return fmt.Errorf("invalid Settings.LearningRate %g: expected a value in [0, %d]",
			s.LearningRate, maxLearningRate)
	case !(s.AnchorRate >= 0 && s.AnchorRate <= maxLearningRate):
		return fmt.Errorf("invalid Settings.AnchorRate %g: expected a value in [0, %d]", s.AnchorRate, maxLearningRate)
	}
	return nil
}

func (s Settings) validateEnums() error {
	if !slices.Contains([]Start{"", FromData, Random, Karcher}, s.Start) {
		return fmt.Errorf("invalid Settings.Start %q: expected data or random", s.Start)
	}
	if !slices.Contains([]Normalization{"", L2, L1, None, Centred}, s.Normalize) {
		return fmt.Errorf("invalid Settings.Normalize %q: expected l2, l1, centred or none", s.Normalize)
	}
	return nil
}

// resolveDefaults validates s for frames of inputDim features in classCount classes, and fills in the defaults.
// With an error, it returns the settings as far as they were resolved.
func (s Settings) resolveDefaults(inputDim, classCount int) (Settings, error) {
	if err := s.Validate(); err != nil {
		return s, err
	}
	if s.StartStage == nil {
		s.StartStage = startNoOpStage
	}
	s.FrameWidth = cmp.Or(s.FrameWidth, 256)
	if s.Convolutions != nil {
		s.Convolutions = s.Convolutions.resolveDefaults()
		s.NoFrameLayer = true
	}
	featureDim, err := s.computeFeatureDim(inputDim)
	if err != nil {
		return s, err
	}
	s.setSubspaceDefaults(featureDim)
	s.setOptimizerDefaults(classCount)
	return s, s.validateLayerSizes(featureDim, classCount)
}

func startNoOpStage(string) (end func()) { return func() {} }

// computeFeatureDim returns d, the feature dimension at the PCA, for frames of inputDim features.
func (s Settings) computeFeatureDim(inputDim int) (int, error) {
	switch {
	case s.Convolutions != nil:
		return s.Convolutions.computeFeatureDim(inputDim)
	case s.NoFrameLayer:
		return inputDim, nil
	default:
		return s.FrameWidth, nil
	}
}

func (s *Settings) setSubspaceDefaults(featureDim int) {
	if s.Pixels {
		s.Dim = cmp.Or(s.Dim, limitSubspaceDim(5, featureDim))
		s.Cutoff = cmp.Or(s.Cutoff, 0.001)
		s.EigenvalueExponent = cmp.Or(s.EigenvalueExponent, 0.25)
	} else {
		s.Dim = cmp.Or(s.Dim, limitSubspaceDim(3, featureDim))
		s.Cutoff = cmp.Or(s.Cutoff, 0.01)
		s.EigenvalueExponent = cmp.Or(s.EigenvalueExponent, 1)
	}
	if s.Start == Karcher {
		s.Anchors = 1
	} else {
		s.Anchors = cmp.Or(s.Anchors, 2)
	}
}

// limitSubspaceDim returns subspaceDim limited to featureDim/2, and at least 1.
func limitSubspaceDim(subspaceDim, featureDim int) int { return max(1, min(subspaceDim, featureDim/2)) }

func (s *Settings) setOptimizerDefaults(classCount int) {
	s.Epochs = cmp.Or(s.Epochs, 30)
	if classCount > maxFullSoftmaxClassCount {
		// A sampled softmax updates each class's weights in only some steps. Those weights need larger updates,
		// and anchors that move slowly between them.
		s.BatchSize = cmp.Or(s.BatchSize, 128)
		s.LearningRate = cmp.Or(s.LearningRate, 3e-3)
		s.AnchorRate = cmp.Or(s.AnchorRate, 0.01)
	} else {
		s.BatchSize = cmp.Or(s.BatchSize, 32)
		s.LearningRate = cmp.Or(s.LearningRate, 1e-3)
		s.AnchorRate = cmp.Or(s.AnchorRate, 0.1)
	}
}

// validateLayerSizes checks resolved settings against the feature dimension and the memory limit.
func (s Settings) validateLayerSizes(featureDim, classCount int) error {
	if s.Dim >= featureDim {
		return fmt.Errorf("invalid Settings.Dim %d: expected less than the feature dimension %d", s.Dim, featureDim)
	}
	// The sizes are float64 to avoid integer overflow.
	inputDim := float64(s.Anchors) * float64(featureDim) * float64(s.Dim)
	for _, outputDim := range slices.Concat(s.Hidden, []int{classCount}) {
		// The limit applies both to the weights and to a batch of inputs.
		if valueCount := inputDim * float64(max(outputDim, s.BatchSize)); valueCount > maxDenseWeightCount {
			return fmt.Errorf("a dense layer of %.0f inputs and %d outputs is too large: it needs %.0f values, "+
				"expected at most %d; reduce Settings.Anchors, Settings.Dim or Settings.Hidden",
				inputDim, outputDim, valueCount, maxDenseWeightCount)
		}
		inputDim = float64(outputDim)
	}
	return nil
}
