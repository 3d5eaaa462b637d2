package adapt

import (
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/testenv"
)

// newTestModel returns a regression with 3 features, one projection to 2 columns, 4 examples and 2 classes.
func newTestModel() *Model {
	return &Model{
		transform: transform{
			scaler:      scaler{means: make([]float64, 3), scales: make([]float64, 3)},
			projections: []*mat.Dense{mat.NewDense(3, 2, nil)},
		},
		classifier: &classifier{
			examples:   examples{rows: mat.NewDense(4, 2, nil), labels: []int{0, 1, 0, 1}, sourceCount: 2},
			classCount: 2,
			weights:    mat.NewDense(4, 2, nil),
		},
	}
}

func encodeAndDecode(t *testing.T, model *Model) (*Model, error) {
	t.Helper()
	content, err := model.MarshalBinary()
	testenv.RequireNoError(t, err)
	decoded := &Model{}
	return decoded, decoded.UnmarshalBinary(content)
}

func TestMissingSourceCountDefaultsToAllExamples(t *testing.T) {
	// A count of 0 is omitted from the header, as in older stored models.
	for storedCount, expectedCount := range map[int]int{0: 4, 2: 2} {
		model := newTestModel()
		model.classifier.examples.sourceCount = storedCount
		decoded, err := encodeAndDecode(t, model)
		testenv.RequireNoError(t, err)
		if _, labels := decoded.Source(); len(labels) != expectedCount {
			t.Errorf("stored count %d: Source has %d examples, expected %d", storedCount, len(labels), expectedCount)
		}
	}
}

func TestUnmarshalErrorsNameTheCause(t *testing.T) {
	for expectedMessage, corrupt := range map[string]func(*Model){
		"invalid class count 5":         func(m *Model) { m.classifier.classCount = 5 },
		"the labels range from -1 to 1": func(m *Model) { m.classifier.examples.labels[0] = -1 },
		"invalid source count 5":        func(m *Model) { m.classifier.examples.sourceCount = 5 },
		"array factor0 has 4 rows":      func(m *Model) { m.transform.projections[0] = mat.NewDense(4, 2, nil) },
		"array examples has 3 columns":  func(m *Model) { m.classifier.examples.rows = mat.NewDense(4, 3, nil) },
		"array weights has 1 columns":   func(m *Model) { m.classifier.weights = mat.NewDense(4, 1, nil) },
	} {
		model := newTestModel()
		corrupt(model)
		_, err := encodeAndDecode(t, model)
		testenv.AssertErrorContains(t, err, expectedMessage)
	}
}
