// Package imagenet holds the channel statistics that networks pretrained on ImageNet normalize their input with.
package imagenet

// GetMean returns the mean of each channel, in RGB order, on the scale 0 to 255.
func GetMean() [3]float32 {
	return [3]float32{0.485 * 255, 0.456 * 255, 0.406 * 255}
}

// GetDeviation returns the standard deviation of each channel, in RGB order, on the scale 0 to 255.
func GetDeviation() [3]float32 {
	return [3]float32{0.229 * 255, 0.224 * 255, 0.225 * 255}
}
