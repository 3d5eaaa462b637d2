// Package resnet implements timm's ImageNet ResNets for the registry in package models: loading of weights,
// ONNX graphs in FP32 and FP16, and static 8-bit quantization.
package resnet

import "slices"

// StageCount is the number of stages of residual blocks.
const StageCount = 4

// Convolution is a convolution with a square kernel and a zero padding of KernelSize/2, with its batch normalization
// folded in: output channel o is Gain[o]·(Filters[o] ∗ input) + Bias[o].
type Convolution struct {
	// Name is timm's name for the layer, and the name of its output in a graph.
	Name string
	// Stage is the [Block.Stage] of the enclosing block, or 0 for the stem.
	Stage          int
	InputChannels  int
	OutputChannels int
	KernelSize     int
	Stride         int
	// Filters has shape OutputChannels×InputChannels×KernelSize×KernelSize, in row-major order.
	Filters []float32
	// Gain has one value per output channel.
	Gain []float32
	// Bias has one value per output channel.
	Bias []float32

	// batchNormName is timm's name for the batch normalization that follows the convolution.
	batchNormName string
}

// getFilterLength returns the number of weights of one output channel.
func (c Convolution) getFilterLength() int {
	return c.InputChannels * c.KernelSize * c.KernelSize
}

// GetFilter returns the part of c.Filters that computes one output channel.
func (c Convolution) GetFilter(outputChannel int) []float32 {
	length := len(c.Filters) / c.OutputChannels
	return c.Filters[outputChannel*length:][:length]
}

// Block is a residual block: ReLU(Path(x) + Shortcut(x)).
type Block struct {
	// Name is timm's name for the block, and the name of its output in a graph.
	Name string
	// Stage is the number of the block's stage, from 1 to [StageCount].
	Stage int
	// Path is the residual branch. A ReLU follows every convolution but the last.
	Path []Convolution
	// Shortcut is the projection shortcut, or nil for the identity.
	Shortcut *Convolution
}

func (b Block) getLastConvolution() Convolution {
	return b.Path[len(b.Path)-1]
}

// Network is a ResNet with folded batch normalization.
type Network struct {
	// Stem takes RGB values from 0 to 255 minus the ImageNet mean. A ReLU and 3×3 max pooling follow it.
	Stem   Convolution
	Blocks []Block
}

// GetDimension returns the length of the network's feature vector.
func (n *Network) GetDimension() int {
	return n.Blocks[len(n.Blocks)-1].getLastConvolution().OutputChannels
}

// ListConvolutions returns pointers to the stem, and then to the path and the shortcut of each block.
func (n *Network) ListConvolutions() []*Convolution {
	convolutions := []*Convolution{&n.Stem}
	for _, block := range n.Blocks {
		for i := range block.Path {
			convolutions = append(convolutions, &block.Path[i])
		}
		if block.Shortcut != nil {
			convolutions = append(convolutions, block.Shortcut)
		}
	}
	return convolutions
}

// Clone returns a copy whose convolutions can be reassigned without changing n. The weight slices are shared.
func (n *Network) Clone() *Network {
	clone := &Network{Stem: n.Stem}
	for _, block := range n.Blocks {
		block.Path = slices.Clone(block.Path)
		if block.Shortcut != nil {
			block.Shortcut = new(*block.Shortcut)
		}
		clone.Blocks = append(clone.Blocks, block)
	}
	return clone
}
