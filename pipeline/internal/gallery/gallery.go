// Package gallery holds the enrolled identities of a model and their samples.
package gallery

import (
	"slices"

	"github.com/setspan/setspan/internal/dataset"
)

// MaxSamplesPerClass bounds the frames, and separately the augmented frames, that a model keeps of each class.
const MaxSamplesPerClass = 64

// Class is a label and the amount of data that it was trained on.
type Class struct {
	Label  string `json:"label"`
	Sets   int    `json:"sets"`
	Frames int    `json:"frames"`
	// Enrolled is set if the class was added after training.
	Enrolled bool `json:"enrolled,omitempty"`
}

// Set is a labeled set of feature vectors.
type Set struct {
	// Frames has one feature vector per frame, and at least one.
	Frames [][]float32
	// Augmented holds the feature vectors of augmented frames. It may be empty.
	Augmented [][]float32
	// Origins[i] is the index in Frames from which Augmented[i] was made.
	Origins []int
	// Class is an index into the classes.
	Class int
	// Group names sets that must stay on one side of a hold-out split. It may be empty.
	Group string
}

// FrameIndex locates a frame in a slice of sets.
type FrameIndex struct {
	Set   int
	Frame int
}

// Gallery is what a head is fitted to. Its classes are in natural order of their labels.
type Gallery struct {
	Classes []Class
	// Sets are the labeled sets. If the model is adapted, they are those of the source domain.
	Sets []Set
	// IsAdapted is set if there is a target domain.
	IsAdapted bool
	// Target holds the target domain's unlabeled rows, under pseudo-labels if they come from a model.
	Target []Set
	// LabeledTarget holds the target domain's sets with true labels.
	LabeledTarget []Set
}

// ListClasses returns a class, with counts of 0, for each distinct label of sets.
func ListClasses(sets []dataset.Set) []Class {
	var classes []Class
	isListed := map[string]bool{}
	for _, set := range sets {
		if !isListed[set.Label] {
			isListed[set.Label] = true
			classes = append(classes, Class{Label: set.Label})
		}
	}
	sortClasses(classes)
	return classes
}

func sortClasses(classes []Class) {
	slices.SortFunc(classes, func(a, b Class) int { return dataset.CompareNatural(a.Label, b.Label) })
}

// MapClassIndexes returns the index of each label.
func MapClassIndexes(classes []Class) map[string]int {
	indexes := make(map[string]int, len(classes))
	for i, class := range classes {
		indexes[class.Label] = i
	}
	return indexes
}

// NewLabelResolver returns a function that spells a label as classes do, if one differs only in case or width.
func NewLabelResolver(classes []Class) func(label string) string {
	indexes := MapClassIndexes(classes)
	spellings := dataset.Spellings{}
	for _, class := range classes {
		_ = spellings.AddLabel(class.Label) // Directories may differ in case alone; exact matches come first.
	}
	return func(label string) string {
		if _, isExact := indexes[label]; isExact {
			return label
		}
		return spellings.FindSpelling(label)
	}
}

// CountSets adds sets, and their frames, to the counts of their classes.
func CountSets(classes []Class, sets []Set) {
	for _, set := range sets {
		classes[set.Class].Sets++
		classes[set.Class].Frames += len(set.Frames)
	}
}

// ListFramesByClass returns the frames of each class, up to the highest class in sets.
func ListFramesByClass(sets []Set) [][]FrameIndex {
	var byClass [][]FrameIndex
	for i, set := range sets {
		for len(byClass) <= set.Class {
			byClass = append(byClass, nil)
		}
		for frame := range set.Frames {
			byClass[set.Class] = append(byClass[set.Class], FrameIndex{Set: i, Frame: frame})
		}
	}
	return byClass
}

// EnrollSets adds sets under label, which may be new. In an adapted gallery they belong to the target domain.
func (g *Gallery) EnrollSets(label string, sets []Set) {
	if _, exists := MapClassIndexes(g.Classes)[label]; !exists {
		g.replaceClasses(append(slices.Clone(g.Classes), Class{Label: label, Enrolled: true}))
	}
	class := MapClassIndexes(g.Classes)[label]
	sets = slices.Clone(sets)
	for i := range sets {
		sets[i].Class = class
	}
	CountSets(g.Classes, sets)

	if g.IsAdapted {
		g.LabeledTarget = append(g.LabeledTarget, sets...)
		return
	}
	g.Sets = append(g.Sets, sets...)
	slices.SortStableFunc(g.Sets, func(a, b Set) int { return a.Class - b.Class })
}

// RemoveClass drops the class with that label, and its sets.
func (g *Gallery) RemoveClass(label string) {
	g.replaceClasses(slices.DeleteFunc(slices.Clone(g.Classes), func(class Class) bool { return class.Label == label }))
}

// replaceClasses renumbers the sets for classes, and drops those whose class is gone.
func (g *Gallery) replaceClasses(classes []Class) {
	sortClasses(classes)
	indexes := MapClassIndexes(classes)
	renumberSets := func(sets []Set) []Set {
		var kept []Set
		for _, set := range sets {
			if index, exists := indexes[g.Classes[set.Class].Label]; exists {
				set.Class = index
				kept = append(kept, set)
			}
		}
		return kept
	}
	g.Sets = renumberSets(g.Sets)
	g.Target = renumberSets(g.Target)
	g.LabeledTarget = renumberSets(g.LabeledTarget)
	g.Classes = classes
}

// CountAugmentedPerClass returns the number of augmented frames that training made for each class, or 0. It is the
// minimum over the classes that have any, since enrolling gives some of them more.
func (g *Gallery) CountAugmentedPerClass() int {
	counts := make([]int, len(g.Classes))
	for _, set := range g.Sets {
		counts[set.Class] += len(set.Augmented)
	}
	counts = slices.DeleteFunc(counts, func(count int) bool { return count == 0 })
	if len(counts) == 0 {
		return 0
	}
	return slices.Min(counts)
}
