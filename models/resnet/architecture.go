package resnet

import "fmt"

const (
	stemKernelSize = 7
	stemStride     = 2
	stemChannels   = 64
	// bottleneckExpansion is the ratio of a bottleneck block's output channels to its inner channels.
	bottleneckExpansion = 4
)

// Architecture is the topology of a ResNet, without weights.
type Architecture struct {
	blocksPerStage [StageCount]int
	// isBottleneck selects blocks of 1×1, 3×3 and 1×1 convolutions instead of two 3×3 convolutions.
	isBottleneck bool
}

// NewResNet18 returns the architecture of ResNet-18.
func NewResNet18() Architecture {
	return Architecture{blocksPerStage: [StageCount]int{2, 2, 2, 2}}
}

// NewResNet50 returns the architecture of ResNet-50, with the stride in the 3×3 convolutions (version 1.5).
func NewResNet50() Architecture {
	return Architecture{blocksPerStage: [StageCount]int{3, 4, 6, 3}, isBottleneck: true}
}

// newEmptyNetwork returns a network whose Filters, Gain and Bias are all nil.
func (a Architecture) newEmptyNetwork() *Network {
	network := &Network{Stem: Convolution{
		Name:           "conv1",
		InputChannels:  3,
		OutputChannels: stemChannels,
		KernelSize:     stemKernelSize,
		Stride:         stemStride,
		batchNormName:  "bn1",
	}}
	channels := stemChannels
	for stage := 1; stage <= StageCount; stage++ {
		for blockIndex := range a.blocksPerStage[stage-1] {
			block := a.newBlock(stage, blockIndex, channels)
			network.Blocks = append(network.Blocks, block)
			channels = block.getLastConvolution().OutputChannels
		}
	}
	return network
}

func (a Architecture) newBlock(stage, blockIndex, inputChannels int) Block {
	block := Block{Name: fmt.Sprintf("layer%d.%d", stage, blockIndex), Stage: stage}
	innerChannels := stemChannels << (stage - 1)
	stride := 1
	if stage > 1 && blockIndex == 0 {
		stride = 2
	}
	if a.isBottleneck {
		block.Path = []Convolution{
			{OutputChannels: innerChannels, KernelSize: 1, Stride: 1},
			{OutputChannels: innerChannels, KernelSize: 3, Stride: stride},
			{OutputChannels: bottleneckExpansion * innerChannels, KernelSize: 1, Stride: 1},
		}
	} else {
		block.Path = []Convolution{
			{OutputChannels: innerChannels, KernelSize: 3, Stride: stride},
			{OutputChannels: innerChannels, KernelSize: 3, Stride: 1},
		}
	}

	channels := inputChannels
	for i := range block.Path {
		convolution := &block.Path[i]
		convolution.Name = fmt.Sprintf("%s.conv%d", block.Name, i+1)
		convolution.batchNormName = fmt.Sprintf("%s.bn%d", block.Name, i+1)
		convolution.Stage = stage
		convolution.InputChannels = channels
		channels = convolution.OutputChannels
	}
	if channels != inputChannels {
		block.Shortcut = &Convolution{
			Name:           block.Name + ".downsample.0",
			Stage:          stage,
			InputChannels:  inputChannels,
			OutputChannels: channels,
			KernelSize:     1,
			Stride:         stride,
			batchNormName:  block.Name + ".downsample.1",
		}
	}
	return block
}
