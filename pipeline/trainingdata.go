package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// trainingData holds the usable sets of some data.
type trainingData struct {
	// settings are those that the sets were extracted with. They are nil for features of unknown origin.
	settings *Extraction
	sets     []gallery.Set
	// listed holds all sets, usable or not, before extraction.
	listed []dataset.Set
	// sources[i] is sets[i] as it was read.
	sources      []embeddedSet
	skippedCount int
}

// extractTrainingSets warns of the sets that it must skip. classes is nil for unlabeled data, whose sets get class 0.
func (p *Pipeline) extractTrainingSets(
	ctx context.Context, sets []dataset.Set, classes []Class, settings *Extraction, cropDirectory string,
) (*trainingData, error) {
	settings, err := p.prepareExtraction(ctx, settings, sets)
	if err != nil {
		return nil, err
	}
	data := &trainingData{settings: settings, listed: sets}
	classIndexes := gallery.MapClassIndexes(classes)
	for set, err := range p.embedSets(ctx, settings, sets, cropDirectory) {
		if err != nil {
			return nil, err
		}
		if set.Err == nil && classes != nil && isAllZero(set.Features) {
			set.Err = fmt.Errorf("%s: %w", set.name, logmodel.ErrBlank)
		}
		for _, problem := range append(set.Skipped, set.Err) {
			if problem != nil {
				data.skippedCount++
				p.reportWarnings(fmt.Errorf("skipped %w", problem))
			}
		}
		if set.Err == nil {
			data.addSet(gallery.Set{Frames: set.Features, Class: classIndexes[set.label], Group: set.group}, set)
		}
	}
	return data, nil
}

func (d *trainingData) addSet(set gallery.Set, source embeddedSet) {
	d.sets = append(d.sets, set)
	d.sources = append(d.sources, source)
}

func isAllZero(rows [][]float32) bool {
	for _, row := range rows {
		if slices.ContainsFunc(row, func(value float32) bool { return value != 0 }) {
			return false
		}
	}
	return true
}

// listTrainingClasses returns the classes of data, with counts of 0.
func listTrainingClasses(data *dataset.Data) ([]Class, error) {
	classes := gallery.ListClasses(data.Sets)
	if len(classes) < 2 {
		err := fmt.Errorf("%s: it has only one class, %q, and training needs at least two", data.Path, classes[0].Label)
		return nil, hint.Add(err, "give each class its own label; in a directory, %s", dataset.LayoutHint)
	}
	return classes, nil
}

// checkClassesHaveSets lists all the classes of data whose count of sets is 0.
func checkClassesHaveSets(data *dataset.Data, classes []Class, settings *Extraction) error {
	var emptyLabels []string
	for _, class := range classes {
		if class.Sets == 0 {
			emptyLabels = append(emptyLabels, fmt.Sprintf("%q", class.Label))
		}
	}
	if len(emptyLabels) == 0 {
		return nil
	}
	err := fmt.Errorf("%s: nothing usable is left of these classes: %s", data.Path, strings.Join(emptyLabels, ", "))
	if data.Features == nil && settings.Detect == DetectFace {
		return hint.Add(err, "give them readable files that show a face from the front, "+
			"or set Sampling.Detect to none for whole images")
	}
	return err
}

// addTrainingHashes returns a copy of hashes that includes sets, and warns of a file that has two labels.
func (p *Pipeline) addTrainingHashes(hashes gallery.TrainingHashes, sets []embeddedSet) gallery.TrainingHashes {
	hashed := make([]gallery.HashedSet, len(sets))
	for i, set := range sets {
		hashed[i] = set.asHashedSet()
	}
	merged, conflicts := hashes.AddSets(hashed)
	for _, conflict := range conflicts {
		p.reportWarnings(fmt.Errorf("%s, labelled %q, is the same file as %s, labelled %q",
			conflict.Path, conflict.Label, cmp.Or(conflict.OtherPath, "one in the model"), conflict.OtherLabel))
	}
	return merged
}

// augmentFrames adds count augmented frames for each of pools, spread evenly over it. Rows of a feature file have
// no pixels, and get none.
func (p *Pipeline) augmentFrames(
	ctx context.Context, data *trainingData, pools [][]gallery.FrameIndex, count int,
) error {
	if count == 0 {
		return nil
	}
	defer p.reportStageTimes()
	framesBySet := make([][]Frame, len(data.sets))
	for _, pool := range pools {
		for i := range count {
			index := pool[sampling.GetUniformIndex(len(pool), count, i)]
			sourceFrames := data.sources[index.Set].Frames
			if len(sourceFrames) == 0 {
				continue
			}
			frame := sourceFrames[index.Frame]
			frame.Augmentation = i + 1
			framesBySet[index.Set] = append(framesBySet[index.Set], frame)
			data.sets[index.Set].Origins = append(data.sets[index.Set].Origins, index.Frame)
		}
	}

	featuresBySet, err := p.extractFrames(ctx, *data.settings, "augmenting faces", framesBySet)
	for i, rows := range featuresBySet {
		data.sets[i].Augmented = rows
	}
	return err
}

// extractFrames returns the features of each list of exact frames, or nil for an empty list.
func (p *Pipeline) extractFrames(
	ctx context.Context, settings Extraction, stage string, frameLists [][]Frame,
) ([][][]float32, error) {
	var requests []Set
	var listIndexes []int
	for i, frames := range frameLists {
		if len(frames) > 0 {
			name := "frames of " + frames[0].Source
			requests = append(requests, Set{Name: name, Files: listSources(frames), Frames: frames})
			listIndexes = append(listIndexes, i)
		}
	}
	featureLists := make([][][]float32, len(frameLists))
	if len(requests) == 0 {
		return featureLists, nil
	}

	doneCount := 0
	for result, err := range p.options.Extractor.Extract(ctx, settings, requests) {
		if err != nil {
			return nil, err
		}
		if result.Err != nil {
			return nil, result.Err
		}
		featureLists[listIndexes[doneCount]] = result.Features
		doneCount++
		p.options.Observer.Progress(stage, doneCount, len(requests))
	}
	return featureLists, nil
}
