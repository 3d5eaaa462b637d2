// Package inference runs backbones: it loads and caches their sessions, batches their input, and calibrates INT8.
package inference

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"image"

	"github.com/setspan/setspan/features"
)

// PixelsBackbone names the backbone whose features are gray levels.
const PixelsBackbone = "pixels"

// BackboneSpec identifies a function from images to features. It is comparable.
type BackboneSpec struct {
	// Name is a name in the registry, [PixelsBackbone], or "" for a user's ONNX model.
	Name string
	// SHA256 is the checksum of the weights or of the ONNX model.
	SHA256 string
	// ONNX says how to feed a user's model. Its Size is not set.
	ONNX features.Signature
	// IsTuned is set if the weights were fine-tuned, and so are not the registry's artifact.
	IsTuned bool
	// Size is that of the input image.
	Size image.Point
}

// IsUserModel reports whether the backbone is a user's ONNX model, which runs as it was exported.
func (s BackboneSpec) IsUserModel() bool { return s.Name == "" }

// Network is a backbone with what one run needs to load it.
type Network struct {
	Spec BackboneSpec
	// DisplayName stands for the backbone in messages.
	DisplayName string
	// Weights has the checksum Spec.SHA256. If it is nil, a registered backbone's are read from the store.
	Weights []byte
	// Precision is empty for FP32.
	Precision features.Precision
	// Calibration is required for INT8.
	Calibration *Calibration
}

// NetworkKey is equal for networks that compute the same features.
type NetworkKey struct {
	Spec         BackboneSpec
	Precision    features.Precision
	RangesSHA256 string
}

// GetKey returns the network's identity.
func (n Network) GetKey() NetworkKey {
	key := NetworkKey{Spec: n.Spec, Precision: cmp.Or(n.Precision, features.FP32)}
	if n.Precision == features.INT8 {
		key.RangesSHA256 = n.Calibration.SHA256
	}
	return key
}

// VerifyWeights checks Weights, if there are any, against Spec.SHA256.
func (n Network) VerifyWeights() error {
	if n.Weights != nil && ComputeChecksum(n.Weights) != n.Spec.SHA256 {
		return fmt.Errorf("the stored network %s does not have its recorded checksum %s", n.DisplayName, n.Spec.SHA256)
	}
	return nil
}

// ComputeChecksum returns the SHA-256 of content in hexadecimal.
func ComputeChecksum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }
