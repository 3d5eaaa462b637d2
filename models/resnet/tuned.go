package resnet

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/setspan/setspan/models/internal/weights"
)

// EncodeWeights returns Filters, Gain and Bias of each element of [Network.ListConvolutions], as little-endian
// float32. Models store fine-tuned weights in this format.
func (n *Network) EncodeWeights() []byte {
	var tensors [][]float32
	for _, c := range n.ListConvolutions() {
		tensors = append(tensors, c.Filters, c.Gain, c.Bias)
	}
	content, _ := binary.Append(nil, binary.LittleEndian, slices.Concat(tensors...)) // It cannot fail for []float32.
	return content
}

// LoadTunedNetwork is the inverse of [Network.EncodeWeights]. The network aliases content.
// It fails if the length of content does not match the architecture.
func (a Architecture) LoadTunedNetwork(content []byte) (*Network, error) {
	network := a.newEmptyNetwork()
	valueCount := 0
	for _, c := range network.ListConvolutions() {
		valueCount += c.OutputChannels * (c.getFilterLength() + 2)
	}
	if len(content) != 4*valueCount {
		return nil, fmt.Errorf("the fine-tuned weights have %d bytes, expected %d", len(content), 4*valueCount)
	}

	remaining := weights.ViewAsFloat32(content)
	readValues := func(count int) []float32 {
		values := remaining[:count:count]
		remaining = remaining[count:]
		return values
	}
	for _, c := range network.ListConvolutions() {
		c.Filters = readValues(c.OutputChannels * c.getFilterLength())
		c.Gain = readValues(c.OutputChannels)
		c.Bias = readValues(c.OutputChannels)
	}
	return network, nil
}
