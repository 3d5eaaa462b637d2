package pipeline

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/media/mediakind"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/head"
	"github.com/setspan/setspan/pipeline/internal/modelfile"
	"github.com/setspan/setspan/pipeline/internal/openset"
)

// AdaptOptions control [Pipeline.Adapt]. The zero value works.
type AdaptOptions struct {
	FeatureOptions
	adapt.Settings
	// Labelled, if set, is the path of labeled data of the target domain.
	Labelled string
}

// domainData lists the inputs of an adaptation. labeledTarget may have no sets.
type domainData struct {
	source        *dataset.Data
	target        *dataset.Data
	labeledTarget *dataset.Data
}

// Adapt fits a model for the target domain. The source is labeled data, as for [Pipeline.Train], or a model file.
// The target is anything that [Pipeline.Predict] takes, and any labels that it has are ignored. Every image, video
// frame and row is one sample.
func (p *Pipeline) Adapt(ctx context.Context, source, target string, options AdaptOptions) (*Model, error) {
	if err := options.Validate(); err != nil {
		return nil, newOptionError("%w", err)
	}
	if err := options.validate(); err != nil {
		return nil, err
	}
	info, domains, err := p.listDomains(ctx, source, target, options)
	if err != nil {
		return nil, err
	}
	info.Format = modelfile.FormatVersion
	info.Head = head.AdaptedName
	model := &Model{info: info}
	samples, err := p.extractDomains(ctx, model, domains, options.Crops)
	if err != nil {
		return nil, err
	}
	request := head.AdaptRequest{Gallery: samples, Settings: options.Settings}
	if err := p.fitAdaptedHead(ctx, model, request); err != nil {
		return nil, fmt.Errorf("cannot adapt %s to %s: %w", source, target, err)
	}
	return model, nil
}

// listDomains returns the inputs, one set per image, and an [Info] that describes their features.
func (p *Pipeline) listDomains(
	ctx context.Context, source, target string, options AdaptOptions,
) (Info, domainData, error) {
	domains := domainData{labeledTarget: &dataset.Data{}}
	sourceData, sourceModel, err := readSource(source)
	if err != nil {
		return Info{}, domains, err
	}
	domains.source = sourceData
	runtime.GC() // A large feature file leaves its undecoded bytes behind.
	domains.target, err = dataset.ReadInput(target)
	if err != nil {
		return Info{}, domains, err
	}
	runtime.GC()
	if options.Labelled != "" {
		domains.labeledTarget, err = dataset.ReadLabeled(options.Labelled)
		if err != nil {
			return Info{}, domains, err
		}
	}

	var info Info
	if sourceModel != nil {
		info = Info{Extraction: sourceModel.info.Extraction, Columns: sourceModel.info.Columns}
		err = options.checkStored(source, info.Extraction)
	} else {
		info, err = p.resolveFeatureSpec(ctx, domains.source, options.FeatureOptions)
	}
	if err != nil {
		return Info{}, domains, err
	}
	if info.Extraction != nil {
		info.Extraction = new(options.applyTo(*info.Extraction))
	}
	return info, domains, p.prepareDomains(domains, info)
}

func (p *Pipeline) prepareDomains(domains domainData, info Info) error {
	for _, data := range []*dataset.Data{domains.source, domains.target, domains.labeledTarget} {
		if data != domains.source && data.Sets != nil {
			if err := checkCompatibility(data, info.Extraction, "source"); err != nil {
				return err
			}
		}
		p.reportWarnings(data.Warnings...)
		data.ReorderColumns(info.Columns)
		if data.Features == nil {
			data.SplitByItem()
		}
	}
	return nil
}

// readSource reads labeled data, or a model and its samples.
func readSource(path string) (*dataset.Data, *Model, error) {
	stat, err := os.Stat(path)
	if err != nil || stat.IsDir() || dataset.IsTable(path) || mediakind.DetectKind(path) != mediakind.Other {
		data, err := dataset.ReadLabeled(path)
		return data, nil, err
	}
	model, err := Load(path)
	if err != nil {
		return nil, nil, err
	}
	data, err := model.contents.Samples.ReadData(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: its samples cannot be read: %w", path, err)
	}
	return data, model, nil
}

// extractDomains returns the features of domains, and records their classes, settings and hashes in a new model.
func (p *Pipeline) extractDomains(
	ctx context.Context, model *Model, domains domainData, cropDirectory string,
) (*gallery.Gallery, error) {
	labeled := &dataset.Data{
		Path:     domains.source.Path,
		Sets:     slices.Concat(domains.source.Sets, domains.labeledTarget.Sets),
		Features: domains.source.Features,
	}
	classes, err := listTrainingClasses(labeled)
	if err != nil {
		return nil, err
	}
	model.info.Classes = classes

	samples := &gallery.Gallery{Classes: classes, IsAdapted: true}
	var labeledSources []embeddedSet
	for _, domain := range []struct {
		data    *dataset.Data
		classes []Class
		sets    *[]gallery.Set
	}{
		{domains.source, classes, &samples.Sets},
		{domains.target, nil, &samples.Target},
		{domains.labeledTarget, classes, &samples.LabeledTarget},
	} {
		data, err := p.extractTrainingSets(ctx, domain.data.Sets, domain.classes, model.info.Extraction, cropDirectory)
		if err != nil {
			return nil, err
		}
		*domain.sets = data.sets
		model.info.Extraction = data.settings
		model.info.Skipped += data.skippedCount
		if domain.classes != nil {
			gallery.CountSets(classes, data.sets)
			labeledSources = append(labeledSources, data.sources...)
		}
	}

	if err := checkClassesHaveSets(labeled, classes, model.info.Extraction); err != nil {
		return nil, err
	}
	if len(samples.Target) == 0 {
		return nil, fmt.Errorf("%s: nothing usable is left of the target", domains.target.Path)
	}
	model.contents.TrainingHashes = p.addTrainingHashes(nil, labeledSources)
	return samples, nil
}

// fitAdaptedHead gives a new model its head, its samples, and an open-set rule for the target.
func (p *Pipeline) fitAdaptedHead(ctx context.Context, model *Model, request head.AdaptRequest) error {
	request.Threads = p.options.Threads
	start := time.Now()
	result, err := head.FitAdapted(ctx, request)
	if err != nil {
		return err
	}
	p.options.Observer.Detail(fmt.Sprintf("adapted in %.2f s", time.Since(start).Seconds()))

	samples := request.Gallery
	model.info.FramesSinceValidation = 0
	model.info.Adaptation = &Adaptation{
		Report:     result.Report,
		TargetRows: result.TargetRowCount,
		SourceSets: len(samples.Sets),
	}
	if err := model.setHead(result.Head, slices.Concat(samples.Sets, samples.LabeledTarget)); err != nil {
		return err
	}
	model.contents.TargetSamples, err = modelfile.EncodeSamples(result.PseudoLabeled, model.info.Classes)
	if err != nil {
		return err
	}
	return p.fitOpenSetRule(ctx, model, result.OpenSetSamples, openset.RuleSettings{PseudoLabeled: true})
}
