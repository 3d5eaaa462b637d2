package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func newTestRNG() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func newGaussianMatrix(rows, cols int, rng *rand.Rand) Matrix[float64] {
	matrix := NewMatrix[float64](rows, cols)
	for i := range matrix.Data {
		matrix.Data[i] = rng.NormFloat64()
	}
	return matrix
}

// requireClose fails unless all absolute differences are below tolerance. NaN fails.
func requireClose(t *testing.T, name string, actual, expected []float64, tolerance float64) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s has %d values, expected %d", name, len(actual), len(expected))
	}
	for i := range actual {
		if !(math.Abs(actual[i]-expected[i]) < tolerance) {
			t.Fatalf("%s[%d] = %v, expected %v ± %g", name, i, actual[i], expected[i], tolerance)
		}
	}
}

// estimateGradient returns the central differences of computeLoss, in the layout of param.Gradient.
func estimateGradient(param *Param[float64], computeLoss func() (float64, Matrix[float64])) []float64 {
	const step = 1e-6
	estimates := make([]float64, len(param.Gradient.Data))
	for i := range estimates {
		row := i / param.Gradient.Cols
		if param.ActiveRows != nil {
			row = param.ActiveRows[row]
		}
		value := &param.Value.GetRow(row)[i%param.Gradient.Cols]
		original := *value
		*value = original + step
		lossAbove, _ := computeLoss()
		*value = original - step
		lossBelow, _ := computeLoss()
		*value = original
		estimates[i] = (lossAbove - lossBelow) / (2 * step)
	}
	return estimates
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for _, classCount := range []int{3, 2 * sampledClassCount} {
		rng := newTestRNG()
		dropout := &Dropout[float64]{Rate: 0.3}
		batchNorm := NewBatchNorm[float64](6)
		batchNorm.Scale.Value = newGaussianMatrix(6, 1, rng)
		batchNorm.Shift.Value = newGaussianMatrix(6, 1, rng)
		layers := Sequence[float64]{NewDense[float64](4, 6, 1, rng), batchNorm, &ReLU[float64]{}, dropout}
		classifier := NewClassifier[float64](6, classCount, rng)
		classifier.Weights.Value = newGaussianMatrix(classCount, 6, rng)
		classifier.Smoothing = 0.1
		input := newGaussianMatrix(5, 4, rng)
		labels := []int{0, 2, 1, 2, classCount - 1}
		computeLoss := func() (float64, Matrix[float64]) {
			// Every evaluation must draw the same masks and classes.
			dropout.RNG = newTestRNG()
			dropout.maskPool = nil
			classifier.rng = newTestRNG()
			return classifier.ComputeLoss(layers.Forward(input), labels)
		}

		_, outputGradient := computeLoss()
		inputParam := &Param[float64]{Value: input, Gradient: layers.Backward(outputGradient)}
		params := append(slices.Concat(layers.Params(), classifier.Params()), inputParam)
		var analyticGradients [][]float64
		for _, param := range params {
			analyticGradients = append(analyticGradients, slices.Clone(param.Gradient.Data))
		}
		for i, param := range params {
			name := fmt.Sprintf("%d classes, parameter %d: gradient", classCount, i)
			requireClose(t, name, analyticGradients[i], estimateGradient(param, computeLoss), 1e-7)
		}
	}
}

func TestSparseAdamMatchesPyTorch(t *testing.T) {
	// This is x after three steps of torch.optim.Adam(lr=0.1) on the loss x², from x = 1, in float64.
	const expected = 0.7015862729460302
	param := newParam[float64](2, 1)
	copy(param.Value.Data, []float64{1, 1})
	for _, row := range []int{0, 0, 1, 0, 1, 1} {
		selected := param.selectRows([]int{row})
		selected.Gradient.Data[0] = 2 * param.Value.Data[row]
		ApplyAdamStep([]*Param[float64]{param}, 0.1, 1)
	}
	requireClose(t, "value", param.Value.Data, []float64{expected, expected}, 1e-12)
}

// After one batch, the running statistics equal that batch's statistics.
func TestFoldedBatchNormMatchesForwardAfterOneBatch(t *testing.T) {
	rng := newTestRNG()
	dense := NewDense[float64](4, 3, 1, rng)
	dense.Bias.Value = newGaussianMatrix(3, 1, rng)
	batchNorm := NewBatchNorm[float64](3)
	batchNorm.Scale.Value = newGaussianMatrix(3, 1, rng)
	batchNorm.Shift.Value = newGaussianMatrix(3, 1, rng)
	input := newGaussianMatrix(7, 4, rng)

	expected := batchNorm.Forward(dense.Forward(input))
	actual := batchNorm.FoldInto(dense.AsAffine()).MapRows(input)
	requireClose(t, "folded output", actual.Data, expected.Data, 1e-12)
}

func TestParallelProductsMatchGonum(t *testing.T) {
	for _, shape := range []struct{ rows, inner, cols int }{{9001, 50, 41}, {41, 9001, 50}, {50, 41, 9001}} {
		a := newGaussianMatrix(shape.inner, shape.rows, newTestRNG())
		b := newGaussianMatrix(shape.inner, shape.cols, newTestRNG())
		var expected mat.Dense
		expected.Mul(a.AsColumns(), b.AsColumns().T())

		serial := NewMatrix[float64](shape.rows, shape.cols)
		serial.SetProductInParallel(1, a.AsTransposedFactor(), b.AsFactor())
		threaded := NewMatrix[float64](shape.rows, shape.cols)
		threaded.SetProductInParallel(3, a.AsTransposedFactor(), b.AsFactor())
		if !slices.Equal(serial.Data, threaded.Data) {
			t.Errorf("shape %+v: the products on 1 and 3 threads differ, expected identical values", shape)
		}
		requireClose(t, fmt.Sprintf("shape %+v: product", shape), threaded.Data, expected.RawMatrix().Data, 1e-9)
	}
}

func TestDropoutPreservesMean(t *testing.T) {
	const valueCount, rate = 100_000, 0.2
	dropout := Dropout[float32]{Rate: rate, RNG: newTestRNG()}
	ones := Matrix[float32]{Rows: 1, Cols: valueCount, Data: slices.Repeat([]float32{1}, valueCount)}
	var zeroCount, sum float64
	for _, value := range dropout.Forward(ones).Data {
		sum += float64(value)
		if value == 0 {
			zeroCount++
		}
	}
	if fraction := zeroCount / valueCount; math.Abs(fraction-rate) > 0.01 {
		t.Errorf("fraction of zeros = %g, expected %g ± 0.01", fraction, rate)
	}
	if mean := sum / valueCount; math.Abs(mean-1) > 0.01 {
		t.Errorf("mean = %g, expected 1 ± 0.01", mean)
	}
}
