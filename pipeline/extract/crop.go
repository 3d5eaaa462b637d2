package extract

import (
	"context"
	"fmt"
	"image"
	"iter"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/augment"
	"github.com/setspan/setspan/internal/geometry"
	"github.com/setspan/setspan/internal/media"
)

// unresizedCrop implements [inference.Crop].
type unresizedCrop struct {
	region       *image.NRGBA
	inputSize    image.Point
	augmentation int
}

// RenderInput returns what the backbone sees.
func (c unresizedCrop) RenderInput() *image.NRGBA {
	input := features.Resize(c.region, c.inputSize)
	if c.augmentation != 0 {
		return augment.TransformImage(input, c.augmentation)
	}
	return input
}

// getMinCropSize returns the size to which cheaper filters may reduce a crop before the bicubic resize. Whole
// still images keep more, so that their features match timm's.
func (s FeatureSpec) getMinCropSize(isStillImage bool) image.Point {
	if isStillImage && !s.getDetectorSpec().findsFaces {
		return s.Backbone.Size.Mul(3).Div(2)
	}
	return s.Backbone.Size
}

// getMinImageSide returns the shorter side to which a still image may be reduced while it is decoded.
func (s FeatureSpec) getMinImageSide() int {
	size := s.getMinCropSize(true)
	return max(size.X, size.Y, s.getDetectorSpec().maxShortSide)
}

// locateCrop returns the frame that a detection is cropped to, in pixels of the unreduced image.
func (s FeatureSpec) locateCrop(decoded media.Frame, source string, detection detect.Detection) Frame {
	padded := detection.Box.Inset(-int(s.Margin * float64(detection.Box.Dx())))
	return Frame{
		Source: source,
		Index:  decoded.Index,
		Time:   decoded.Time,
		Box:    geometry.ScaleBox(padded, float64(decoded.Reduction)),
	}
}

func (s FeatureSpec) cropFrame(decoded media.Frame, frame Frame) (unresizedCrop, error) {
	box := geometry.ScaleBox(frame.Box, 1/float64(decoded.Reduction))
	if frame.Augmentation != 0 {
		box = augment.JitterBox(box, frame.Augmentation)
	}
	region, err := decoded.CropRegion(box, s.getMinCropSize(decoded.IsStillImage()))
	if err != nil {
		return unresizedCrop{}, fmt.Errorf("%s: %w", frame.Source, err)
	}
	return unresizedCrop{region: region, inputSize: s.Backbone.Size, augmentation: frame.Augmentation}, nil
}

// Crops reads frames again, and yields the backbone's input for each. It ends at the first error.
func (e Extraction) Crops(ctx context.Context, frames []Frame) iter.Seq2[*image.NRGBA, error] {
	return func(yield func(*image.NRGBA, error) bool) {
		reader := cropReader{spec: e.GetFeatureSpec()}
		defer reader.closeSource()
		for _, frame := range frames {
			crop, err := reader.readCrop(ctx, frame)
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(crop.RenderInput(), nil) {
				return
			}
		}
	}
}

// cropReader reads recorded frames, and keeps a file open while successive frames come from it.
type cropReader struct {
	spec   FeatureSpec
	path   string
	source media.FrameSource
}

func (r *cropReader) readCrop(ctx context.Context, frame Frame) (unresizedCrop, error) {
	if r.source == nil || r.path != frame.Source {
		r.closeSource()
		source, err := media.OpenFrameSource(ctx, frame.Source, r.spec.getMinImageSide())
		if err != nil {
			return unresizedCrop{}, err
		}
		r.path = frame.Source
		r.source = source
	}
	decoded, err := r.source.ReadFrame(ctx, frame.Time, 0)
	if err != nil {
		return unresizedCrop{}, fmt.Errorf("cannot read %s at %v: %w", frame.Source, frame.Time, err)
	}
	return r.spec.cropFrame(decoded, frame)
}

func (r *cropReader) closeSource() {
	if r.source != nil {
		r.source.Close()
		r.source = nil
	}
}
