// Package onnxgraph defines the types that architecture packages share with package models, which re-exports them.
package onnxgraph

import "image"

// Graph is an ONNX model with all that is needed to run it on images.
type Graph struct {
	// Model is the content of an .onnx file.
	Model []byte
	// InputName names the only input: a uint8 tensor whose first axis is the batch.
	InputName string
	// OutputName names the float32 output, which holds one vector per image.
	OutputName string
	// InputFormat converts an image to its part of the input tensor.
	InputFormat InputFormat
	// ChannelsLast is set if a GPU should run the convolutions in NHWC layout, which tensor cores need for FP16.
	ChannelsLast bool
}

// InputFormat is the layout of one image in a uint8 input tensor.
type InputFormat interface {
	// GetImageShape returns the shape of the input tensor for images of the given size, without the batch axis.
	GetImageShape(size image.Point) []int
	// PackImage writes source to the start of destination, which must hold at least as many bytes as
	// GetImageShape describes. source.Stride must be 4 times the width of source.
	PackImage(destination []byte, source *image.NRGBA)
}

// INT8Settings control static 8-bit quantization. The zero value suits a CPU with 8-bit dot product instructions.
type INT8Settings struct {
	// Unsigned stores the filters as uint8 instead of int8, with identical results. It is slower, but an x86 CPU
	// without VNNI saturates when it multiplies uint8 by int8. The default is false.
	Unsigned bool
	// Threads is the number of goroutines that quantize filters. The default is the number of cores.
	Threads int
}

// RGBFormat is the [InputFormat] of shape height×width×3, in RGB order.
type RGBFormat struct{}

// GetImageShape implements [InputFormat].
func (RGBFormat) GetImageShape(size image.Point) []int {
	return []int{size.Y, size.X, 3}
}

// PackImage implements [InputFormat].
func (RGBFormat) PackImage(destination []byte, source *image.NRGBA) {
	size := source.Rect.Size()
	PackRGB(destination, source.Pix[:4*size.X*size.Y])
}

// PackRGB copies RGBA pixels to destination without their alpha channel. pixels must hold at least one pixel.
func PackRGB(destination, pixels []byte) {
	for len(pixels) >= 8 && len(destination) >= 4 {
		// One 4-byte copy is faster than a 3-byte copy. The next pixel overwrites the alpha value.
		*(*[4]byte)(destination) = [4]byte(pixels)
		destination = destination[3:]
		pixels = pixels[4:]
	}
	copy(destination, pixels[:3])
}
