package gallery

import (
	"fmt"
	"slices"
	"testing"
)

// newSet returns a set of two frames. Its Group identifies it in [assertSets].
func newSet(name string, class int) Set {
	return Set{Frames: [][]float32{{1}, {2}}, Class: class, Group: name}
}

// newGallery has the sets "a" and "b" in class 0, "p2", and the set "c" in class 1, "p10".
func newGallery() *Gallery {
	return &Gallery{
		Classes: []Class{{Label: "p2", Sets: 2, Frames: 4}, {Label: "p10", Sets: 1, Frames: 2}},
		Sets:    []Set{newSet("a", 0), newSet("b", 0), newSet("c", 1)},
	}
}

func newAdaptedGallery() *Gallery {
	gallery := newGallery()
	gallery.IsAdapted = true
	gallery.Target = []Set{newSet("d", 0), newSet("e", 1)}
	gallery.LabeledTarget = []Set{newSet("f", 1), newSet("g", 0)}
	return gallery
}

func assertClasses(t *testing.T, actual []Class, expected ...Class) {
	t.Helper()
	if !slices.Equal(actual, expected) {
		t.Errorf("classes = %+v, expected %+v", actual, expected)
	}
}

// assertSets compares sets with expected, which has "<name>:<class>" for each.
func assertSets(t *testing.T, field string, sets []Set, expected ...string) {
	t.Helper()
	var actual []string
	for _, set := range sets {
		actual = append(actual, fmt.Sprintf("%s:%d", set.Group, set.Class))
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("%s = %q, expected %q", field, actual, expected)
	}
}

func TestEnrollSetsInsertsNewClassInNaturalOrder(t *testing.T) {
	gallery := newGallery()
	gallery.EnrollSets("p3", []Set{newSet("x", 0), newSet("y", 0)})
	assertClasses(t, gallery.Classes,
		Class{Label: "p2", Sets: 2, Frames: 4},
		Class{Label: "p3", Sets: 2, Frames: 4, Enrolled: true},
		Class{Label: "p10", Sets: 1, Frames: 2},
	)
	assertSets(t, "Sets", gallery.Sets, "a:0", "b:0", "x:1", "y:1", "c:2")
}

func TestEnrollSetsAppendsToExistingClass(t *testing.T) {
	gallery := newGallery()
	added := []Set{newSet("x", 1)}
	gallery.EnrollSets("p2", added)
	assertClasses(t, gallery.Classes, Class{Label: "p2", Sets: 3, Frames: 6}, Class{Label: "p10", Sets: 1, Frames: 2})
	assertSets(t, "Sets", gallery.Sets, "a:0", "b:0", "x:0", "c:1")
	assertSets(t, "the argument", added, "x:1")
}

func TestEnrollSetsAddsToTargetOfAdaptedGallery(t *testing.T) {
	gallery := newAdaptedGallery()
	gallery.EnrollSets("p1", []Set{newSet("x", 1)})
	assertSets(t, "Sets", gallery.Sets, "a:1", "b:1", "c:2")
	assertSets(t, "Target", gallery.Target, "d:1", "e:2")
	assertSets(t, "LabeledTarget", gallery.LabeledTarget, "f:2", "g:1", "x:0")
}

func TestRemoveClassDropsItsSetsAndRenumbersTheRest(t *testing.T) {
	gallery := newAdaptedGallery()
	gallery.RemoveClass("p2")
	assertClasses(t, gallery.Classes, Class{Label: "p10", Sets: 1, Frames: 2})
	assertSets(t, "Sets", gallery.Sets, "c:0")
	assertSets(t, "Target", gallery.Target, "e:0")
	assertSets(t, "LabeledTarget", gallery.LabeledTarget, "f:0")
}

func TestRemoveClassUndoesEnrollSets(t *testing.T) {
	gallery := newGallery()
	gallery.EnrollSets("p1", []Set{newSet("x", 0)})
	gallery.RemoveClass("p1")
	gallery.RemoveClass("absent")
	assertClasses(t, gallery.Classes, newGallery().Classes...)
	assertSets(t, "Sets", gallery.Sets, "a:0", "b:0", "c:1")
}
