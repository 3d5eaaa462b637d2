package report

import (
	"cmp"
	"context"
	"html/template"
	"slices"

	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/pipeline"
)

// mistake is a misclassified set, as the page shows it.
type mistake struct {
	pipeline.Mistake
	// SplitCount is the number of splits in which the set got this prediction.
	SplitCount int
	Thumbnails []template.URL
}

// selectMistakes merges equal mistakes of different splits, and returns the first maxCount in descending order of
// SplitCount and then of score.
func selectMistakes(occurrences []pipeline.Mistake, maxCount int) []mistake {
	type mistakeKey struct {
		input  string
		labels labelPair
	}
	var mistakes []mistake
	indexesByKey := map[mistakeKey]int{}
	for _, occurrence := range occurrences {
		key := mistakeKey{occurrence.Prediction.Input, labelPair{occurrence.Label, occurrence.Prediction.Label}}
		index, ok := indexesByKey[key]
		if !ok {
			index = len(mistakes)
			indexesByKey[key] = index
			mistakes = append(mistakes, mistake{Mistake: occurrence})
		}
		mistakes[index].SplitCount++
	}
	slices.SortStableFunc(mistakes, func(a, b mistake) int {
		return cmp.Or(cmp.Compare(b.SplitCount, a.SplitCount), cmp.Compare(b.Prediction.Score, a.Prediction.Score))
	})
	return mistakes[:min(len(mistakes), maxCount)]
}

// addThumbnails sets the Thumbnails of each mistake, from the pixels of a feature file or from the media.
func addThumbnails(ctx context.Context, settings pipeline.Extraction, mistakes []mistake) {
	parallel.ForEach(len(mistakes), 0, func(i int) {
		mistakes[i].Thumbnails = slices.Concat(
			createPixelThumbnails(settings, mistakes[i].Pixels),
			CreateThumbnails(ctx, settings, mistakes[i].Frames),
		)
	})
}
