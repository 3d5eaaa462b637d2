package extract

import (
	"fmt"

	"github.com/setspan/setspan/detect/track"
	"github.com/setspan/setspan/internal/sampling"
)

const (
	// maxOtherPeople bounds the people of a video, beside its subject, whose features are kept.
	maxOtherPeople = 3
	// maxSubjectRatio is the ratio of the subject's frames to another person's above which that person is dropped.
	maxSubjectRatio = 4
	// maxOtherFrames bounds the frames kept of each.
	maxOtherFrames = 8
)

// collectResult waits for the features, and keeps those of the set's subject.
func (s *setSampler) collectResult(set Set) (Extracted, error) {
	var result Extracted
	for groupIndex, group := range s.groups {
		frames, faces, err := waitForFaces(group)
		if err != nil {
			return Extracted{}, err
		}
		people := s.groupByPerson(faces, group.isVideo)
		for _, i := range people[0] {
			frames[i].Track = groupIndex
			result.Frames = append(result.Frames, frames[i])
			result.Features = append(result.Features, faces[i].Features)
		}
		result.Others = append(result.Others, sampleOtherPeople(people, faces)...)
	}

	result.Frames = sampling.SampleUniformly(result.Frames, s.job.sampling.MaxFrames)
	result.Features = sampling.SampleUniformly(result.Features, s.job.sampling.MaxFrames)
	if len(result.Frames) > 0 {
		result.Skipped = s.skipped
	} else {
		result.Skipped, result.Err = s.explainEmptyResult(set)
	}
	return result, nil
}

func waitForFaces(group *frameDetections) ([]Frame, []track.Face, error) {
	var frames []Frame
	var faces []track.Face
	for frameIndex, observations := range group.listFrames() {
		for _, observation := range observations {
			vector, err := observation.request.WaitForFeatures()
			if err != nil {
				return nil, nil, err
			}
			frames = append(frames, observation.frame)
			faces = append(faces, track.Face{
				FrameIndex: frameIndex,
				Box:        observation.frame.Box,
				IsReused:   observation.isReused,
				Features:   vector,
			})
		}
	}
	return frames, faces, nil
}

// groupByPerson returns the indexes of each person's faces, the subject's first.
func (s *setSampler) groupByPerson(faces []track.Face, isVideo bool) [][]int {
	switch {
	case !s.job.spec.getDetectorSpec().findsFaces || len(faces) == 0:
		return [][]int{sampling.ListUniformIndexes(len(faces), 0)}
	case isVideo:
		return track.GroupByPerson(faces)
	}
	return [][]int{track.SelectCommonSubject(faces)}
}

func sampleOtherPeople(people [][]int, faces []track.Face) [][]float32 {
	var rows [][]float32
	for _, other := range people[1:min(len(people), 1+maxOtherPeople)] {
		if maxSubjectRatio*len(other) < len(people[0]) {
			continue
		}
		for _, i := range sampling.SampleUniformly(other, maxOtherFrames) {
			rows = append(rows, faces[i].Features)
		}
	}
	return rows
}

// explainEmptyResult returns why a set has no frames, and the read errors that this reason does not cover.
func (s *setSampler) explainEmptyResult(set Set) (skipped []error, reason error) {
	findsFaces := s.job.spec.getDetectorSpec().findsFaces
	unreadCount := len(s.skipped)
	switch {
	case len(set.Files) == 0:
		return nil, fmt.Errorf("%s: the set has no files", set.Name)
	case unreadCount == 1 && len(set.Files) == 1:
		return nil, s.skipped[0]
	case unreadCount == len(set.Files) || unreadCount > 0 && !findsFaces:
		return nil, fmt.Errorf("%s: none of %d files could be read, such as %w", set.Name, unreadCount, s.skipped[0])
	case !findsFaces:
		return nil, fmt.Errorf("%s: no frame could be decoded", set.Name)
	}
	return s.skipped, newNoFaceError(set.Name)
}
