package openset

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/nn"
)

// These entry names, the JSON tags of [Calibration] and [Thresholds], and the [Evidence] values are stored in model
// files. They must not change, even where they differ from the Go names.
const (
	headerEntry     = "gate.json"
	classMeansArray = "means"
	whiteningArray  = "shrink"
)

const encodingVersion = 1

type header struct {
	Version int `json:"version"`
	Calibration
}

// Encode returns the rejector as an .npz archive.
func (r *Rejector) Encode() ([]byte, error) {
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	writer.WriteJSON(headerEntry, header{Version: encodingVersion, Calibration: r.Calibration})
	npz.WriteMatrix(writer, classMeansArray, r.metric.classMeans.ListRows())
	npz.WriteMatrix(writer, whiteningArray, r.metric.whitening.ListRows())
	err := writer.Close()
	return content.Bytes(), err
}

// Decode reads the output of [Rejector.Encode]. It fails unless the rejector has classCount classes and featureCount
// features.
func Decode(content []byte, classCount, featureCount int) (*Rejector, error) {
	var stored header
	reader, err := npz.OpenVersioned(content, headerEntry, encodingVersion, &stored)
	if err != nil {
		return nil, err
	}
	m, err := readMetric(reader, classCount, featureCount)
	if err != nil {
		return nil, fmt.Errorf("open-set rejector: %w", err)
	}
	if err := validateCalibration(stored.Calibration); err != nil {
		return nil, fmt.Errorf("open-set rejector: %s: %w", headerEntry, err)
	}
	return &Rejector{metric: m, Calibration: stored.Calibration}, nil
}

func readMetric(reader *npz.Reader, classCount, featureCount int) (*metric, error) {
	classMeans, err := npz.ReadMatrix[float32](reader, classMeansArray)
	if err != nil {
		return nil, err
	}
	if len(classMeans) != classCount || len(classMeans[0]) != featureCount {
		return nil, fmt.Errorf("array %s is %d×%d, but the model has %d classes and %d features",
			classMeansArray, len(classMeans), len(classMeans[0]), classCount, featureCount)
	}
	whitening, err := npz.ReadMatrix[float32](reader, whiteningArray)
	if err != nil {
		return nil, err
	}
	if len(whitening) > maxResiduals || len(whitening[0]) != featureCount {
		return nil, fmt.Errorf("array %s is %d×%d: expected at most %d rows of %d features",
			whiteningArray, len(whitening), len(whitening[0]), maxResiduals, featureCount)
	}
	return newMetric(nn.NewMatrixFromRows(classMeans), nn.NewMatrixFromRows(whitening)), nil
}

// validateCalibration checks a decoded calibration. Its errors name the JSON keys.
func validateCalibration(calibration Calibration) error {
	if calibration.InverseTemperature <= 0 {
		return fmt.Errorf("invalid exponent %g: expected a positive value", calibration.InverseTemperature)
	}
	if len(calibration.ThresholdsByLength) == 0 {
		return errors.New("limits is empty: expected at least one entry")
	}
	for i, thresholds := range calibration.ThresholdsByLength {
		if scale := thresholds.MarginDeficitScale; scale <= 0 {
			return fmt.Errorf("invalid limits[%d].width %g: expected a positive value", i, scale)
		}
	}
	return nil
}
