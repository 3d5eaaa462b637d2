package cascade_test

import (
	"image"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/detect/cascade"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
)

func newSquare(x, y, side int) image.Rectangle { return image.Rect(x, y, x+side, y+side) }

func newDetector(t *testing.T) detect.Detector {
	file, err := cascade.FindFile()
	testenv.RequireNoError(t, err)
	detector, err := cascade.NewDetector(file)
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { detector.Close() })
	return detector
}

func drawFaces(t *testing.T, size image.Point, faces ...image.Rectangle) detect.Image {
	var poses []portrait.Pose
	for i, face := range faces {
		poses = append(poses, portrait.Pose{Person: portrait.NewPerson(i), Face: face})
	}
	mat, err := gocv.ImageToMatRGB(portrait.DrawScene(size, 0, poses...))
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { mat.Close() })
	return detect.BGR(mat)
}

func detectFrame(t *testing.T, video detect.FrameDetector, frame detect.Image, milliseconds int) []detect.Detection {
	detections, err := video.DetectFrame(frame, time.Duration(milliseconds)*time.Millisecond)
	testenv.RequireNoError(t, err)
	return detections
}

func requireBoxes(t *testing.T, actual []detect.Detection, expected ...image.Rectangle) {
	t.Helper()
	isClose := func(detection detect.Detection, box image.Rectangle) bool {
		tolerance := box.Dx() / 5
		return detection.Box.In(box.Inset(-tolerance)) && box.Inset(tolerance).In(detection.Box)
	}
	if !slices.EqualFunc(actual, expected, isClose) {
		t.Fatalf("detected %v, expected about %v", actual, expected)
	}
}

func TestDetectFindsFacesOfEverySize(t *testing.T) {
	for name, test := range map[string]struct {
		size  image.Point
		faces []image.Rectangle
	}{
		"no face":         {image.Pt(640, 480), nil},
		"one pixel":       {image.Pt(1, 1), nil},
		"thin strip":      {image.Pt(3000, 2), nil},
		"largest first":   {image.Pt(640, 360), []image.Rectangle{newSquare(380, 80, 150), newSquare(80, 120, 80)}},
		"in a corner":     {image.Pt(640, 360), []image.Rectangle{newSquare(0, 0, 120)}},
		"frame-filling":   {image.Pt(128, 128), []image.Rectangle{newSquare(4, 4, 120)}},
		"small, in 4K":    {image.Pt(3840, 2160), []image.Rectangle{newSquare(3000, 1500, 64)}},
		"small, in 1080p": {image.Pt(1920, 1080), []image.Rectangle{newSquare(1500, 700, 40)}},
	} {
		t.Run(name, func(t *testing.T) {
			detector := newDetector(t)
			source := drawFaces(t, test.size, test.faces...)
			detections, err := detect.FindFaces(detector, source, detect.StandardSearch)
			testenv.RequireNoError(t, err)
			if len(detections) == 0 {
				detections, err = detect.FindFaces(detector, source, detect.FallbackSearch)
				testenv.RequireNoError(t, err)
			}
			requireBoxes(t, detections, test.faces...)
		})
	}
}

func TestDetectKeepsBatchOrder(t *testing.T) {
	size := image.Pt(320, 240)
	face := newSquare(100, 60, 110)
	batch := []detect.Image{drawFaces(t, size), drawFaces(t, size, face)}
	detections, err := newDetector(t).Detect(batch, detect.StandardSearch)
	testenv.RequireNoError(t, err)
	requireBoxes(t, detections[0])
	requireBoxes(t, detections[1], face)
}

func TestVideoModesFollowMotionAndFindNewFaces(t *testing.T) {
	size := image.Pt(640, 300)
	newFace := newSquare(500, 100, 70)
	// The new face appears at step 1. Subject mode searches only around the known face until a second has passed.
	for mode, firstDetectedStep := range map[detect.VideoMode]int{detect.SubjectMode: 4, detect.ExhaustiveMode: 1} {
		video := detect.StartVideo(newDetector(t), mode)
		for step := range 6 {
			faces := []image.Rectangle{newSquare(40+20*step, 80, 100+4*step), newFace}
			detections := detectFrame(t, video, drawFaces(t, size, faces[:min(step+1, 2)]...), 250*step)
			if step < firstDetectedStep {
				faces = faces[:1]
			}
			requireBoxes(t, detections, faces...)
		}
		jumped := newSquare(300, 60, 90)
		requireBoxes(t, detectFrame(t, video, drawFaces(t, size, jumped), 1300), jumped)
	}
}

func TestReusedBoxDoesNotLagBehindSlowDrift(t *testing.T) {
	video := detect.StartVideo(newDetector(t), detect.SubjectMode)
	var offsets []int
	for step := range 60 {
		face := newSquare(40+step, 60, 120)
		detections := detectFrame(t, video, drawFaces(t, image.Pt(320, 240), face), step)
		if len(detections) != 1 {
			t.Fatalf("step %d: detected %v, expected one face", step, detections)
		}
		box := detections[0].Box
		offsets = append(offsets, (box.Min.X+box.Max.X-face.Min.X-face.Max.X)/2)
	}
	if slices.Max(offsets)-slices.Min(offsets) > 10 {
		t.Errorf("center offsets %v, expected a range of at most 10 pixels", offsets)
	}
}

func TestFindFileRejectsCorruptCascade(t *testing.T) {
	content := []byte(`<?xml version="1.0"?><opencv_storage><cascade`)
	path := testenv.WriteFile(t, filepath.Join(t.TempDir(), "cascade.xml"), content)
	t.Setenv("SETSPAN_CASCADE", path)
	_, err := cascade.FindFile()
	testenv.AssertErrorContains(t, err, path)
}
