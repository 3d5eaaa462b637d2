// Package models is the registry of named networks, and the store that downloads and verifies their weights.
// It uses no native code.
//
// [LookupBackbone] returns a registry row, [Store.ReadArtifact] returns its weights, [Backbone.LoadNetwork] parses
// them, and [Network.BuildGraph] returns the ONNX graph that package features runs.
//
// Each architecture is a subpackage. To add a backbone, add a row to [ListBackbones].
package models

import (
	"fmt"
	"slices"

	"github.com/setspan/setspan/models/resnet"
)

// Pooling is the operation with which a network reduces its last layer to one vector per image.
type Pooling string

// AveragePooling is the mean over all spatial positions of the last feature map.
const AveragePooling Pooling = "average"

// Metric is the measure by which the feature vectors of a network are compared.
type Metric string

const (
	// CosineMetric compares the directions of vectors and ignores their norms.
	CosineMetric Metric = "cosine"
	// EuclideanMetric is the Euclidean distance between unnormalized vectors.
	EuclideanMetric Metric = "euclidean"
)

// Backbone is a registry row: a pretrained network that maps an image to a feature vector.
type Backbone struct {
	// Name identifies the backbone in options and in stored models.
	Name string
	// Artifact is the file that holds the pretrained weights.
	Artifact Artifact
	// InputSize is the default width and height of an input image, in pixels.
	InputSize int
	// FaceMargin is the default margin on each side of a face box, as a fraction of the box's width.
	FaceMargin float64
	// Pooling is the reduction that ends the network's graph.
	Pooling Pooling
	// Metric is the measure that suits the feature vectors.
	Metric Metric
	// Dimension is the length of a feature vector.
	Dimension int
	// Precisions lists the supported precisions. With [INT8], the network is a [QuantizableNetwork].
	Precisions []Precision

	// loadPretrained parses the content of Artifact.
	loadPretrained networkLoader
	// loadTuned parses fine-tuned weights. It is nil if the architecture cannot be fine-tuned.
	loadTuned networkLoader
}

// ListBackbones returns all registry rows. The caller may modify the result.
func ListBackbones() []Backbone {
	resNet18 := resnet.NewResNet18()
	resNet50 := resnet.NewResNet50()
	return []Backbone{
		{
			Name: "resnet18",
			Artifact: Artifact{
				FileName:   "resnet18.a1_in1k.safetensors",
				Repository: "timm/resnet18.a1_in1k",
				RemotePath: "model.safetensors",
				SHA256:     "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
				ByteCount:  46807446,
				License:    "Apache-2.0",
			},
			InputSize:      224,
			FaceMargin:     0.25,
			Pooling:        AveragePooling,
			Metric:         CosineMetric,
			Dimension:      512,
			Precisions:     []Precision{FP32, FP16, INT8},
			loadPretrained: newNetworkLoader(resNet18.LoadNetwork),
			loadTuned:      newNetworkLoader(resNet18.LoadTunedNetwork),
		},
		{
			Name: "resnet50",
			Artifact: Artifact{
				FileName:   "resnet50.a1_in1k.safetensors",
				Repository: "timm/resnet50.a1_in1k",
				RemotePath: "model.safetensors",
				SHA256:     "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
				ByteCount:  102469840,
				License:    "Apache-2.0",
			},
			InputSize:      224,
			FaceMargin:     0.25,
			Pooling:        AveragePooling,
			Metric:         CosineMetric,
			Dimension:      2048,
			Precisions:     []Precision{FP32, FP16, INT8},
			loadPretrained: newNetworkLoader(resNet50.LoadNetwork),
			loadTuned:      newNetworkLoader(resNet50.LoadTunedNetwork),
		},
	}
}

// LookupBackbone returns the registry row with the given name, and whether there is one.
func LookupBackbone(name string) (Backbone, bool) {
	for _, backbone := range ListBackbones() {
		if backbone.Name == name {
			return backbone, true
		}
	}
	return Backbone{}, false
}

// SupportsPrecision reports whether b.Precisions contains precision.
func (b Backbone) SupportsPrecision(precision Precision) bool {
	return slices.Contains(b.Precisions, precision)
}

// IsTunable reports whether the network can be fine-tuned.
func (b Backbone) IsTunable() bool {
	return b.loadTuned != nil
}

// LoadNetwork returns the pretrained network, given the verified content of b.Artifact.
// The network aliases artifactContent, which must not be modified afterwards.
func (b Backbone) LoadNetwork(artifactContent []byte) (Network, error) {
	if b.loadPretrained == nil {
		return nil, fmt.Errorf("backbone %q is not from the registry", b.Name)
	}
	network, err := b.loadPretrained(artifactContent)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.Name, err)
	}
	return network, nil
}

// LoadTunedNetwork returns the network whose weights fine-tuning encoded as content.
// The network aliases content, which must not be modified afterwards.
func (b Backbone) LoadTunedNetwork(content []byte) (Network, error) {
	if !b.IsTunable() {
		return nil, fmt.Errorf("backbone %q does not support fine-tuning", b.Name)
	}
	network, err := b.loadTuned(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.Name, err)
	}
	return network, nil
}
