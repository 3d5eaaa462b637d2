// Package pipeline holds Setspan's use cases. It chains decoding, face detection, the backbone and a head, and
// trains, applies, evaluates and stores models.
//
// A [Pipeline] owns the native resources and does the work. A [Model] is plain data.
//
// Importing the package switches gonum to OpenBLAS for the whole process.
package pipeline

import (
	"errors"
	"fmt"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/openblas"
	"github.com/setspan/setspan/internal/timing"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline/extract"
)

func init() { openblas.Use() }

// ErrOption marks an option that is invalid whatever the data.
var ErrOption = errors.New("invalid option")

func newOptionError(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrOption, fmt.Errorf(format, args...))
}

// Hint returns advice on what to do about an error from this module, or "".
func Hint(err error) string { return hint.Get(err) }

// Options say where and how a [Pipeline] works. None of them changes a result, beyond the rounding of another
// device or precision. The zero value works.
type Options struct {
	// Device runs the network. The default is [features.Auto].
	Device features.Device
	// Precision is the network's arithmetic. The default is [features.AutoPrecision].
	Precision features.Precision
	// Threads is the number of cores that all stages share. The default is all of them.
	Threads int
	// NoCache neither reads nor writes the feature cache.
	NoCache bool
	// Weights finds and downloads the registered networks.
	Weights models.Store
	// Extractor replaces the local one, which then only calibrates INT8.
	Extractor Extractor
	// Observer receives progress and warnings.
	Observer Observer
}

// Validate reports options that are invalid on any machine.
func (o Options) Validate() error {
	if err := o.Device.Validate(); err != nil {
		return newOptionError("%w", err)
	}
	if err := o.Precision.Validate(); err != nil {
		return newOptionError("%w", err)
	}
	if o.Threads < 0 {
		return newOptionError("Options.Threads is %d: expected 0 or more", o.Threads)
	}
	if o.Precision == features.INT8 && o.Device.IsCUDA() {
		return newOptionError("int8 runs only on the CPU, and Options.Device is %s", o.Device)
	}
	return nil
}

// Observer receives reports from a [Pipeline]. Each function is optional, and may be called from any goroutine.
type Observer struct {
	// Progress reports that done of total steps of a stage are finished.
	Progress func(stage string, done, total int)
	// Warning reports an input that was skipped, or a result that needs care.
	Warning func(error)
	// Notice reports what users should always see, such as the device that was chosen. The default is Detail.
	Notice func(message string)
	// Detail reports choices and timings.
	Detail func(message string)
}

func (o *Observer) setDefaults() {
	if o.Progress == nil {
		o.Progress = func(string, int, int) {}
	}
	if o.Warning == nil {
		o.Warning = func(error) {}
	}
	if o.Detail == nil {
		o.Detail = func(string) {}
	}
	if o.Notice == nil {
		o.Notice = o.Detail
	}
}

// Pipeline trains and applies models. It keeps the networks that it used last, and is safe for concurrent use.
type Pipeline struct {
	options Options
	stages  *timing.StageTimer
	local   *extract.Local
}

// New returns a pipeline. It loads nothing until that is needed.
func New(options Options) *Pipeline {
	options.Observer.setDefaults()
	stages := &timing.StageTimer{}
	local := extract.NewLocal(extract.LocalOptions{
		Device:     options.Device,
		Threads:    options.Threads,
		NoCache:    options.NoCache,
		Weights:    options.Weights,
		Warning:    options.Observer.Warning,
		Notice:     options.Observer.Notice,
		Detail:     options.Observer.Detail,
		StartStage: stages.StartStage,
	})
	if options.Extractor == nil {
		options.Extractor = local
	}
	return &Pipeline{options: options, stages: stages, local: local}
}

// Extractor returns the extractor in use, for callers who need features frame by frame.
func (p *Pipeline) Extractor() Extractor { return p.options.Extractor }

// ReadCounters returns totals of the work that this pipeline has done in this process.
func (p *Pipeline) ReadCounters() extract.Counters { return p.local.ReadCounters() }

// Close frees the networks and detectors, and trims the cache. All calls must have returned.
func (p *Pipeline) Close() error { return p.local.Close() }

// reportWarnings passes the errors that are not nil to the observer.
func (p *Pipeline) reportWarnings(errs ...error) {
	for _, err := range errs {
		if err != nil {
			p.options.Observer.Warning(err)
		}
	}
}

// reportStageTimes reports the time by stage since its last call.
func (p *Pipeline) reportStageTimes() {
	if summary := p.stages.DrainSummary(); summary != "" {
		p.options.Observer.Detail("seconds by stage, summed over threads: " + summary)
	}
}

func (p *Pipeline) newProgressReporter(stage string) func(done, total int) {
	return func(done, total int) { p.options.Observer.Progress(stage, done, total) }
}
