// Package logmodel classifies sets of frame features with the Grassmann log model:
//
//	frames → frame layer → PCA → log at Q anchors → dense layers → softmax
//
// [Train] fits the whole model. [Layer] is the log layer alone, for callers that supply the bases and the loss.
// [Convolutions] can replace the frame layer, and [Vote] is a baseline without subspaces.
//
// In shapes, d is the feature dimension at the PCA, m is the subspace dimension and Q is the number of anchors.
// The package does not require cgo.
package logmodel
