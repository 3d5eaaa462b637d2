package head

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// minTargetRowsPerClass is the number of target rows below which a class's open-set sample includes the source's.
const minTargetRowsPerClass = 4

// AdaptRequest is what an adapted head is fitted to, and how.
type AdaptRequest struct {
	// Gallery has the source and the target. The classes of its Target are ignored.
	Gallery  *gallery.Gallery
	Settings adapt.Settings
	// Previous, if set, is an adapted head whose settings replace Settings.
	Previous Head
	Threads  int
}

// AdaptResult is an adapted head.
type AdaptResult struct {
	Head           Head
	Report         adapt.Report
	TargetRowCount int
	// PseudoLabeled is a sample of the target, with one set for each class that the head predicts in it.
	PseudoLabeled []gallery.Set
	// OpenSetSamples has one set per class, from the target where possible.
	OpenSetSamples []gallery.Set
}

// FitAdapted fits a head for the target domain.
func FitAdapted(ctx context.Context, request AdaptRequest) (AdaptResult, error) {
	domains := request.Gallery
	settings := request.Settings
	if previous, ok := request.Previous.(*adapt.Model); ok {
		settings = previous.Report().Settings
	}
	settings.Threads = request.Threads

	var target nn.Rows
	for _, set := range domains.Target {
		target = append(target, set.Frames...)
	}
	slices.SortFunc(target, slices.Compare) // The result must not depend on how the files were arranged.
	model, err := adapt.Fit(ctx, flattenSets(domains.Sets), target, flattenSets(domains.LabeledTarget), settings)
	if err != nil {
		return AdaptResult{}, err
	}
	pseudoLabeled, err := pseudoLabelSample(model, target)
	if err != nil {
		return AdaptResult{}, err
	}
	targetSets := slices.Concat(pseudoLabeled, domains.LabeledTarget)
	return AdaptResult{
		Head:           model,
		Report:         model.Report(),
		TargetRowCount: len(target),
		PseudoLabeled:  pseudoLabeled,
		OpenSetSamples: mergeByClass(targetSets, domains.Sets, model.Classes()),
	}, nil
}

func flattenSets(sets []gallery.Set) adapt.LabeledRows {
	var rows nn.Rows
	var classes []int
	for _, set := range sets {
		rows = append(rows, set.Frames...)
		classes = append(classes, slices.Repeat([]int{set.Class}, len(set.Frames))...)
	}
	if rows == nil {
		return adapt.LabeledRows{}
	}
	return adapt.LabeledRows{Rows: rows, Classes: classes}
}

func pseudoLabelSample(model *adapt.Model, target nn.Rows) ([]gallery.Set, error) {
	sampleCount := min(len(target), gallery.MaxSamplesPerClass*model.Classes())
	var sample nn.Rows
	for _, i := range rand.New(rand.NewPCG(0, 0)).Perm(len(target))[:sampleCount] {
		sample = append(sample, target[i])
	}
	scores, err := model.ScoreRows(sample)
	if err != nil {
		return nil, err
	}

	sets := make([]gallery.Set, model.Classes())
	for i, rowScores := range scores {
		class := floats.MaxIdx(rowScores)
		sets[class].Class = class
		sets[class].Frames = append(sets[class].Frames, sample[i])
	}
	return slices.DeleteFunc(sets, func(set gallery.Set) bool { return set.Frames == nil }), nil
}

// mergeByClass returns one set per class: its target rows, preceded by its source rows if those are too few.
func mergeByClass(target, source []gallery.Set, classCount int) []gallery.Set {
	targetRows := poolRowsByClass(target, classCount)
	sourceRows := poolRowsByClass(source, classCount)
	sets := make([]gallery.Set, classCount)
	for class, rows := range targetRows {
		if len(rows) < minTargetRowsPerClass {
			rows = slices.Concat(sourceRows[class], rows)
		}
		sets[class] = gallery.Set{Frames: rows, Class: class}
	}
	return sets
}

func poolRowsByClass(sets []gallery.Set, classCount int) [][][]float32 {
	rows := make([][][]float32, classCount)
	for _, set := range sets {
		rows[set.Class] = append(rows[set.Class], set.Frames...)
	}
	return rows
}
