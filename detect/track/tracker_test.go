package track_test

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/detect/track"
	"github.com/setspan/setspan/internal/geometry"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
)

type frameTrack = track.Track[int, struct{}]

func newTracker(maxAge int) *track.Tracker[int, struct{}] {
	return track.NewTracker[int, struct{}](track.Settings[int]{MaxAge: maxAge})
}

func requireIDs(t *testing.T, tracks []*frameTrack, expected ...int) {
	t.Helper()
	var actual []int
	for _, assigned := range tracks {
		actual = append(actual, assigned.ID)
	}
	if !slices.Equal(actual, expected) {
		t.Fatalf("track IDs %v, expected %v", actual, expected)
	}
}

func TestTrackPassesThroughEachState(t *testing.T) {
	tracker := newTracker(2)
	boxes := []image.Rectangle{newSquare(0, 0, 100)}
	first := tracker.Update(0, boxes, nil)[0]
	states := []track.State{first.State}
	tracker.Update(1, nil, nil)
	states = append(states, first.State)
	requireIDs(t, tracker.Update(2, boxes, nil), 0)
	states = append(states, first.State)
	requireIDs(t, tracker.ExpireTracks(4))
	requireIDs(t, tracker.Update(5, boxes, nil), 1)
	states = append(states, first.State)

	expected := []track.State{track.Active, track.Lost, track.Active, track.Finished}
	if !slices.Equal(states, expected) {
		t.Errorf("states %v, expected %v", states, expected)
	}
}

func TestGateRedirectsAssignment(t *testing.T) {
	tracker := newTracker(1)
	boxes := []image.Rectangle{newSquare(0, 0, 100), newSquare(20, 0, 100)}
	tracker.Update(0, boxes, nil)
	isOtherTrack := func(candidate *frameTrack, boxIndex int) bool { return candidate.ID != boxIndex }
	requireIDs(t, tracker.Update(1, boxes, isOtherTrack), 1, 0)
	requireIDs(t, tracker.Update(2, boxes, func(*frameTrack, int) bool { return false }), 2, 3)
}

// findMaxTotalIoU tries every assignment.
func findMaxTotalIoU(previous, current []image.Rectangle) float64 {
	if len(current) == 0 {
		return 0
	}
	best := findMaxTotalIoU(previous, current[1:])
	for i, box := range previous {
		if iou := geometry.ComputeIoU(box, current[0]); iou > track.DefaultMinIoU {
			others := slices.Delete(slices.Clone(previous), i, i+1)
			best = max(best, iou+findMaxTotalIoU(others, current[1:]))
		}
	}
	return best
}

func TestAssignmentMatchesExhaustiveSearch(t *testing.T) {
	rng := rand.New(rand.NewPCG(0, 0))
	generateBoxes := func() []image.Rectangle {
		boxes := make([]image.Rectangle, rng.IntN(7))
		for i := range boxes {
			boxes[i] = newSquare(rng.IntN(120), rng.IntN(60), 80+rng.IntN(40))
		}
		return boxes
	}
	for range 500 {
		previous, current := generateBoxes(), generateBoxes()
		tracker := newTracker(1)
		tracker.Update(0, previous, nil)
		actual := 0.0
		for i, assigned := range tracker.Update(1, current, nil) {
			if assigned.ID < len(previous) {
				actual += geometry.ComputeIoU(previous[assigned.ID], current[i])
			}
		}
		if expected := findMaxTotalIoU(previous, current); math.Abs(actual-expected) > 1e-9 {
			t.Fatalf("from %v to %v: total IoU %v, expected %v", previous, current, actual, expected)
		}
	}
}

func TestSegmenterSplitsAtCutAndAtMissedFrame(t *testing.T) {
	const noPerson = -1
	face := newSquare(100, 60, 110)
	segmenter := track.NewSegmenter()
	var actual []int
	for _, person := range []int{0, 0, 1, 1, noPerson, 1} {
		var poses []portrait.Pose
		var detections []detect.Detection
		if person != noPerson {
			poses = []portrait.Pose{{Person: portrait.NewPerson(person), Face: face}}
			detections = []detect.Detection{{Box: face}}
		}
		frame, err := gocv.ImageToMatRGB(portrait.DrawScene(image.Pt(320, 240), 0, poses...))
		testenv.RequireNoError(t, err)
		actual = append(actual, segmenter.AssignTrackIDs(detect.BGR(frame), detections)...)
		frame.Close()
	}
	if expected := []int{0, 0, 1, 1, 2}; !slices.Equal(actual, expected) {
		t.Errorf("track IDs %v, expected %v", actual, expected)
	}
}
