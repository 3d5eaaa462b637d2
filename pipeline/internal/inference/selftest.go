package inference

import (
	"errors"
	"image"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/models"
)

// SelfTest compares devices on a network with random weights, so that nothing is downloaded.
type SelfTest struct {
	network   models.Network
	images    []*image.NRGBA
	reference [][]float32
}

// NewSelfTest runs the network on the CPU in FP32.
func NewSelfTest() (*SelfTest, error) {
	test := &SelfTest{
		network: models.NewRandomNetwork(),
		images:  models.GenerateCalibrationImages(image.Pt(64, 64)),
	}
	reference, err := test.embedImages(features.CPU, features.FP32)
	if err != nil {
		return nil, err
	}
	test.reference = reference
	return test, nil
}

// CompareWithCPU runs the network on device in FP16, and returns the mean cosine with the CPU's features.
func (t *SelfTest) CompareWithCPU(device features.Device) (float64, error) {
	vectors, err := t.embedImages(device, features.FP16)
	if err != nil {
		return 0, err
	}
	return 1 - computeMeanError(vectors, t.reference), nil
}

func (t *SelfTest) embedImages(device features.Device, precision features.Precision) ([][]float32, error) {
	graph, err := t.network.BuildGraph(precision)
	if err != nil {
		return nil, err
	}
	session, err := features.OpenGraph(graph, t.images[0].Rect.Size(), features.SessionSettings{Device: device})
	if err != nil {
		return nil, err
	}
	vectors, err := session.Embed(t.images)
	return vectors, errors.Join(err, session.Close())
}
