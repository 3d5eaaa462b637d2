package report

import (
	"bytes"
	"context"
	"html/template"
	"image"
	"image/jpeg"
	"slices"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/pipeline"
)

const (
	// thumbnailSize is the width and the height in pixels.
	thumbnailSize    = 96
	thumbnailQuality = 85
)

// CreateThumbnails returns the crop of each frame as a JPEG data URL. It omits frames that cannot be read.
func CreateThumbnails(ctx context.Context, settings pipeline.Extraction, frames []pipeline.Frame) []template.URL {
	settings.Width = thumbnailSize
	settings.Height = thumbnailSize
	var thumbnails []template.URL
	for crop, err := range settings.Crops(ctx, frames) {
		if err == nil {
			thumbnails = appendThumbnail(thumbnails, crop)
		}
	}
	return thumbnails
}

// createPixelThumbnails returns a JPEG data URL for each row, which is a grayscale image of the size in settings.
// The range of each row is scaled to [0, 255].
func createPixelThumbnails(settings pipeline.Extraction, rows [][]float32) []template.URL {
	const epsilon = 1e-20 // This avoids 0/0 for a constant image.
	var thumbnails []template.URL
	for _, row := range rows {
		grayImage := image.NewGray(image.Rect(0, 0, settings.Width, settings.Height))
		minValue := slices.Min(row)
		valueRange := max(slices.Max(row)-minValue, epsilon)
		for i := range min(len(row), len(grayImage.Pix)) {
			grayImage.Pix[i] = uint8(255 * (row[i] - minValue) / valueRange)
		}
		thumbnails = appendThumbnail(thumbnails, grayImage)
	}
	return thumbnails
}

// appendThumbnail resizes and encodes source. If it cannot be encoded, thumbnails is returned unchanged.
func appendThumbnail(thumbnails []template.URL, source image.Image) []template.URL {
	resized := imaging.Resize(source, thumbnailSize, thumbnailSize, imaging.Box)
	var content bytes.Buffer
	if err := jpeg.Encode(&content, resized, &jpeg.Options{Quality: thumbnailQuality}); err != nil {
		return thumbnails
	}
	return append(thumbnails, encodeDataURL("image/jpeg", content.Bytes()))
}
