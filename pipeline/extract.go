package pipeline

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/setspan/setspan/internal/atomicfile"
	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/pipeline/internal/modelfile"
)

// ExtractOptions control [Pipeline.Extract]. The zero value works.
type ExtractOptions struct {
	FeatureOptions
	// Like, if set, supplies the backbone, and the defaults for sampling.
	Like *Model
	// Each makes every image a set, so that none is left out.
	Each bool
}

// ExtractSummary describes what [Pipeline.Extract] wrote.
type ExtractSummary struct {
	Extraction Extraction
	// Detection is nil unless [DetectAuto] made the choice.
	Detection *DetectionChoice
	Sets      int
	Frames    int
	// Width is the number of features of a frame.
	Width int
	// Failed counts the sets and files that could not be read. Sets with no face are not among them.
	Failed int
}

// Extract writes the features of labeled or unlabeled media to an .npz file, with their sources and settings. It
// warns of sets that it cannot use, and continues.
func (p *Pipeline) Extract(ctx context.Context, path, output string, options ExtractOptions) (ExtractSummary, error) {
	if err := options.validate(); err != nil {
		return ExtractSummary{}, err
	}
	if options.Like != nil && options.hasBackboneOptions() {
		return ExtractSummary{}, newOptionError("ExtractOptions.Like already sets the backbone")
	}
	if err := atomicfile.CheckWritable(output); err != nil {
		return ExtractSummary{}, err
	}
	data, info, err := p.listMedia(ctx, path, options)
	if err != nil {
		return ExtractSummary{}, err
	}
	settings, err := p.prepareExtraction(ctx, info.Extraction, data.Sets)
	if err != nil {
		return ExtractSummary{}, err
	}

	file := featureFile{summary: ExtractSummary{Extraction: *settings, Detection: info.Detection}}
	for set, err := range p.embedSets(ctx, settings, data.Sets, options.Crops) {
		if err != nil {
			return file.summary, err
		}
		p.reportWarnings(set.Skipped...)
		p.reportWarnings(set.Err)
		file.addSet(set)
	}
	if file.summary.Frames == 0 {
		return file.summary, fmt.Errorf("%s: no set gave any features", path)
	}
	return file.summary, file.writeFile(output)
}

// listMedia returns the sets at path, and an [Info] that describes the features to extract.
func (p *Pipeline) listMedia(ctx context.Context, path string, options ExtractOptions) (*dataset.Data, Info, error) {
	data, err := dataset.ReadAny(path)
	if err != nil {
		return nil, Info{}, err
	}
	if data.Features != nil {
		return nil, Info{}, fmt.Errorf("%s: it holds features already", path)
	}
	p.reportWarnings(data.Warnings...)

	var info Info
	if options.Like != nil {
		info.Extraction = options.Like.Extraction(options.Sampling)
		err = options.Like.prepareData(data)
	} else {
		info, err = p.resolveFeatureSpec(ctx, data, options.FeatureOptions)
	}
	if options.Each {
		data.SplitByItem()
	}
	return data, info, err
}

// featureFile accumulates the arrays of a feature file.
type featureFile struct {
	summary ExtractSummary
	table   modelfile.FeatureTable
	sources []string
	indexes []int64
	seconds []float64
	boxes   [][]int64
}

func (f *featureFile) addSet(set embeddedSet) {
	f.summary.Failed += len(set.Skipped)
	if getStatus(set.Err) == StatusError {
		f.summary.Failed++
	}
	if set.Err != nil {
		return
	}
	for i, frame := range set.Frames {
		box := frame.Box
		f.table.AddRow(set.Features[i], f.summary.Sets, set.label, set.group)
		f.sources = append(f.sources, frame.Source)
		f.indexes = append(f.indexes, int64(frame.Index))
		f.seconds = append(f.seconds, frame.Time.Seconds())
		f.boxes = append(f.boxes, []int64{int64(box.Min.X), int64(box.Min.Y), int64(box.Dx()), int64(box.Dy())})
		f.summary.Width = len(set.Features[i])
	}
	f.summary.Sets++
	f.summary.Frames += len(set.Frames)
}

func (f *featureFile) writeFile(path string) error {
	settings := f.summary.Extraction
	if settings.Embedded { // Published weights can be downloaded again.
		settings.Embedded = false
		settings.Network = nil
	}
	encodedSettings, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return modelfile.WriteArchive(path, settings.ListAttachments(), func(writer *npz.Writer) {
		f.table.WriteArrays(writer)
		writer.WriteStrings("sources", f.sources)
		npz.WriteVector(writer, "indexes", f.indexes)
		npz.WriteVector(writer, "seconds", f.seconds)
		npz.WriteMatrix(writer, "boxes", f.boxes)
		writer.WriteStrings(dataset.SettingsArray, []string{string(encodedSettings)})
		if settings.Backbone == PixelsBackbone {
			npz.WriteVector(writer, dataset.ShapeArray, []int64{int64(settings.Height), int64(settings.Width)})
		}
	})
}
