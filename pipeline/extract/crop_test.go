package extract_test

import (
	"image"
	"slices"
	"testing"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline/extract"
)

func TestCropsReproduceBackboneInput(t *testing.T) {
	pose := portrait.Pose{Person: portrait.NewPerson(0), Face: newSquare(0, 500, 700)}
	largeImagePath := writeJPEG(t, portrait.DrawScene(image.Pt(2600, 2000), 0, pose))
	settings := newFaceSettings(6)
	result := extractSet(t, newLocal(t, extract.LocalOptions{}), settings, writeClip(t, 0), largeImagePath)

	lastFrame := result.Frames[len(result.Frames)-1]
	centerRegion := newSquare(250, 750, 200)
	if lastFrame.Source != largeImagePath || !getCenter(lastFrame.Box).In(centerRegion) {
		t.Errorf("last frame = %+v, expected a box of %s with its center in %v",
			lastFrame, largeImagePath, centerRegion)
	}

	var crops []*image.NRGBA
	for crop, err := range settings.Crops(t.Context(), result.Frames) {
		testenv.RequireNoError(t, err)
		crops = append(crops, crop)
	}
	cropFeatures, err := features.Pixels{Size: settings.GetInputSize()}.Embed(crops)
	testenv.RequireNoError(t, err)
	if !slices.EqualFunc(cropFeatures, result.Features, slices.Equal) {
		t.Error("the features of the crops differ from Extracted.Features")
	}
}

func TestExplicitFramesAreExtractedWithTheirAugmentation(t *testing.T) {
	const frameIndex = 2
	local := newLocal(t, extract.LocalOptions{})
	videoPath := writeClip(t, 0)
	settings := newFaceSettings(4)
	sampled := extractSet(t, local, settings, videoPath)

	var sets []extract.Set
	for _, augmentation := range []int{0, 1, 2, 1} {
		frame := sampled.Frames[frameIndex]
		frame.Augmentation = augmentation
		sets = append(sets, extract.Set{Files: []string{videoPath}, Frames: []extract.Frame{frame}})
	}
	var rows [][]float32
	for result, err := range local.Extract(t.Context(), settings, sets) {
		testenv.RequireNoError(t, err)
		testenv.RequireNoError(t, result.Err)
		rows = append(rows, result.Features...)
	}

	if !slices.Equal(rows[0], sampled.Features[frameIndex]) {
		t.Error("the features with augmentation 0 differ from those of the sampled frame")
	}
	if slices.Equal(rows[1], rows[0]) || slices.Equal(rows[1], rows[2]) {
		t.Error("the features with augmentation 1 equal those with augmentation 0 or 2")
	}
	if !slices.Equal(rows[1], rows[3]) {
		t.Error("the features with augmentation 1 differ between two sets")
	}
}
