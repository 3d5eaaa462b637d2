// Package track associates detections: over time by [Tracker], and within a set by [GroupByPerson] and
// [SelectCommonSubject]. It knows no detector and no trained model.
package track

import (
	"image"
	"slices"

	"github.com/setspan/setspan/internal/geometry"
)

// DefaultMinIoU is the default of [Settings.MinIoU].
const DefaultMinIoU = 0.25

// Clock is a tracker's unit of time: a frame count, or a [time.Duration].
type Clock interface{ ~int | ~int64 }

// Settings control a [Tracker].
type Settings[Time Clock] struct {
	// MinIoU is the overlap with a track's last box that a box must exceed to continue it. A lower value follows
	// faster motion, and confuses more neighbors. The default is [DefaultMinIoU].
	MinIoU float64
	// MaxAge is the longest time from a track's last box to the next. A higher value bridges more missed
	// detections, and joins more people who follow each other at one position.
	MaxAge Time
}

// State is the stage of a track's life.
type State int

const (
	// Active tracks received a box in the last update.
	Active State = iota
	// Lost tracks did not, and can still be continued.
	Lost
	// Finished tracks exceeded [Settings.MaxAge], and the tracker no longer holds them.
	Finished
)

// Track is a sequence of boxes of one object.
type Track[Time Clock, Data any] struct {
	// ID counts from 0 in order of creation.
	ID    int
	State State
	// Box is the last box and LastSeen its time. A caller whose observations span an interval sets both to
	// the interval's end.
	Box      image.Rectangle
	LastSeen Time
	// Data belongs to the caller. It is the zero value in a new track.
	Data Data
}

// Gate reports whether the box at boxIndex may continue a track that it overlaps.
type Gate[Time Clock, Data any] func(candidate *Track[Time, Data], boxIndex int) bool

// Tracker assigns boxes to tracks so that the total IoU is greatest. It is not safe for concurrent use.
type Tracker[Time Clock, Data any] struct {
	settings Settings[Time]
	// tracks holds those that are not finished, newest first: the newest wins a tie.
	tracks []*Track[Time, Data]
	nextID int
}

// NewTracker returns a tracker with no tracks.
func NewTracker[Time Clock, Data any](settings Settings[Time]) *Tracker[Time, Data] {
	if settings.MinIoU == 0 {
		settings.MinIoU = DefaultMinIoU
	}
	return &Tracker[Time, Data]{settings: settings}
}

// Update returns the track of each box observed at now, which must not decrease between calls. A box that
// continues no track starts one. gate may be nil.
func (t *Tracker[Time, Data]) Update(now Time, boxes []image.Rectangle, gate Gate[Time, Data]) []*Track[Time, Data] {
	t.ExpireTracks(now)
	candidates := t.tracks
	assignment := solveAssignment(t.computeAffinities(boxes, gate))
	for _, candidate := range candidates {
		candidate.State = Lost
	}

	assigned := make([]*Track[Time, Data], len(boxes))
	for i, box := range boxes {
		if assignment[i] == unassigned {
			assigned[i] = t.createTrack()
		} else {
			assigned[i] = candidates[assignment[i]]
		}
		assigned[i].State = Active
		assigned[i].Box = box
		assigned[i].LastSeen = now
	}
	return assigned
}

// ExpireTracks finishes and returns the tracks that no box from now on can continue.
func (t *Tracker[Time, Data]) ExpireTracks(now Time) []*Track[Time, Data] {
	var expired []*Track[Time, Data]
	for _, candidate := range t.tracks {
		if now-candidate.LastSeen > t.settings.MaxAge {
			candidate.State = Finished
			expired = append(expired, candidate)
		}
	}
	t.tracks = slices.DeleteFunc(t.tracks, func(candidate *Track[Time, Data]) bool {
		return candidate.State == Finished
	})
	return expired
}

func (t *Tracker[Time, Data]) createTrack() *Track[Time, Data] {
	created := &Track[Time, Data]{ID: t.nextID}
	t.nextID++
	t.tracks = slices.Concat([]*Track[Time, Data]{created}, t.tracks)
	return created
}

// computeAffinities returns the IoU of each box with each track, or 0 for a pair that is not allowed.
func (t *Tracker[Time, Data]) computeAffinities(boxes []image.Rectangle, gate Gate[Time, Data]) [][]float64 {
	affinities := make([][]float64, len(boxes))
	for i, box := range boxes {
		affinities[i] = make([]float64, len(t.tracks))
		for j, candidate := range t.tracks {
			iou := geometry.ComputeIoU(candidate.Box, box)
			if iou > t.settings.MinIoU && (gate == nil || gate(candidate, i)) {
				affinities[i][j] = iou
			}
		}
	}
	return affinities
}
