package extract_test

import (
	"errors"
	"image"
	"path/filepath"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline/extract"
)

func TestSamplerReplacesFramesWithoutFace(t *testing.T) {
	const frameCount, firstFaceIndex = 100, 80
	const frameInterval = 40 * time.Millisecond
	faceBox := newSquare(100, 60, 100)
	videoPath := writeVideo(t, frameCount, func(frameIndex int) *image.RGBA {
		if frameIndex < firstFaceIndex {
			return portrait.DrawScene(portrait.ClipSize, 0)
		}
		pose := portrait.NewTalkingPose(portrait.NewPerson(0), faceBox, 0, frameIndex)
		return portrait.DrawScene(portrait.ClipSize, 0, pose)
	})

	local := newLocal(t, extract.LocalOptions{})
	for _, testCase := range []struct{ frameLimit, minCount, maxCount int }{
		{frameLimit: 0, minCount: 18, maxCount: frameCount - firstFaceIndex},
		{frameLimit: 8, minCount: 6, maxCount: 8},
		{frameLimit: 1, minCount: 1, maxCount: 1},
	} {
		frames := extractSet(t, local, newFaceSettings(testCase.frameLimit), videoPath).Frames
		if len(frames) < testCase.minCount || len(frames) > testCase.maxCount {
			t.Errorf("%d frames with Extraction.Frames = %d, expected %d to %d",
				len(frames), testCase.frameLimit, testCase.minCount, testCase.maxCount)
		}
		for _, frame := range frames {
			if frame.Index < firstFaceIndex || !getCenter(frame.Box).In(faceBox) {
				t.Errorf("frame %d has box %v, expected an index of at least %d and a center in %v",
					frame.Index, frame.Box, firstFaceIndex, faceBox)
			}
			expectedTime := time.Duration(frame.Index) * frameInterval
			if frame.Time.Round(time.Millisecond) != expectedTime {
				t.Errorf("time of frame %d = %v, expected %v", frame.Index, frame.Time, expectedTime)
			}
		}
	}
}

// The left face is the larger at first, but the right face is the larger on average.
func TestSamplerSelectsOneOfTwoPeopleInVideo(t *testing.T) {
	frameSize := image.Pt(480, 240)
	videoPath := writeVideo(t, 40, func(frameIndex int) *image.RGBA {
		left := portrait.NewTalkingPose(portrait.NewPerson(0), newSquare(60, 60, 110-frameIndex), 0, frameIndex)
		right := portrait.NewTalkingPose(portrait.NewPerson(1), newSquare(300, 60, 85+frameIndex), 1, frameIndex)
		return portrait.DrawScene(frameSize, 0, left, right)
	})

	frames := extractSet(t, newLocal(t, extract.LocalOptions{}), newFaceSettings(20), videoPath).Frames
	if len(frames) < 18 {
		t.Errorf("%d frames, expected at least 18", len(frames))
	}
	for _, frame := range frames {
		if getCenter(frame.Box).X < frameSize.X/2 {
			t.Errorf("box of frame %d = %v, expected the face in the right half", frame.Index, frame.Box)
		}
	}
}

// Each image shows the subject and a different, larger distractor. They swap sides from one image to the next.
func TestSamplerSelectsCommonSubjectOfImages(t *testing.T) {
	const imageCount = 5
	var paths []string
	subjectBoxes := map[string]image.Rectangle{}
	for i := range imageCount {
		offset := 260 * (i % 2)
		subjectBox := newSquare(50+offset, 80, 80)
		subject := portrait.NewTalkingPose(portrait.NewPerson(0), subjectBox, i, 0)
		distractor := portrait.NewTalkingPose(portrait.NewPerson(1+i), newSquare(300-offset, 60, 120), i, 0)
		path := writeJPEG(t, portrait.DrawScene(image.Pt(480, 280), i, subject, distractor))
		paths = append(paths, path)
		subjectBoxes[path] = subjectBox
	}
	corruptPath := testenv.WriteFile(t, filepath.Join(t.TempDir(), "corrupt.jpg"), []byte("?"))
	paths = append(paths, corruptPath)

	result := extractSet(t, newLocal(t, extract.LocalOptions{}), newFaceSettings(0), paths...)
	if len(result.Frames) != imageCount {
		t.Errorf("%d frames, expected %d", len(result.Frames), imageCount)
	}
	for _, frame := range result.Frames {
		if !getCenter(frame.Box).In(subjectBoxes[frame.Source]) {
			t.Errorf("box in %s = %v, expected its center in %v", frame.Source, frame.Box, subjectBoxes[frame.Source])
		}
	}
	testenv.AssertErrorContains(t, errors.Join(result.Skipped...), corruptPath)
}
