package openset

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/testenv"
)

const testFeatureCount = 40

// generateFrames returns frameCount Gaussian samples around a mean that depends only on class.
func generateFrames(class, frameCount int, noiseStdDev float64, rng *rand.Rand) [][]float32 {
	frames := make([][]float32, frameCount)
	for i := range frames {
		classRNG := rand.New(rand.NewPCG(0, uint64(class)))
		frames[i] = make([]float32, testFeatureCount)
		for j := range frames[i] {
			frames[i][j] = float32(5 + classRNG.NormFloat64() + noiseStdDev*rng.NormFloat64())
		}
	}
	return frames
}

func fitRejector(t *testing.T, sets []Set) *Rejector {
	t.Helper()
	rejector, err := Fit(t.Context(), sets, Settings{})
	testenv.RequireNoError(t, err)
	return rejector
}

// measureAcceptanceRate returns the fraction of probeCount probes that rejector accepts as their nearest class.
func measureAcceptanceRate(rejector *Rejector, probeCount int, generateProbe func(i int) [][]float32) float64 {
	acceptedCount := 0
	for i := range probeCount {
		projection := rejector.ProjectSets(generateProbe(i))[0]
		if rejector.computeGenuineProbability(projection, projection.FindNearestClass()) >= 0.5 {
			acceptedCount++
		}
	}
	return float64(acceptedCount) / float64(probeCount)
}

func subtractVectors(minuend, subtrahend []float32) *mat.VecDense {
	difference := mat.NewVecDense(len(minuend), nil)
	for i := range minuend {
		difference.SetVec(i, float64(minuend[i]-subtrahend[i]))
	}
	return difference
}

func TestMetricEqualsRegularizedMahalanobisDistance(t *testing.T) {
	rng := newSeededRNG()
	rowsByClass := [][][]float32{generateFrames(0, 9, 1, rng), generateFrames(1, 7, 1, rng)}
	m, err := fitMetric(rowsByClass)
	testenv.RequireNoError(t, err)

	scatter := mat.NewSymDense(testFeatureCount, nil)
	for _, rows := range rowsByClass {
		for _, row := range rows {
			scatter.SymRankOne(scatter, 1, subtractVectors(row, computeMean(rows)))
		}
	}
	lambda := ridgeFraction * scatter.Trace()
	for i := range testFeatureCount {
		scatter.SetSym(i, i, scatter.At(i, i)+lambda)
	}

	probe := generateFrames(2, 1, 1, rng)
	for class, actual := range m.projectPoints(probe).computeSquaredDistances(m.classPoints).GetRow(0) {
		delta := subtractVectors(probe[0], computeMean(rowsByClass[class]))
		var solution mat.VecDense
		testenv.RequireNoError(t, solution.SolveVec(scatter, delta))
		expected := lambda * mat.Dot(delta, &solution)
		if math.Abs(float64(actual)/expected-1) > 1e-3 {
			t.Errorf("squared distance to class %d is %v, expected %v", class, actual, expected)
		}
	}
}

func TestEstimatedErrorRatesMatchMeasuredRates(t *testing.T) {
	const (
		classCount   = 16
		setsPerClass = 4
		noiseStdDev  = 1.5
		probeCount   = 400
		tolerance    = 0.12
	)
	rng := newSeededRNG()
	var sets []Set
	for i := range setsPerClass * classCount {
		class := i / setsPerClass
		sets = append(sets, Set{Frames: generateFrames(class, 16, noiseStdDev, rng), Class: class})
	}
	content, err := fitRejector(t, sets).Encode()
	testenv.RequireNoError(t, err)
	rejector, err := Decode(content, classCount, testFeatureCount)
	testenv.RequireNoError(t, err)

	totalErrorRates := map[int]float64{}
	for _, lengthIndex := range []int{0, 4} {
		frameCount := 1 << lengthIndex
		falseRejectionRate := 1 - measureAcceptanceRate(rejector, probeCount, func(i int) [][]float32 {
			return generateFrames(i%classCount, frameCount, noiseStdDev, rng)
		})
		fpir := measureAcceptanceRate(rejector, probeCount, func(i int) [][]float32 {
			return generateFrames(classCount+i, frameCount, noiseStdDev, rng)
		})
		expected := rejector.ThresholdsByLength[lengthIndex]
		if math.Abs(falseRejectionRate-expected.FalseRejectionRate) > tolerance {
			t.Errorf("%d frames: false rejection rate is %.2f, expected %.2f ± %v",
				frameCount, falseRejectionRate, expected.FalseRejectionRate, tolerance)
		}
		if math.Abs(fpir-expected.FPIR) > tolerance {
			t.Errorf("%d frames: FPIR is %.2f, expected %.2f ± %v", frameCount, fpir, expected.FPIR, tolerance)
		}
		totalErrorRates[frameCount] = falseRejectionRate + fpir
	}
	if totalErrorRates[16] > min(0.15, totalErrorRates[1]/2) {
		t.Errorf("total error rate at 16 frames is %.2f, expected at most 0.15 and half of the %.2f at 1 frame",
			totalErrorRates[16], totalErrorRates[1])
	}
}

func TestHeldOutOutlierFramesDoNotRaiseFPIR(t *testing.T) {
	const classCount = 4
	rng := newSeededRNG()
	var sets []Set
	for class := range classCount {
		frames := generateFrames(class, 2, 0.3, rng)
		outlier := generateFrames((class+1)%classCount, 1, 2, rng)
		sets = append(sets, Set{Frames: slices.Concat(frames, outlier), Class: class})
	}
	fpir := measureAcceptanceRate(fitRejector(t, sets), 200, func(i int) [][]float32 {
		return generateFrames(classCount+i, 8, 0.3, rng)
	})
	if fpir > 0.25 {
		t.Errorf("FPIR is %.2f, expected at most 0.25", fpir)
	}
}

func TestLowDistanceRatioOverridesMarginDeficit(t *testing.T) {
	const classCount = 16
	rng := newSeededRNG()
	var sets []Set
	for class := range classCount {
		sets = append(sets, Set{Frames: generateFrames(class, 16, 0.5, rng), Class: class})
	}
	rejector := fitRejector(t, sets)
	for i := range rejector.ThresholdsByLength {
		rejector.ThresholdsByLength[i].MaxMarginDeficit = -1 // Every probe exceeds it.
	}

	genuineAcceptanceRate := measureAcceptanceRate(rejector, 200, func(i int) [][]float32 {
		return generateFrames(i%classCount, 8, 0.5, rng)
	})
	if genuineAcceptanceRate < 0.95 {
		t.Errorf("genuine acceptance rate is %.2f, expected at least 0.95", genuineAcceptanceRate)
	}
	fpir := measureAcceptanceRate(rejector, 200, func(i int) [][]float32 {
		return generateFrames(classCount+i, 8, 0.5, rng)
	})
	if fpir > 0.05 {
		t.Errorf("FPIR is %.2f, expected at most 0.05", fpir)
	}
}

func TestFitTemperatureMatchesConfidenceToAccuracy(t *testing.T) {
	// The confidence is 0.95 and the accuracy 0.75.
	scores := []float64{0.95, 0.05}
	var sets []ScoredSet
	for _, class := range slices.Repeat([]int{0, 0, 0, 1}, 100) {
		sets = append(sets, ScoredSet{Scores: scores, Class: class})
	}
	rejector := &Rejector{}
	rejector.FitTemperature(sets)
	actual := applyTemperature(scores, rejector.InverseTemperature)[0]
	if math.Abs(actual-0.75) > 0.01 {
		t.Errorf("confidence at inverse temperature %v is %v, expected 0.75", rejector.InverseTemperature, actual)
	}
}

func TestDegenerateClassesGiveValidScores(t *testing.T) {
	zeroFrame := make([]float32, 3)
	maxFrame := slices.Repeat([]float32{math.MaxFloat32}, 3)
	for name, framesByClass := range map[string][2][][]float32{
		"zero frames":         {{zeroFrame}, {zeroFrame}},
		"maximum float32":     {{maxFrame, maxFrame}, {maxFrame, zeroFrame}},
		"one frame per class": {{{1, 2, 3}}, {{-1, 0, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			rejector := fitRejector(t, []Set{{Frames: framesByClass[0]}, {Frames: framesByClass[1], Class: 1}})
			_, err := rejector.Encode() // It fails on a NaN or infinite threshold.
			testenv.RequireNoError(t, err)
			score := rejector.CalibrateScores([]float64{1, 0}, rejector.ProjectSets(framesByClass[0])[0])[0]
			if math.IsNaN(score) || score < 0 || score > 1 {
				t.Errorf("score is %v, expected a value in [0, 1]", score)
			}
		})
	}
}

func TestDecodeErrorsNameTheCause(t *testing.T) {
	rng := newSeededRNG()
	sets := []Set{{Frames: generateFrames(0, 4, 1, rng)}, {Frames: generateFrames(1, 4, 1, rng), Class: 1}}
	for expectedMessage, corrupt := range map[string]func(*Rejector){
		"array means is 3×40, but the model has 2 classes and 40 features": func(r *Rejector) {
			r.metric.classMeans = nn.NewMatrix[float32](3, testFeatureCount)
		},
		"array shrink is 1×39":      func(r *Rejector) { r.metric.whitening = nn.NewMatrix[float32](1, 39) },
		"invalid exponent 0":        func(r *Rejector) { r.InverseTemperature = 0 },
		"limits is empty":           func(r *Rejector) { r.ThresholdsByLength = nil },
		"invalid limits[2].width 0": func(r *Rejector) { r.ThresholdsByLength[2].MarginDeficitScale = 0 },
	} {
		rejector := fitRejector(t, sets)
		corrupt(rejector)
		content, err := rejector.Encode()
		testenv.RequireNoError(t, err)
		_, err = Decode(content, len(sets), testFeatureCount)
		testenv.AssertErrorContains(t, err, expectedMessage)
	}
}
