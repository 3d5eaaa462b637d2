// Package cascade detects frontal faces with OpenCV's Viola-Jones cascade classifier.
//
// A search has two passes: a lenient one over a downscaled image proposes boxes, and a strict one in a region of
// interest (ROI) around each proposal confirms them. In a video, most frames need only the second pass.
package cascade

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/internal/geometry"
	"github.com/setspan/setspan/internal/opencv"
)

// MaxShortSide is the highest resolution, in pixels of an image's shorter side, that any search reads.
const MaxShortSide = 960

const (
	// minFacePixels is slightly more than the cascade's 20-pixel window.
	minFacePixels = 24
	// roiFacePixels is the width to which a face is scaled for the ROI pass.
	roiFacePixels = 40
	// duplicateIoU is the overlap with a known face above which a proposal is skipped.
	duplicateIoU = 0.5
)

// pyramidLevel is one search of a whole image that is downscaled to shortSidePixels. Face widths are in pixels
// of the downscaled image.
type pyramidLevel struct {
	shortSidePixels int
	minFacePixels   int
	maxFacePixels   int
}

var (
	coarseLevel = pyramidLevel{shortSidePixels: 240, minFacePixels: minFacePixels, maxFacePixels: 320}
	fineLevels  = []pyramidLevel{
		{shortSidePixels: 480, minFacePixels: minFacePixels, maxFacePixels: 52},
		{shortSidePixels: MaxShortSide, minFacePixels: minFacePixels, maxFacePixels: 52},
	}
)

// passParameters are those of OpenCV's detectMultiScale, applied after the region is resized by scale.
type passParameters struct {
	scale         float64
	scaleStep     float64
	minNeighbors  int
	minFacePixels int
	maxFacePixels int
}

// Detector implements [detect.VideoDetector]. Its boxes are square, and it reports no landmarks.
type Detector struct {
	classifier gocv.CascadeClassifier
}

// NewDetector loads a cascade that [FindFile] returned.
func NewDetector(file File) (*Detector, error) {
	classifier := gocv.NewCascadeClassifier()
	if !classifier.Load(string(file)) {
		classifier.Close()
		return nil, fmt.Errorf("cannot load the face detector from %s", file)
	}
	return &Detector{classifier: classifier}, nil
}

// Close implements [detect.Detector].
func (d *Detector) Close() error { return d.classifier.Close() }

// Detect implements [detect.Detector]. The standard search finds faces of at least a tenth of the shorter side.
// The fallback search finds smaller ones, down to a fortieth or 24 pixels.
func (d *Detector) Detect(images []detect.Image, search detect.Search) ([][]detect.Detection, error) {
	detections := make([][]detect.Detection, len(images))
	for i, source := range images {
		var boxes []image.Rectangle
		if search == detect.FallbackSearch {
			boxes = d.detectSmallFaces(source)
		} else {
			boxes = d.searchLevel(source, coarseLevel, nil)
		}
		for _, box := range boxes {
			detections[i] = append(detections[i], detect.Detection{Box: box, Score: 1})
		}
	}
	return detections, nil
}

// StartVideo implements [detect.VideoDetector].
func (d *Detector) StartVideo(mode detect.VideoMode) detect.FrameDetector {
	if mode == detect.ExhaustiveMode {
		return &exhaustiveDetector{detector: d}
	}
	return &subjectDetector{detector: d}
}

func (d *Detector) detectSmallFaces(source detect.Image) []image.Rectangle {
	previous := coarseLevel
	for _, level := range fineLevels {
		if geometry.GetShortSide(source.Bounds()) <= previous.shortSidePixels {
			break
		}
		if boxes := d.searchLevel(source, level, nil); len(boxes) > 0 {
			return boxes
		}
		previous = level
	}
	return nil
}

// addFaces returns known together with the other faces that a search of level finds, largest first.
func (d *Detector) addFaces(source detect.Image, level pyramidLevel, known []image.Rectangle) []image.Rectangle {
	return suppressOverlaps(append(known, d.searchLevel(source, level, known)...))
}

// searchLevel returns the confirmed faces of one level, other than those in known.
func (d *Detector) searchLevel(source detect.Image, level pyramidLevel, known []image.Rectangle) []image.Rectangle {
	bounds := source.Bounds()
	if bounds.Empty() {
		return nil
	}
	shortSide := geometry.GetShortSide(bounds)
	// The border lets the cascade find a face that touches an edge or fills the image.
	border := shortSide * level.maxFacePixels / level.shortSidePixels / 12
	proposals := d.runPass(source, bounds.Inset(-border), passParameters{
		scale:         min(1, float64(level.shortSidePixels)/float64(shortSide)),
		scaleStep:     1.2,
		minNeighbors:  2,
		minFacePixels: level.minFacePixels,
		maxFacePixels: level.maxFacePixels,
	})
	proposals = slices.DeleteFunc(proposals, func(proposal image.Rectangle) bool {
		return overlapsAny(proposal, known, duplicateIoU)
	})
	return d.confirmBoxes(source, proposals)
}

// confirmBoxes searches an ROI around each box and returns the faces found, largest first.
func (d *Detector) confirmBoxes(source detect.Image, boxes []image.Rectangle) []image.Rectangle {
	var faces []image.Rectangle
	for _, box := range boxes {
		candidates := d.runPass(source, box.Inset(-box.Dx()*2/5), passParameters{
			scale:         roiFacePixels / float64(box.Dx()),
			scaleStep:     1.1,
			minNeighbors:  4,
			minFacePixels: roiFacePixels * 3 / 4,
			maxFacePixels: roiFacePixels * 7 / 5,
		})
		if len(candidates) == 0 {
			continue
		}
		best := slices.MaxFunc(candidates, func(a, b image.Rectangle) int {
			return cmp.Compare(geometry.ComputeIoU(a, box), geometry.ComputeIoU(b, box))
		})
		faces = append(faces, best)
	}
	return suppressOverlaps(faces)
}

// runPass runs the cascade on a gray, scaled copy of region, which may extend past the image. The boxes are in
// pixels of source.
func (d *Detector) runPass(source detect.Image, region image.Rectangle, pass passParameters) []image.Rectangle {
	visible := region.Intersect(source.Bounds())
	scaledSize := geometry.ScaleBox(visible.Sub(visible.Min), pass.scale)
	if scaledSize.Empty() {
		return nil
	}
	scaled := source.ReadGray(visible, scaledSize.Max)
	defer scaled.Close()
	padded := gocv.NewMat()
	defer padded.Close()
	paddedBounds := geometry.ScaleBox(region.Sub(visible.Min), pass.scale)
	opencv.PadImage(scaled, paddedBounds, gocv.BorderReplicate, &padded)

	minSize := image.Pt(pass.minFacePixels, pass.minFacePixels)
	maxSize := image.Pt(pass.maxFacePixels, pass.maxFacePixels)
	boxes := d.classifier.DetectMultiScaleWithParams(padded, pass.scaleStep, pass.minNeighbors, 0, minSize, maxSize)
	for i, box := range boxes {
		boxes[i] = geometry.ScaleBox(box.Add(paddedBounds.Min), 1/pass.scale).Add(visible.Min)
	}
	return slices.DeleteFunc(boxes, func(box image.Rectangle) bool { return !box.Overlaps(visible) })
}

// suppressOverlaps is non-maximum suppression by size: it sorts boxes, largest first, and drops each one that
// has more than half of its area inside a larger one.
func suppressOverlaps(boxes []image.Rectangle) []image.Rectangle {
	slices.SortFunc(boxes, func(a, b image.Rectangle) int {
		return cmp.Or(b.Dx()-a.Dx(), a.Min.X-b.Min.X, a.Min.Y-b.Min.Y)
	})
	var kept []image.Rectangle
	for _, box := range boxes {
		isCovered := slices.ContainsFunc(kept, func(larger image.Rectangle) bool {
			return 2*geometry.ComputeArea(box.Intersect(larger)) > geometry.ComputeArea(box)
		})
		if !isCovered {
			kept = append(kept, box)
		}
	}
	return kept
}

func overlapsAny(box image.Rectangle, others []image.Rectangle, minIoU float64) bool {
	return slices.ContainsFunc(others, func(other image.Rectangle) bool {
		return geometry.ComputeIoU(other, box) > minIoU
	})
}
