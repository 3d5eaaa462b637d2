package logmodel

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/setspan/setspan/internal/nn"
)

const (
	kernelSize     = 3
	maxFilterCount = 256
	// maxFeatureMapSize is the maximum number of values in one frame's feature map.
	// A training batch holds thousands of feature maps.
	maxFeatureMapSize = 1 << 17
)

// Convolutions describes blocks of a 3×3 convolution, batch norm, ReLU and max pooling that precede the PCA.
// They are initialized randomly, and trained by backpropagation through the log layer and the PCA.
type Convolutions struct {
	// Size is the width and height of the frames, which are grayscale images in row-major order. It is required.
	Size image.Point `json:"size"`
	// Filters has the number of filters of each block. The default is 8, 2, 2, as in the paper.
	Filters []int `json:"filters"`
	// Pooling has the pooling size of each block, where 1 disables pooling.
	// The default is 2 for the first block and 1 for the others.
	Pooling []int `json:"pooling"`
}

// resolveDefaults returns a copy of c with the defaults of Filters and Pooling filled in.
func (c *Convolutions) resolveDefaults() *Convolutions {
	resolved := *c
	if resolved.Filters == nil {
		resolved.Filters = []int{8, 2, 2}
	}
	if resolved.Pooling == nil && len(resolved.Filters) > 0 {
		resolved.Pooling = slices.Repeat([]int{1}, len(resolved.Filters))
		resolved.Pooling[0] = 2
	}
	return &resolved
}

// validateBlocks checks Filters and Pooling. Size is checked by computeFeatureDim.
func (c *Convolutions) validateBlocks() error {
	resolved := c.resolveDefaults()
	filters := resolved.Filters
	pooling := resolved.Pooling
	switch {
	case len(filters) == 0:
		return errors.New("invalid Convolutions.Filters []: expected at least one value")
	case len(filters) != len(pooling):
		return fmt.Errorf("invalid Convolutions.Pooling %v: expected one value for each of Convolutions.Filters %v",
			pooling, filters)
	case slices.Min(filters) < 1 || slices.Max(filters) > maxFilterCount:
		return fmt.Errorf("invalid Convolutions.Filters %v: expected values in [1, %d]", filters, maxFilterCount)
	case slices.Min(pooling) < 1:
		return fmt.Errorf("invalid Convolutions.Pooling %v: expected values of at least 1", pooling)
	}
	return nil
}

// listWindows returns the convolution window and the pooling window of each block.
func (c *Convolutions) listWindows() (convolutionWindows, poolingWindows []nn.Window) {
	size := c.Size
	for _, poolingSize := range c.Pooling {
		convolutionWindow := nn.Window{Size: size, Kernel: kernelSize, Stride: 1, Pad: kernelSize / 2}
		convolutionWindows = append(convolutionWindows, convolutionWindow)
		poolingWindows = append(poolingWindows, nn.Window{Size: size, Kernel: poolingSize, Stride: poolingSize})
		size = size.Div(poolingSize)
	}
	return convolutionWindows, poolingWindows
}

// computeFeatureDim returns the number of output features for a frame of pixelCount values.
func (c *Convolutions) computeFeatureDim(pixelCount int) (int, error) {
	width, height := c.Size.X, c.Size.Y
	// Bounding each side excludes products that match only by integer overflow.
	if min(width, height) < 1 || max(width, height) > pixelCount || width*height != pixelCount {
		return 0, fmt.Errorf("invalid Convolutions.Size %d×%d: expected a positive size of %d pixels, as in the frames",
			width, height, pixelCount)
	}

	featureDim := 0
	_, poolingWindows := c.listWindows()
	for i, window := range poolingWindows {
		featureMapSize := window.Size.X * window.Size.Y * c.Filters[i]
		if featureMapSize > maxFeatureMapSize {
			return 0, fmt.Errorf("the feature map of convolution block %d has %d values, expected at most %d: "+
				"reduce the image size or Convolutions.Filters", i, featureMapSize, maxFeatureMapSize)
		}
		pooledSize := window.Size.Div(window.Kernel)
		featureDim = pooledSize.X * pooledSize.Y * c.Filters[i]
	}
	if featureDim == 0 {
		return 0, fmt.Errorf("invalid Convolutions.Pooling %v: it reduces %d×%d images to an empty feature map",
			c.Pooling, width, height)
	}
	return featureDim, nil
}

// convertToFeatureMaps copies frames into single-channel feature maps. It multiplies them by the square root of
// the pixel count, so that a frame of unit norm has a root mean square of 1.
func convertToFeatureMaps(frames featureRows) nn.Matrix[float32] {
	pixels := nn.NewMatrixFromRows(frames)
	nn.GetVectorOperations[float32]().Scale(pixels.Data, float32(math.Sqrt(float64(pixels.Cols))))
	return nn.Matrix[float32]{Rows: len(pixels.Data), Cols: 1, Data: pixels.Data}
}

// flattenFeatureMaps copies the feature maps of frameCount frames into one row each, and adds activationEpsilon.
func flattenFeatureMaps(featureMaps nn.Matrix[float32], frameCount int) featureRows {
	values := slices.Clone(featureMaps.Data)
	nn.GetVectorOperations[float32]().AddScalar(values, activationEpsilon)
	return slices.Collect(slices.Chunk(values, len(values)/frameCount))
}

// convolutionStack is the inference form of [Convolutions], with batch norm folded into the filters.
type convolutionStack struct {
	architecture *Convolutions
	// filters has one element per block.
	filters []nn.Affine[float32]
}

// extractFeatures returns the flattened output of the last block for each frame, or frames itself if s is nil.
func (s *convolutionStack) extractFeatures(frames featureRows) featureRows {
	if s == nil {
		return frames
	}
	convolutionWindows, poolingWindows := s.architecture.listWindows()
	var features featureRows
	for batch := range slices.Chunk(frames, frameBatchSize) {
		featureMaps := convertToFeatureMaps(batch)
		for i, filters := range s.filters {
			var output nn.Matrix[float32]
			nn.ApplyConvolution(&output, featureMaps, convolutionWindows[i], filters, true, 1)
			if poolingWindows[i].Kernel > 1 {
				pooling := nn.MaxPool[float32]{Window: poolingWindows[i], Threads: 1}
				output = pooling.Forward(output)
			}
			featureMaps = output
		}
		features = append(features, flattenFeatureMaps(featureMaps, len(batch))...)
	}
	return features
}
