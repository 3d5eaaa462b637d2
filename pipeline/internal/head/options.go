package head

import (
	"errors"
	"slices"

	"github.com/setspan/setspan/logmodel"
)

// Option names a hyperparameter as users of the pipeline package set it.
type Option string

// The options that only some heads use.
const (
	OptionDim          Option = "TrainOptions.Dim"
	OptionCutoff       Option = "TrainOptions.Cutoff"
	OptionNormalize    Option = "TrainOptions.Normalize"
	OptionFrameWidth   Option = "TrainOptions.FrameWidth"
	OptionAnchors      Option = "TrainOptions.Anchors"
	OptionStart        Option = "TrainOptions.Start"
	OptionAnchorRate   Option = "TrainOptions.AnchorRate"
	OptionTether       Option = "TrainOptions.Tether"
	OptionHidden       Option = "TrainOptions.Hidden"
	OptionPlainPCA     Option = "TrainOptions.PlainPCA"
	OptionWholeSets    Option = "TrainOptions.WholeSets"
	OptionPlainLayers  Option = "TrainOptions.PlainLayers"
	OptionEpochs       Option = "TrainOptions.Epochs"
	OptionAllEpochs    Option = "TrainOptions.AllEpochs"
	OptionBatchSize    Option = "TrainOptions.BatchSize"
	OptionLearningRate Option = "TrainOptions.LearningRate"
	OptionFilters      Option = "TrainOptions.Filters"
	OptionPooling      Option = "TrainOptions.Pooling"
)

// NoFrameLayer is the [Options.FrameWidth] that leaves the frame layer out.
const NoFrameLayer = -1

// Options are the hyperparameters that users can set. A zero field means the head's default. The fields are as in
// [logmodel.Settings] and [logmodel.Convolutions].
type Options struct {
	Dim          int
	Cutoff       float64
	Normalize    logmodel.Normalization
	FrameWidth   int
	Anchors      int
	Start        logmodel.Start
	AnchorRate   float64
	Tether       bool
	Hidden       []int
	PlainPCA     bool
	WholeSets    bool
	PlainLayers  bool
	Epochs       int
	AllEpochs    bool
	BatchSize    int
	LearningRate float64
	Filters      []int
	Pooling      []int
	// SkipFrameLayer is like [NoFrameLayer], but is also accepted by heads that have no frame layer.
	SkipFrameLayer bool
}

// optionField ties an [Option] to its field of one [Options].
type optionField struct {
	option Option
	isSet  bool
	clear  func()
}

func bindScalar[T comparable](option Option, field *T) optionField {
	var zero T
	return optionField{option: option, isSet: *field != zero, clear: func() { *field = zero }}
}

func bindSlice(option Option, field *[]int) optionField {
	return optionField{option: option, isSet: *field != nil, clear: func() { *field = nil }}
}

func (o *Options) listFields() []optionField {
	return []optionField{
		bindScalar(OptionDim, &o.Dim),
		bindScalar(OptionCutoff, &o.Cutoff),
		bindScalar(OptionNormalize, &o.Normalize),
		bindScalar(OptionFrameWidth, &o.FrameWidth),
		bindScalar(OptionAnchors, &o.Anchors),
		bindScalar(OptionStart, &o.Start),
		bindScalar(OptionAnchorRate, &o.AnchorRate),
		bindScalar(OptionTether, &o.Tether),
		bindSlice(OptionHidden, &o.Hidden),
		bindScalar(OptionPlainPCA, &o.PlainPCA),
		bindScalar(OptionWholeSets, &o.WholeSets),
		bindScalar(OptionPlainLayers, &o.PlainLayers),
		bindScalar(OptionEpochs, &o.Epochs),
		bindScalar(OptionAllEpochs, &o.AllEpochs),
		bindScalar(OptionBatchSize, &o.BatchSize),
		bindScalar(OptionLearningRate, &o.LearningRate),
		bindSlice(OptionFilters, &o.Filters),
		bindSlice(OptionPooling, &o.Pooling),
	}
}

// FilterOptions returns options without those that the head does not use, and lists the ones that were set.
func (s Spec) FilterOptions(options Options) (filtered Options, dropped []Option) {
	for _, field := range options.listFields() {
		if field.isSet && !slices.Contains(s.Options, field.option) {
			field.clear()
			dropped = append(dropped, field.option)
		}
	}
	return options, dropped
}

// ValidateOptions reports values that no data could make right.
func (s Spec) ValidateOptions(options Options) error {
	if options.Start == logmodel.Karcher {
		return errors.New("TrainOptions.Start cannot be karcher: set TrainOptions.Head to karcher instead")
	}
	settings := options.buildLogSettings()
	if s.NeedsPixels {
		settings.Convolutions = &logmodel.Convolutions{Filters: options.Filters, Pooling: options.Pooling}
	}
	return settings.Validate()
}

func (o Options) buildLogSettings() logmodel.Settings {
	settings := logmodel.Settings{
		Dim:          o.Dim,
		Cutoff:       o.Cutoff,
		Normalize:    o.Normalize,
		FrameWidth:   o.FrameWidth,
		NoFrameLayer: o.SkipFrameLayer,
		Anchors:      o.Anchors,
		Start:        o.Start,
		AnchorRate:   o.AnchorRate,
		Tether:       o.Tether,
		Hidden:       o.Hidden,
		PlainPCA:     o.PlainPCA,
		WholeSets:    o.WholeSets,
		PlainLayers:  o.PlainLayers,
		Epochs:       o.Epochs,
		AllEpochs:    o.AllEpochs,
		BatchSize:    o.BatchSize,
		LearningRate: o.LearningRate,
	}
	if o.FrameWidth == NoFrameLayer {
		settings.NoFrameLayer = true
		settings.FrameWidth = 0
	}
	return settings
}
