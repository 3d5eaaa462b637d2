package pipeline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/pipeline/internal/cropfile"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// embeddedSet is a set with its features, or with the reason why it has none.
type embeddedSet struct {
	Extracted
	name  string
	label string
	group string
}

func (s embeddedSet) asHashedSet() gallery.HashedSet {
	return gallery.HashedSet{Label: s.label, Paths: listSources(s.Frames), Rows: s.Features}
}

// listSources returns the files of frames, which are grouped by file.
func listSources(frames []Frame) []string {
	paths := make([]string, len(frames))
	for i, frame := range frames {
		paths[i] = frame.Source
	}
	return slices.Compact(paths)
}

func isMediaSet(set dataset.Set) bool { return set.Err == nil && set.Rows == nil }

func listMediaSets(sets []dataset.Set) []Set {
	var media []Set
	for _, set := range sets {
		if isMediaSet(set) {
			media = append(media, Set{Name: set.Name, Files: set.Files})
		}
	}
	return media
}

// embedSets yields each set in order. Media go through the extractor, with settings from
// [Pipeline.prepareExtraction], and rows of feature files pass as they are. An error ends the sequence.
func (p *Pipeline) embedSets(
	ctx context.Context, settings *Extraction, sets []dataset.Set, cropDirectory string,
) iter.Seq2[embeddedSet, error] {
	return func(yield func(embeddedSet, error) bool) {
		reader := setReader{settings: settings, cropDirectory: cropDirectory}
		if media := listMediaSets(sets); len(media) > 0 {
			next, stop := iter.Pull2(p.options.Extractor.Extract(ctx, *settings, media))
			defer stop()
			reader.nextResult = next
			p.options.Observer.Progress("reading sets", 0, len(sets))
		}

		start := time.Now()
		frameCount := 0
		for i, set := range sets {
			embedded, err := reader.readSet(ctx, set)
			if !yield(embedded, err) || err != nil {
				return
			}
			frameCount += len(embedded.Features)
			p.options.Observer.Progress("reading sets", i+1, len(sets))
		}
		seconds := time.Since(start).Seconds()
		p.options.Observer.Detail(fmt.Sprintf("%d frames of %d sets in %.2f s", frameCount, len(sets), seconds))
		p.reportStageTimes()
	}
}

type setReader struct {
	settings      *Extraction
	cropDirectory string
	// nextResult returns the extractor's result for the next set of media.
	nextResult func() (Extracted, error, bool)
}

func (r setReader) readSet(ctx context.Context, set dataset.Set) (embeddedSet, error) {
	embedded := embeddedSet{name: set.Name, label: set.Label, group: set.Group}
	if err := ctx.Err(); err != nil {
		return embedded, err
	}
	if !isMediaSet(set) {
		embedded.Extracted = Extracted{Features: set.Rows, Err: set.Err}
		return embedded, nil
	}

	result, err, ok := r.nextResult()
	if !ok {
		return embedded, errors.New("the extractor ended before the last set")
	}
	embedded.Extracted = result
	if err != nil || r.cropDirectory == "" || len(result.Frames) == 0 {
		return embedded, err
	}
	if err := r.saveCrops(ctx, embedded); err != nil {
		return embedded, fmt.Errorf("cannot save crops: %w", err)
	}
	return embedded, nil
}

func (r setReader) saveCrops(ctx context.Context, set embeddedSet) error {
	writer, err := cropfile.NewWriter(r.cropDirectory, set.label, set.name)
	if err != nil {
		return err
	}
	remaining := set.Frames
	for crop, err := range r.settings.Crops(ctx, set.Frames) {
		if err != nil {
			return err
		}
		if err := writer.WriteCrop(crop, remaining[0].Source, remaining[0].Index); err != nil {
			return err
		}
		remaining = remaining[1:]
	}
	return nil
}
