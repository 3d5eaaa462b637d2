package adapt_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/adapt"
	"github.com/setspan/setspan/internal/testenv"
)

const featureCount = 40

// generateDomain returns classSizes[c] noisy rows of each class c. Each feature has a gain and an offset whose
// magnitude is set by shift, and which are the identity at shift 0. The first feature is always 0.
func generateDomain(seed uint64, shift float64, classSizes ...int) adapt.LabeledRows {
	noiseRNG := rand.New(rand.NewPCG(seed, 0))
	var labels []int
	var values []float64
	for class, classSize := range classSizes {
		for range classSize {
			classRNG := rand.New(rand.NewPCG(uint64(class), 1))
			shiftRNG := rand.New(rand.NewPCG(0, 2))
			labels = append(labels, class)
			values = append(values, 0)
			for range featureCount - 1 {
				value := classRNG.NormFloat64() + 0.7*noiseRNG.NormFloat64()
				gain := math.Exp(0.3 * shift * shiftRNG.NormFloat64())
				offset := 0.5 * shift * shiftRNG.NormFloat64()
				values = append(values, value*gain+offset)
			}
		}
	}
	return adapt.LabeledRows{Rows: mat.NewDense(len(labels), featureCount, values), Classes: labels}
}

func assertAccuracy(t *testing.T, model *adapt.Model, data adapt.LabeledRows, minAccuracy float64) {
	t.Helper()
	correctCount := 0
	for i, scores := range must(model.ScoreRows(data.Rows)) {
		if floats.MaxIdx(scores) == data.Classes[i] {
			correctCount++
		}
	}
	accuracy := float64(correctCount) / float64(len(data.Classes))
	if accuracy < minAccuracy {
		t.Errorf("accuracy with %q is %v, expected at least %v", model.Report().Choices, accuracy, minAccuracy)
	}
}

// assertRoundTripKeepsScores also fails for a NaN score, which equals no value.
func assertRoundTripKeepsScores(t *testing.T, model *adapt.Model, rows mat.Matrix) {
	t.Helper()
	var decoded adapt.Model
	testenv.RequireNoError(t, decoded.UnmarshalBinary(must(model.MarshalBinary())))
	actual := must(decoded.ScoreRows(rows))
	for i, expected := range must(model.ScoreRows(rows)) {
		if !slices.Equal(actual[i], expected) {
			t.Errorf("scores of row %d after decoding are %v, expected %v", i, actual[i], expected)
			return
		}
	}
}

func assertSetClass(t *testing.T, model *adapt.Model, rows mat.Matrix, expectedClass int) {
	t.Helper()
	scores := must(model.Scores(rows))
	if actualClass := floats.MaxIdx(scores); actualClass != expectedClass {
		t.Errorf("best class of the set is %d, expected %d", actualClass, expectedClass)
	}
	if sum := floats.Sum(scores); math.Abs(sum-1) > 1e-9 {
		t.Errorf("sum of the set's scores is %v, expected 1", sum)
	}
}

func TestEveryMethodGeneralizesAndRoundTrips(t *testing.T) {
	source := generateDomain(1, 0, 20, 20, 20, 20)
	target := generateDomain(2, 1, 25, 25, 20, 15)
	heldOut := generateDomain(3, 1, 20, 20, 20, 20)
	setOfClass2 := generateDomain(4, 1, 0, 0, 5)
	// A zero row must not produce NaN.
	source.Rows.(*mat.Dense).SetRow(0, make([]float64, featureCount))
	target.Rows.(*mat.Dense).SetRow(0, make([]float64, featureCount))

	for _, method := range []adapt.Method{adapt.Geodesic, adapt.Sampled, adapt.PCA, adapt.None} {
		for _, settings := range []adapt.Settings{
			{Method: method, Classifier: adapt.Auto, Normalize: adapt.L2},
			{Method: method, Classifier: adapt.NN, Normalize: adapt.L1},
			{Method: method, Classifier: adapt.PLS, Normalize: adapt.NoNormalization},
		} {
			t.Run(fmt.Sprintf("%s/%s", method, settings.Classifier), func(t *testing.T) {
				model := must(adapt.Fit(t.Context(), source, target.Rows, adapt.LabeledRows{}, settings))
				assertRoundTripKeepsScores(t, model, target.Rows)
				assertAccuracy(t, model, heldOut, 0.9)
				assertSetClass(t, model, setOfClass2.Rows, 2)
			})
		}
	}
}

func TestAutoAdaptsOnlyToTargetWithMostClasses(t *testing.T) {
	source := generateDomain(1, 0, slices.Repeat([]int{15}, 8)...)
	for name, testCase := range map[string]struct {
		classSizes      []int
		expectedAdapted bool
	}{
		"all classes": {[]int{20, 20, 20, 20, 10, 10, 10, 10}, true},
		"one class":   {[]int{0, 60}, false},
		"two classes": {[]int{30, 0, 0, 30}, false},
		"one row":     {[]int{1}, false},
	} {
		t.Run(name, func(t *testing.T) {
			target := generateDomain(2, 1, testCase.classSizes...)
			model := must(adapt.Fit(t.Context(), source, target.Rows, adapt.LabeledRows{}, adapt.Settings{}))
			assertAccuracy(t, model, target, 0.95)
			choices := strings.Join(model.Report().Choices, "; ")
			actualAdapted := !strings.Contains(choices, "not adapted")
			if actualAdapted != testCase.expectedAdapted {
				t.Errorf("adapted is %t (%s), expected %t", actualAdapted, choices, testCase.expectedAdapted)
			}
		})
	}
}

func TestLabeledTargetRowsAddClass(t *testing.T) {
	source := generateDomain(1, 0, 20, 20, 20, 20, 20)
	target := generateDomain(2, 1, 20, 20, 20, 20, 20, 20)
	labeledTarget := generateDomain(3, 1, 3, 3, 3, 3, 3, 3)
	for _, classifier := range []adapt.Classifier{adapt.Auto, adapt.NN} {
		settings := adapt.Settings{Classifier: classifier}
		model := must(adapt.Fit(t.Context(), source, target.Rows, labeledTarget, settings))
		assertAccuracy(t, model, target, 0.95)
	}
}

func TestFitErrorsNameTheCause(t *testing.T) {
	valid := generateDomain(1, 0, 9, 9)
	withNaN := generateDomain(2, 0, 9, 9)
	withNaN.Rows.(*mat.Dense).Set(4, 2, math.NaN())
	withTwoLabels := adapt.LabeledRows{Rows: valid.Rows, Classes: []int{0, 1}}

	for expectedMessage, testCase := range map[string]struct {
		source   adapt.LabeledRows
		target   mat.Matrix
		settings adapt.Settings
	}{
		"the source has 40 features and the target 3": {source: valid, target: mat.NewDense(5, 3, nil)},
		"the target: row 4 contains NaN":              {source: valid, target: withNaN.Rows},
		"the source: row 4 contains NaN":              {source: withNaN, target: valid.Rows},
		"at least two classes":                        {source: generateDomain(1, 0, 9), target: valid.Rows},
		"the 2 classes range from 0 to 2":             {source: generateDomain(1, 0, 9, 0, 9), target: valid.Rows},
		"the source has no rows":                      {target: valid.Rows},
		"the target has no rows":                      {source: valid},
		"the source has 18 rows and 2 class labels":   {source: withTwoLabels, target: valid.Rows},
		"the target is too small for the dimension 10": {
			source:   valid,
			target:   generateDomain(2, 0, 3, 3).Rows,
			settings: adapt.Settings{Dim: 10},
		},
		"5 rows of 40 features have rank 0": {
			source:   valid,
			target:   mat.NewDense(5, featureCount, nil),
			settings: adapt.Settings{Classifier: adapt.NN},
		},
		`invalid Settings.Method "coral"`: {
			source:   valid,
			target:   valid.Rows,
			settings: adapt.Settings{Method: "coral"},
		},
	} {
		_, err := adapt.Fit(t.Context(), testCase.source, testCase.target, adapt.LabeledRows{}, testCase.settings)
		testenv.AssertErrorContains(t, err, expectedMessage)
	}
}
