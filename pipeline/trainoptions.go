package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline/internal/head"
)

const (
	// DefaultHead is the head of the zero [TrainOptions].
	DefaultHead = head.DefaultName
	// NoFrameLayer is the [TrainOptions.FrameWidth] that leaves the frame layer out.
	NoFrameLayer = head.NoFrameLayer
	// DefaultVariants is the number of augmented face crops that each class also trains on.
	DefaultVariants = 16
	// NoVariants is the [TrainOptions.Variants] that turns augmentation off.
	NoVariants = -1

	maxVariants       = 1024
	maxFinetuneEpochs = 1_000_000
)

// TrainOptions control [Pipeline.Train]. The zero value works. A head refuses options that it does not use.
type TrainOptions struct {
	FeatureOptions
	// Head is one of [ListHeads]. The default is [DefaultHead].
	Head string
	// Variants is the number of augmented face crops per class, or [NoVariants]. The default is [DefaultVariants].
	Variants int
	// Seed fixes every random choice: the same data and seed give the same model.
	Seed uint64

	// Finetune defaults to [FinetuneHead].
	Finetune Finetune
	// FinetuneEpochs is the number of passes that train the backbone. The default is 4.
	FinetuneEpochs int
	// FinetuneRate is the maximum step, as a fraction of a filter's norm. The default is 0.002.
	FinetuneRate float64

	// Normalize scales each frame's features. The default is [logmodel.L2].
	Normalize logmodel.Normalization
	// FrameWidth is the number of units of the frame layer, or [NoFrameLayer]. The default is 256.
	FrameWidth int
	// Dim is the maximum dimension of a set's subspace. The default is 3, 5 on pixels, and 10 for msm and gda.
	Dim int
	// Cutoff drops directions with less than this fraction of the first eigenvalue. The default is 0.01, 0.001 on
	// pixels, and 0 for msm and gda.
	Cutoff float64
	// PlainPCA weights all directions equally, as the paper does.
	PlainPCA bool
	// WholeSets trains on the sets as they are, not on random subsets.
	WholeSets bool
	// Anchors is the number of anchors. The default is 2.
	Anchors int
	// Start initializes the anchors. The default is [logmodel.FromData].
	Start logmodel.Start
	// Tether adds a penalty that keeps the anchors from the cut locus.
	Tether bool
	// Hidden lists the widths of dense layers after the log. The default is none.
	Hidden []int
	// PlainLayers leaves out dropout and batch norm after the log.
	PlainLayers bool
	// Filters is the number of filters in each block of conv-log. The default is 8, 2, 2.
	Filters []int
	// Pooling is the side of each block's max pooling. The default is 2, 1, 1.
	Pooling []int

	// Epochs is the maximum; early stopping may choose fewer. The default is 30.
	Epochs int
	// AllEpochs trains for all of them, with no validation run and so no held-out estimate.
	AllEpochs bool
	// BatchSize is the number of subsets per step. The default is 32, or 128 for more than 128 classes.
	BatchSize int
	// LearningRate is Adam's. The default is 0.001, or 0.003 for more than 128 classes.
	LearningRate float64
	// AnchorRate is that of the anchors' Riemannian SGD. The default is 0.1, or 0.01 for more than 128 classes.
	AnchorRate float64
}

// ListHeads returns the names of the heads that can be trained.
func ListHeads() []string {
	var names []string
	for _, spec := range head.ListTrainableSpecs() {
		names = append(names, spec.Name)
	}
	return names
}

func lookupTrainableHead(name string) (head.Spec, error) {
	spec, _ := head.LookupSpec(name)
	if spec.Trainer == nil {
		return spec, newOptionError("unknown head %q: choose %s", name, strings.Join(ListHeads(), ", "))
	}
	return spec, nil
}

func (o TrainOptions) getHeadOptions() head.Options {
	return head.Options{
		Dim:            o.Dim,
		Cutoff:         o.Cutoff,
		Normalize:      o.Normalize,
		FrameWidth:     o.FrameWidth,
		Anchors:        o.Anchors,
		Start:          o.Start,
		AnchorRate:     o.AnchorRate,
		Tether:         o.Tether,
		Hidden:         o.Hidden,
		PlainPCA:       o.PlainPCA,
		WholeSets:      o.WholeSets,
		PlainLayers:    o.PlainLayers,
		Epochs:         o.Epochs,
		AllEpochs:      o.AllEpochs,
		BatchSize:      o.BatchSize,
		LearningRate:   o.LearningRate,
		Filters:        o.Filters,
		Pooling:        o.Pooling,
		SkipFrameLayer: o.Finetune == FinetuneNone,
	}
}

// validateForHead ignores the options that the head does not use.
func (o TrainOptions) validateForHead(spec head.Spec) error {
	if spec.NeedsPixels && o.Backbone != PixelsBackbone {
		return newOptionError("the head %s learns from pixels, not from %s", spec.Name, o.Backbone)
	}
	if o.Variants < NoVariants || o.Variants > maxVariants {
		return newOptionError("TrainOptions.Variants is %d: expected at most %d", o.Variants, maxVariants)
	}
	headOptions, _ := spec.FilterOptions(o.getHeadOptions())
	if err := spec.ValidateOptions(headOptions); err != nil {
		return newOptionError("%w", err)
	}
	if err := o.validate(); err != nil {
		return err
	}
	return o.validateFinetuning()
}

func (o TrainOptions) validateFinetuning() error {
	row, isRegistered := o.lookupBackbone()
	changesBackbone := o.Finetune.ChangesBackbone()
	switch {
	case !changesBackbone && !slices.Contains([]Finetune{"", FinetuneHead, FinetuneNone}, o.Finetune):
		return newOptionError("unknown TrainOptions.Finetune %q: choose none, head, last-stage or all", o.Finetune)
	case changesBackbone && (!isRegistered || !row.IsTunable()):
		return newOptionError("the convolutions of %s cannot be fine-tuned", o.Backbone)
	case !changesBackbone && (o.FinetuneEpochs != 0 || o.FinetuneRate != 0):
		return newOptionError("TrainOptions.FinetuneEpochs and TrainOptions.FinetuneRate apply only if " +
			"TrainOptions.Finetune is last-stage or all")
	case o.FinetuneEpochs < 0 || o.FinetuneEpochs > maxFinetuneEpochs:
		return newOptionError("TrainOptions.FinetuneEpochs is %d: expected 1 to %d",
			o.FinetuneEpochs, maxFinetuneEpochs)
	case !(o.FinetuneRate >= 0 && o.FinetuneRate <= 1):
		return newOptionError("TrainOptions.FinetuneRate is %v: expected a value in [0, 1]", o.FinetuneRate)
	}
	return nil
}

// countAugmentedPerClass is 0 for whole images, whose color or handedness may be what separates the classes, and for
// pixels, which are not invariant to a shift.
func (o TrainOptions) countAugmentedPerClass(settings *Extraction) int {
	if settings == nil || settings.Detect != DetectFace || settings.Backbone == PixelsBackbone {
		return 0
	}
	return max(0, cmp.Or(o.Variants, DefaultVariants))
}
