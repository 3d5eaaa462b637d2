package augment_test

import (
	"bytes"
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/internal/augment"
)

// augmentationCount covers every combination of the conditions modulo 2, 3 and 5.
const augmentationCount = 30

// newSplitImage returns a 120×100 image whose left half is black and whose right half is white.
func newSplitImage() *image.NRGBA {
	return imaging.Paste(imaging.New(120, 100, color.Black), imaging.New(60, 100, color.White), image.Pt(60, 0))
}

func TestJitterBoxStaysSquareAndWithinBounds(t *testing.T) {
	box := image.Rect(300, 500, 1300, 1500)
	distinctBoxes := map[image.Rectangle]bool{}
	for index := range augmentationCount {
		actual := augment.JitterBox(box, index)
		distinctBoxes[actual] = true
		if actual.Dx() != actual.Dy() || actual.Dx() < 820 || actual.Dx() > 1160 {
			t.Errorf("augmentation %d: size = %v, expected a square with a side in [820, 1160]", index, actual.Size())
		}
		shift := actual.Min.Add(actual.Max).Sub(box.Min.Add(box.Max)).Div(2)
		if !shift.In(image.Rect(-60, -60, 60, 60)) {
			t.Errorf("augmentation %d: center shift = %v, expected at most 60 on each axis", index, shift)
		}
	}
	if len(distinctBoxes) != augmentationCount {
		t.Errorf("distinct box count = %d, expected %d", len(distinctBoxes), augmentationCount)
	}
}

func TestJitterBoxIsIndependentOfPosition(t *testing.T) {
	box := image.Rect(0, 0, 200, 200)
	offset := image.Pt(-70, 900)
	for index := range augmentationCount {
		expected := augment.JitterBox(box, index).Add(offset)
		if actual := augment.JitterBox(box.Add(offset), index); actual != expected {
			t.Errorf("augmentation %d: translated box = %v, expected %v", index, actual, expected)
		}
	}
}

func TestTransformImageDependsOnlyOnIndex(t *testing.T) {
	crop := newSplitImage()
	originalPixels := slices.Clone(crop.Pix)
	distinctImages := map[string]bool{}
	for index := range augmentationCount {
		actual := augment.TransformImage(crop, index)
		distinctImages[string(actual.Pix)] = true
		if actual.Rect != crop.Rect {
			t.Errorf("augmentation %d: bounds = %v, expected %v", index, actual.Rect, crop.Rect)
		}
		if !actual.Opaque() {
			t.Errorf("augmentation %d: the image has transparent pixels, expected none", index)
		}
		if repeated := augment.TransformImage(crop, index); !bytes.Equal(repeated.Pix, actual.Pix) {
			t.Errorf("augmentation %d: two calls returned different pixels, expected the same", index)
		}
	}
	if len(distinctImages) != augmentationCount {
		t.Errorf("distinct image count = %d, expected %d", len(distinctImages), augmentationCount)
	}
	if !bytes.Equal(crop.Pix, originalPixels) {
		t.Error("TransformImage modified its input")
	}
}

func TestTransformImageMirrorsEvenIndexes(t *testing.T) {
	for index := range augmentationCount {
		augmented := augment.TransformImage(newSplitImage(), index)
		isMirrored := augmented.NRGBAAt(40, 50).G > augmented.NRGBAAt(80, 50).G
		if expected := index%2 == 0; isMirrored != expected {
			t.Errorf("augmentation %d: mirrored = %t, expected %t", index, isMirrored, expected)
		}
	}
}

func TestTransformImageMasksBordersOfEveryThirdIndex(t *testing.T) {
	paddingColor := color.NRGBA{R: 124, G: 116, B: 104, A: 255}
	edgeCenters := []image.Point{{0, 50}, {119, 50}, {60, 0}, {60, 99}}
	maskedEdgeCount := 0
	for index := range augmentationCount {
		augmented := augment.TransformImage(imaging.New(120, 100, color.Black), index)
		for _, point := range edgeCenters {
			if augmented.NRGBAAt(point.X, point.Y) != paddingColor {
				continue
			}
			maskedEdgeCount++
			if index%3 != 0 {
				t.Errorf("augmentation %d: pixel %v is masked, expected no mask", index, point)
			}
		}
	}
	if maskedEdgeCount == 0 {
		t.Error("masked edge count = 0, expected at least 1")
	}
}
