package classic

import (
	"bytes"
	"fmt"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/nn"
)

const (
	encodingVersion = 1

	headerEntry       = "classic.json"
	basisVectorsArray = "directions"
	axesArray         = "axes"
	pointsArray       = "points"
)

// MarshalBinary returns the model as an .npz archive, without loss of precision.
func (m *Model) MarshalBinary() ([]byte, error) {
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	writer.WriteJSON(headerEntry, m.header)
	npz.WriteMatrix(writer, basisVectorsArray, m.basisVectors.ListRows())
	if m.discriminant != nil {
		npz.WriteMatrix(writer, axesArray, m.discriminant.axes.ListRows())
		npz.WriteMatrix(writer, pointsArray, m.discriminant.points.ListRows())
	}
	err := writer.Close()
	return content.Bytes(), err
}

// UnmarshalBinary reads the output of [Model.MarshalBinary]. It fails, and leaves m unchanged, if the header and the
// shapes of the arrays are inconsistent.
func (m *Model) UnmarshalBinary(content []byte) error {
	var decoded Model
	reader, err := npz.OpenVersioned(content, headerEntry, encodingVersion, &decoded.header)
	if err != nil {
		return err
	}
	decoded.basisVectors, err = readMatrix[float32](reader, basisVectorsArray)
	if err != nil {
		return err
	}
	if err := validateHeader(decoded.header, decoded.basisVectors.Rows); err != nil {
		return fmt.Errorf("%s: %w", headerEntry, err)
	}
	if reader.HasEntry(axesArray) {
		decoded.discriminant, err = readDiscriminant(reader, len(decoded.Ranks))
		if err != nil {
			return err
		}
	}
	*m = decoded
	return nil
}

// validateHeader checks the labels, and that the ranks partition the vectorCount stored basis vectors.
func validateHeader(stored header, vectorCount int) error {
	if err := validateLabels(stored.Labels); err != nil {
		return err
	}
	if len(stored.Ranks) != len(stored.Labels) {
		return fmt.Errorf("ranks has %d entries, but labels has %d", len(stored.Ranks), len(stored.Labels))
	}
	totalRank := 0
	for i, rank := range stored.Ranks {
		if rank < 1 || rank > vectorCount {
			return fmt.Errorf("invalid ranks[%d] %d: expected a value in [1, %d]", i, rank, vectorCount)
		}
		totalRank += rank
	}
	if totalRank != vectorCount {
		return fmt.Errorf("the ranks sum to %d, but array %s has %d rows", totalRank, basisVectorsArray, vectorCount)
	}
	return nil
}

func readDiscriminant(reader *npz.Reader, setCount int) (*discriminant, error) {
	axes, err := readMatrix[float64](reader, axesArray)
	if err != nil {
		return nil, err
	}
	if axes.Rows != setCount {
		return nil, fmt.Errorf("array %s has %d rows, expected %d", axesArray, axes.Rows, setCount)
	}
	points, err := readMatrix[float64](reader, pointsArray)
	if err != nil {
		return nil, err
	}
	if points.Rows != axes.Rows || points.Cols != axes.Cols {
		return nil, fmt.Errorf("array %s is %d×%d, expected %d×%d",
			pointsArray, points.Rows, points.Cols, axes.Rows, axes.Cols)
	}
	return &discriminant{axes: axes, points: points}, nil
}

func readMatrix[T nn.Float](reader *npz.Reader, name string) (nn.Matrix[T], error) {
	rows, err := npz.ReadMatrix[T](reader, name)
	if err != nil {
		return nn.Matrix[T]{}, err
	}
	return nn.NewMatrixFromRows(rows), nil
}
