package resnet

import (
	"fmt"
	"math"
	"slices"

	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/models/onnxgraph"
)

// lastEarlyStage is the last stage whose activations depend on contrast and color more than on the image's content.
const lastEarlyStage = 2

// channelStatistics holds one value per channel in each slice.
type channelStatistics struct {
	minimum []float32
	maximum []float32
	mean    []float32
}

// splitRanges returns views of the three equal parts of ranges: the minimum of every channel of every observed
// feature map, then the maxima, then the means.
func splitRanges(ranges []float32) channelStatistics {
	channelCount := len(ranges) / 3
	return channelStatistics{
		minimum: ranges[:channelCount],
		maximum: ranges[channelCount : 2*channelCount],
		mean:    ranges[2*channelCount:],
	}
}

// expandBounds extends the minimum and maximum of the first channelCount channels to include those of other.
func (s channelStatistics) expandBounds(other channelStatistics, channelCount int) {
	for i := range channelCount {
		s.minimum[i] = min(s.minimum[i], other.minimum[i])
		s.maximum[i] = max(s.maximum[i], other.maximum[i])
	}
}

// observer is the activation observer of one feature map that INT8 quantizes.
type observer struct {
	// name is the name of the feature map in a graph.
	name string
	// The feature map's channels have the indexes [channelStart, channelEnd) in [channelStatistics].
	channelStart int
	channelEnd   int
	hasReLU      bool
	// isEarly is set up to [lastEarlyStage].
	isEarly bool
}

// observerCollector is a [graphBuilder] that records an observer for every feature map and builds no graph.
type observerCollector struct {
	observers    []observer
	channelCount int
}

// addObserver records the feature map called name, which has the channels and the stage of producer.
func (c *observerCollector) addObserver(name string, producer Convolution, hasReLU bool) string {
	c.observers = append(c.observers, observer{
		name:         name,
		channelStart: c.channelCount,
		channelEnd:   c.channelCount + producer.OutputChannels,
		hasReLU:      hasReLU,
		isEarly:      producer.Stage <= lastEarlyStage,
	})
	c.channelCount += producer.OutputChannels
	return name
}

func (c *observerCollector) addStem(stem Convolution) string {
	return c.addObserver(stemOutputName, stem, true)
}

func (c *observerCollector) addConvolution(convolution Convolution, _ string, hasReLU bool) string {
	return c.addObserver(convolution.Name, convolution, hasReLU)
}

func (c *observerCollector) addResidualSum(block Block, _, _ string) string {
	return c.addObserver(block.Name, block.getLastConvolution(), true)
}

// listObservers returns the observers in execution order, and the total number of their channels.
func (n *Network) listObservers() (observers []observer, channelCount int) {
	var collector observerCollector
	n.addLayers(&collector)
	return collector.observers, collector.channelCount
}

// BuildObserverGraph returns an FP32 graph that outputs, for each image, the minimum of every channel of every
// quantized feature map, then the maxima, then the means. The last means are the image's feature vector.
func (n *Network) BuildObserverGraph() onnxgraph.Graph {
	graph := newGraph(3)
	n.addLayers(floatBuilder{graph: graph, elementType: onnx.Float32})
	observers, _ := n.listObservers()
	minima := make([]string, len(observers))
	maxima := make([]string, len(observers))
	means := make([]string, len(observers))
	// ONNX Runtime schedules the nodes added last first. In reverse order it can free each feature map early.
	for i, o := range slices.Backward(observers) {
		maxima[i] = graph.AddNode(o.name+".max", "GlobalMaxPool", nil, o.name)
		means[i] = graph.AddNode(o.name+".mean", "GlobalAveragePool", nil, o.name)
		if o.hasReLU { // The minimum is taken as 0, because ReduceMin is slow.
			minima[i] = graph.AddNode(o.name+".min", "Sub", nil, maxima[i], maxima[i])
		} else {
			minima[i] = graph.AddNode(o.name+".min", "ReduceMin", onnx.Attributes{"axes": []int{2, 3}}, o.name)
		}
	}
	ranges := graph.AddNode("ranges", "Concat", onnx.Attributes{"axis": 1}, slices.Concat(minima, maxima, means)...)
	return finishGraph(graph, ranges, onnxgraph.RGBFormat{})
}

// MergeRanges combines outputs of [Network.BuildObserverGraph], one per image, into one slice of the same layout.
// Every range includes 0. Synthetic images expand the ranges of the early stages only, so that frames with other
// colors or more contrast than the sample are not clipped. The means are those of frames.
func (n *Network) MergeRanges(frames, synthetic [][]float32) []float32 {
	observers, channelCount := n.listObservers()
	earlyChannelCount := 0
	for _, o := range observers {
		if o.isEarly {
			earlyChannelCount = o.channelEnd
		}
	}
	ranges := make([]float32, 3*channelCount)
	merged := splitRanges(ranges)
	for _, output := range synthetic {
		merged.expandBounds(splitRanges(output), earlyChannelCount)
	}
	for _, output := range frames {
		statistics := splitRanges(output)
		merged.expandBounds(statistics, channelCount)
		for i, mean := range statistics.mean {
			merged.mean[i] += mean / float32(len(frames))
		}
	}
	return ranges
}

// validateRanges checks ranges that may come from a file.
func (n *Network) validateRanges(ranges []float32) error {
	const maxActivation = 1e9
	_, channelCount := n.listObservers()
	if len(ranges) != 3*channelCount {
		return fmt.Errorf("the INT8 ranges have %d values, expected %d", len(ranges), 3*channelCount)
	}
	for i, value := range ranges {
		magnitude := math.Abs(float64(value))
		if math.IsNaN(magnitude) || magnitude >= maxActivation {
			return fmt.Errorf("the INT8 ranges hold %g at index %d, expected a magnitude below %g",
				value, i, maxActivation)
		}
	}
	return nil
}
