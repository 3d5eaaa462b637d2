package track

import (
	"cmp"
	"image"
	"math"
	"slices"

	"github.com/setspan/setspan/internal/sampling"
)

const (
	// maxMissedFrames is the number of consecutive frames with faces that an IoU track may miss.
	maxMissedFrames = 3
	// A step between two faces of a track is a change of person if its distance exceeds both minSplitDistance
	// and splitFactor times the track's typical step.
	minSplitDistance = 0.05
	splitFactor      = 4
	// typicalStepQuantile is below the median, since half the steps of a sparsely sampled dialogue are cuts.
	typicalStepQuantile = 0.3
	// maxComparedFaces bounds the faces that represent a tracklet when two are compared.
	maxComparedFaces = 8
)

// tracklet is a list of faces of one person.
type tracklet struct {
	faces []int
	// typicalStep is the usual distance between successive faces, or 0 if the IoU track had a single face.
	typicalStep float64
}

func (t tracklet) getSplitDistance() float64 { return max(minSplitDistance, splitFactor*t.typicalStep) }

// GroupByPerson returns the indexes of each person's faces in a sampled video, ordered by descending sum of face
// widths: the first person is the one who appears longest and largest.
//
// IoU tracks are split where the features change abruptly. Tracklets that are similar and never share a frame are
// then merged.
func GroupByPerson(faces []Face) [][]int {
	set := newFaceSet(faces)
	var tracklets []tracklet
	for _, iouTrack := range set.buildIoUTracks() {
		tracklets = append(tracklets, set.splitTrack(iouTrack)...)
	}
	compareProminence := func(a, b tracklet) int { return set.sumFaceWidths(b.faces) - set.sumFaceWidths(a.faces) }
	slices.SortStableFunc(tracklets, compareProminence)

	var people []tracklet
	for _, candidate := range tracklets {
		person := set.findPerson(candidate, people)
		if person == nil {
			people = append(people, candidate)
			continue
		}
		person.faces = slices.Concat(person.faces, candidate.faces)
		slices.Sort(person.faces)
	}
	slices.SortStableFunc(people, compareProminence)

	groups := make([][]int, len(people))
	for i, person := range people {
		groups[i] = person.faces
	}
	return groups
}

// buildIoUTracks links faces by position alone.
func (s faceSet) buildIoUTracks() [][]int {
	tracker := NewTracker[int, struct{}](Settings[int]{MaxAge: maxMissedFrames + 1})
	var iouTracks [][]int
	for step, frame := range s.groupByFrame() {
		boxes := make([]image.Rectangle, len(frame))
		for i, face := range frame {
			boxes[i] = s.faces[face].Box
		}
		for i, assigned := range tracker.Update(step, boxes, nil) {
			if assigned.ID == len(iouTracks) {
				iouTracks = append(iouTracks, nil)
			}
			iouTracks[assigned.ID] = append(iouTracks[assigned.ID], frame[i])
		}
	}
	return iouTracks
}

func (s faceSet) splitTrack(iouTrack []int) []tracklet {
	steps := make([]float64, len(iouTrack)-1)
	var measuredSteps []float64
	for i := range steps {
		steps[i] = s.computeDistance(iouTrack[i], iouTrack[i+1])
		// A reused box lacks the detector's jitter, which is part of the typical step.
		if !s.faces[iouTrack[i+1]].IsReused {
			measuredSteps = append(measuredSteps, steps[i])
		}
	}
	typicalStep := computeQuantile(measuredSteps, typicalStepQuantile)
	if len(steps) > 0 {
		typicalStep = max(typicalStep, math.SmallestNonzeroFloat64) // A frozen frame is a measurement too.
	}

	tracklets := []tracklet{{typicalStep: typicalStep}}
	for i, face := range iouTrack {
		if i > 0 && steps[i-1] > tracklets[0].getSplitDistance() {
			tracklets = append(tracklets, tracklet{typicalStep: typicalStep})
		}
		last := &tracklets[len(tracklets)-1]
		last.faces = append(last.faces, face)
	}
	return tracklets
}

// findPerson returns the element of people that candidate belongs to, or nil.
func (s faceSet) findPerson(candidate tracklet, people []tracklet) *tracklet {
	var nearest *tracklet
	minDistance := math.Inf(1)
	for i, person := range people {
		if s.haveCommonFrame(candidate.faces, person.faces) {
			continue
		}
		distance := s.computeSingleLinkage(candidate.faces, person.faces)
		// Single faces give no estimate of how much one person varies.
		isUnmeasured := candidate.typicalStep == 0 && person.typicalStep == 0
		isSimilar := distance <= max(candidate.getSplitDistance(), person.getSplitDistance())
		if distance < minDistance && (isUnmeasured || isSimilar) {
			nearest = &people[i]
			minDistance = distance
		}
	}
	return nearest
}

// computeSingleLinkage returns the minimum distance between samples of two lists of faces.
func (s faceSet) computeSingleLinkage(a, b []int) float64 {
	references := sampling.SampleUniformly(b, maxComparedFaces)
	minDistance := math.Inf(1)
	for _, face := range sampling.SampleUniformly(a, maxComparedFaces) {
		_, distance := s.findNearest(face, references)
		minDistance = min(minDistance, distance)
	}
	return minDistance
}

// haveCommonFrame requires b to be sorted.
func (s faceSet) haveCommonFrame(a, b []int) bool {
	compareFrame := func(face, frameIndex int) int { return cmp.Compare(s.faces[face].FrameIndex, frameIndex) }
	return slices.ContainsFunc(a, func(face int) bool {
		_, isFound := slices.BinarySearchFunc(b, s.faces[face].FrameIndex, compareFrame)
		return isFound
	})
}
