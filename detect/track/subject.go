package track

import (
	"math"
	"slices"

	"github.com/setspan/setspan/internal/sampling"
)

const (
	// maxComparedImages bounds the images that each face is compared with, to keep the cost linear.
	maxComparedImages = 48
	// maxRecurrenceRatio is the ratio of within-person to between-person distance below which faces are one person's.
	maxRecurrenceRatio = 0.6
	// tieTolerance is the difference in total distance below which the larger faces win.
	tieTolerance = 1e-4
)

// SelectCommonSubject finds the person whom unrelated images have in common, and returns at most one index into
// faces per image.
//
// It starts from the face with the closest matches in the other images, and takes from each image the face nearest
// to those matches. An image is left out if that face is nearer to a distractor. Where two people recur throughout,
// and in a single image, the larger face wins.
func SelectCommonSubject(faces []Face) []int {
	set := newFaceSet(faces)
	images := set.groupByFrame()
	if len(images) == len(faces) {
		return slices.Concat(images...)
	}
	subject := set.findRecurringFaces(images)
	second := set.findRecurringFaces(removeFaces(images, subject))
	isSecondFrequent := 4*len(second) >= 3*len(subject)
	if isSecondFrequent && set.sumFaceWidths(second) > set.sumFaceWidths(subject) &&
		set.computeDistanceRatio(second, subject) < maxRecurrenceRatio {
		subject = second
	}
	distractors := slices.Concat(removeFaces(images, subject)...)
	return set.dropDistractorMatches(images, subject, sampling.SampleUniformly(distractors, maxComparedImages))
}

// findRecurringFaces returns one face per image: those that are most similar to each other.
func (s faceSet) findRecurringFaces(images [][]int) []int {
	references := s.findBestMatches(sampling.SampleUniformly(images, maxComparedImages))
	selected := make([]int, len(images))
	for i, faces := range images {
		selected[i] = faces[0]
		for _, face := range faces[1:] {
			if s.computeMedianDistance(face, references) < s.computeMedianDistance(selected[i], references) {
				selected[i] = face
			}
		}
	}
	return selected
}

// findBestMatches tries each face as a seed, and returns the nearest face in each image for the seed whose total
// distance is least.
func (s faceSet) findBestMatches(images [][]int) []int {
	var best []int
	minTotal := math.Inf(1)
	for _, seed := range slices.Concat(images...) {
		var matches []int
		total := 0.0
		for _, faces := range images {
			match, distance := s.findNearest(seed, faces)
			matches = append(matches, match)
			total += distance
		}
		winsTie := total < minTotal+tieTolerance && s.sumFaceWidths(matches) > s.sumFaceWidths(best)
		if total < minTotal-tieTolerance || winsTie {
			best = matches
			minTotal = total
		}
	}
	return best
}

// computeMedianDistance compares face with the other faces of group. It returns 0 if there are none.
func (s faceSet) computeMedianDistance(face int, group []int) float64 {
	var distances []float64
	for _, other := range sampling.SampleUniformly(group, maxComparedImages) {
		if other != face {
			distances = append(distances, s.computeDistance(face, other))
		}
	}
	return computeQuantile(distances, 0.5)
}

// computeDistanceRatio divides the distances within group by those from group to other.
func (s faceSet) computeDistanceRatio(group, other []int) float64 {
	var within, between float64
	for _, face := range sampling.SampleUniformly(group, maxComparedImages) {
		within += s.computeMedianDistance(face, group)
		between += s.computeMedianDistance(face, other)
	}
	return within / between
}

// dropDistractorMatches removes from subject, which has one face per image, the faces that are much nearer to a
// distractor in another image than to the rest of subject. It never removes all of them.
func (s faceSet) dropDistractorMatches(images [][]int, subject, distractors []int) []int {
	var kept []int
	for i, face := range subject {
		inOtherImages := slices.DeleteFunc(slices.Clone(distractors), func(distractor int) bool {
			return slices.Contains(images[i], distractor)
		})
		_, distance := s.findNearest(face, inOtherImages)
		if distance >= maxRecurrenceRatio*s.computeMedianDistance(face, subject) {
			kept = append(kept, face)
		}
	}
	if len(kept) == 0 {
		return subject
	}
	return kept
}

// removeFaces returns images without the faces in removed, which is sorted, and without images that become empty.
func removeFaces(images [][]int, removed []int) [][]int {
	var remaining [][]int
	for _, faces := range images {
		others := slices.DeleteFunc(slices.Clone(faces), func(face int) bool {
			_, isFound := slices.BinarySearch(removed, face)
			return isFound
		})
		if len(others) > 0 {
			remaining = append(remaining, others)
		}
	}
	return remaining
}
