package head

import (
	"slices"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/subspace/classic"
)

const (
	// DefaultName is the head that is trained unless another is named.
	DefaultName = "log"
	// AdaptedName is the head that [FitAdapted] makes.
	AdaptedName = "adapted"
)

// Spec is a row of the registry.
type Spec struct {
	// Name is stored in models.
	Name string
	// Trainer is nil if IsAdapted is set.
	Trainer Trainer
	// Options lists the options that the head uses. Setting any other is an error.
	Options []Option
	// NeedsPixels is set for a head that learns from the pixels backbone only.
	NeedsPixels bool
	// IsAdapted is set for the head that has a target domain.
	IsAdapted bool
	// newEmpty returns a head to unmarshal into.
	newEmpty func() Head
}

var (
	subspaceOptions    = []Option{OptionDim, OptionCutoff}
	anchorOptions      = []Option{OptionAnchors, OptionStart, OptionAnchorRate, OptionTether}
	frameLayerOptions  = []Option{OptionNormalize, OptionFrameWidth}
	convolutionOptions = []Option{OptionNormalize, OptionFilters, OptionPooling}
	networkOptions     = []Option{
		OptionHidden, OptionPlainPCA, OptionWholeSets, OptionPlainLayers,
		OptionEpochs, OptionAllEpochs, OptionBatchSize, OptionLearningRate,
	}
)

// registry is sorted by name.
var registry = []Spec{
	{
		Name:      AdaptedName,
		IsAdapted: true,
		newEmpty:  func() Head { return &adapt.Model{} },
	},
	{
		Name:        "conv-log",
		Trainer:     logTrainer{hasConvolutions: true},
		Options:     slices.Concat(subspaceOptions, anchorOptions, networkOptions, convolutionOptions),
		NeedsPixels: true,
		newEmpty:    func() Head { return &logmodel.Model{} },
	},
	{
		Name:     "gda",
		Trainer:  classicTrainer{fit: classic.Discriminant},
		Options:  subspaceOptions,
		newEmpty: func() Head { return &classic.Model{} },
	},
	{
		Name:     "karcher",
		Trainer:  logTrainer{hasKarcherAnchor: true},
		Options:  slices.Concat(subspaceOptions, networkOptions, frameLayerOptions),
		newEmpty: func() Head { return &logmodel.Model{} },
	},
	{
		Name:     DefaultName,
		Trainer:  logTrainer{},
		Options:  slices.Concat(subspaceOptions, anchorOptions, networkOptions, frameLayerOptions),
		newEmpty: func() Head { return &logmodel.Model{} },
	},
	{
		Name:     "msm",
		Trainer:  classicTrainer{fit: classic.MutualSubspace},
		Options:  subspaceOptions,
		newEmpty: func() Head { return &classic.Model{} },
	},
	{
		Name:     "vote",
		Trainer:  voteTrainer{},
		Options:  frameLayerOptions,
		newEmpty: func() Head { return &logmodel.Vote{} },
	},
}

// LookupSpec finds a head by its name.
func LookupSpec(name string) (Spec, bool) {
	i := slices.IndexFunc(registry, func(spec Spec) bool { return spec.Name == name })
	if i < 0 {
		return Spec{}, false
	}
	return registry[i], true
}

// ListTrainableSpecs returns the heads that have a [Trainer], sorted by name.
func ListTrainableSpecs() []Spec {
	return slices.DeleteFunc(slices.Clone(registry), func(spec Spec) bool { return spec.Trainer == nil })
}

// DecodeHead reads what [Head.MarshalBinary] wrote for a head of this kind.
func (s Spec) DecodeHead(content []byte) (Head, error) {
	decoded := s.newEmpty()
	if err := decoded.UnmarshalBinary(content); err != nil {
		return nil, err
	}
	return decoded, nil
}
