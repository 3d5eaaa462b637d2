package resnet

import (
	"math"
	"slices"
)

const (
	// minRangeRatio is the lower bound on a channel's range relative to the largest range in its feature map.
	// It limits how far equalization amplifies a nearly inactive channel.
	minRangeRatio = 0.03
	// minRange replaces an empty range, to avoid a division by zero.
	minRange = 1e-6
)

// quantization holds the parameters of a quantized feature map.
// Byte q of channel c represents (q − zeroPoint)·scale·channelScales[c].
type quantization struct {
	scale         float32
	zeroPoint     uint8
	channelScales []float32
	// channelMeans holds the mean activation of each channel, for bias correction.
	channelMeans []float32
}

// observedMap is a feature map with the statistics of its channels.
type observedMap struct {
	observer
	channelStatistics
}

// computeQuantizations returns the quantization of every feature map, by name.
//
// An ONNX tensor has one scale, but in the early stages some channels have ten times the range of the others. Those
// stages therefore get per-channel scales (cross-layer equalization), which cost nothing at run time because they are
// folded into the filters on both sides. Feature maps that are added together share their channel scales.
func (n *Network) computeQuantizations(ranges []float32) map[string]quantization {
	featureMaps := n.splitByFeatureMap(slices.Clone(ranges)) // clampMinimum modifies the ranges.
	quantizations := map[string]quantization{}
	quantizeGroup := func(group ...observedMap) {
		channelScales := computeChannelScales(group)
		for _, featureMap := range group {
			quantizations[featureMap.name] = featureMap.computeQuantization(channelScales)
		}
	}

	shortcut := featureMaps[stemOutputName]
	// residualGroup holds the feature maps that identity shortcuts connect.
	residualGroup := []observedMap{shortcut}
	for _, block := range n.Blocks {
		for _, convolution := range block.Path[:len(block.Path)-1] {
			quantizeGroup(featureMaps[convolution.Name])
		}
		path := featureMaps[block.getLastConvolution().Name]
		if block.Shortcut != nil {
			quantizeGroup(residualGroup...)
			shortcut = featureMaps[block.Shortcut.Name]
			shortcut.clampMinimum(path)
			residualGroup = []observedMap{shortcut}
		}
		path.clampMinimum(shortcut)
		output := featureMaps[block.Name]
		residualGroup = append(residualGroup, path, output)
		shortcut = output
	}
	quantizeGroup(residualGroup...)
	return quantizations
}

// splitByFeatureMap returns views of ranges, by the name of the feature map.
func (n *Network) splitByFeatureMap(ranges []float32) map[string]observedMap {
	statistics := splitRanges(ranges)
	observers, _ := n.listObservers()
	featureMaps := map[string]observedMap{}
	for _, o := range observers {
		featureMaps[o.name] = observedMap{
			observer: o,
			minimum:  statistics.minimum[o.channelStart:o.channelEnd],
			maximum:  statistics.maximum[o.channelStart:o.channelEnd],
			mean:     statistics.mean[o.channelStart:o.channelEnd],
		}
	}
	return featureMaps
}

// clampMinimum raises m.minimum to −max(addend.maximum). For any lower value, ReLU(m + addend) is 0 anyway.
func (m observedMap) clampMinimum(addend observedMap) {
	lowerBound := -slices.Max(addend.maximum)
	for i := range m.minimum {
		m.minimum[i] = max(m.minimum[i], lowerBound)
	}
}

// computeChannelScales returns √max(r[c]/max(r), minRangeRatio), where r[c] is the maximum of channel c in group.
// The square root divides the rounding error between the feature map and the filters that read it.
// After the early stages, every scale is 1.
func computeChannelScales(group []observedMap) []float32 {
	channelCount := len(group[0].maximum)
	if !group[0].isEarly {
		return slices.Repeat([]float32{1}, channelCount)
	}
	channelRanges := make([]float32, channelCount)
	for _, featureMap := range group {
		for i, maximum := range featureMap.maximum {
			channelRanges[i] = max(channelRanges[i], maximum, minRange)
		}
	}
	maxRange := slices.Max(channelRanges)
	scales := make([]float32, channelCount)
	for i, channelRange := range channelRanges {
		scales[i] = float32(math.Sqrt(float64(max(channelRange/maxRange, minRangeRatio))))
	}
	return scales
}

// computeQuantization returns the asymmetric uint8 quantization that covers 0 and the range of every channel
// after division by its element of channelScales.
func (m observedMap) computeQuantization(channelScales []float32) quantization {
	var minimum, maximum float32
	for i, channelScale := range channelScales {
		minimum = min(minimum, m.minimum[i]/channelScale)
		maximum = max(maximum, m.maximum[i]/channelScale)
	}
	scale := max(maximum-minimum, minRange) / 255
	return quantization{
		scale:         scale,
		zeroPoint:     uint8(-minimum/scale + 0.5),
		channelScales: channelScales,
		channelMeans:  m.mean,
	}
}
