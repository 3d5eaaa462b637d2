package classic

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/subspace"
)

const (
	testClassCount = 3
	lightingCount  = 6
	nuisanceCount  = 20
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// generateSet returns three noisy frames. The first encodes class and a random nuisance feature. The other two encode
// random lighting conditions, which are common to all classes.
func generateSet(class int, rng *rand.Rand) Set {
	const featureCount = testClassCount + lightingCount + nuisanceCount
	noise := make([]float64, 3*featureCount)
	for i := range noise {
		noise[i] = 0.02 * rng.NormFloat64()
	}
	frames := mat.NewDense(3, featureCount, noise)
	frames.Set(0, class, 1)
	frames.Set(0, testClassCount+lightingCount+rng.IntN(nuisanceCount), 1)
	for i, lighting := range rng.Perm(lightingCount)[:2] {
		frames.Set(1+i, testClassCount+lighting, 1)
	}
	return Set{Frames: frames, Class: class}
}

func generateSets(setCount int, rng *rand.Rand) []Set {
	sets := make([]Set, setCount)
	for i := range sets {
		sets[i] = generateSet(i%testClassCount, rng)
	}
	return sets
}

func countErrors(model *Model, probes []Set) int {
	errorCount := 0
	for _, probe := range probes {
		if floats.MaxIdx(must(model.Scores(probe.Frames))) != probe.Class {
			errorCount++
		}
	}
	return errorCount
}

func TestKernelEqualsMeanSquaredCosine(t *testing.T) {
	const probeRank = 2
	rng := rand.New(rand.NewPCG(1, 1))
	bases := []*mat.Dense{must(subspace.Random(9, 4, rng)), must(subspace.Random(9, 1, rng))}
	sets := []Set{{Frames: bases[0].T(), Class: 0}, {Frames: bases[1].T(), Class: 1}}
	model := must(MutualSubspace(t.Context(), sets, Settings{}))
	probe := must(subspace.Random(9, probeRank, rng))
	for i, actual := range model.computeKernelRow(nn.StackColumns[float32](probe)) {
		var expected float64
		for _, angle := range must(subspace.PrincipalAngles(bases[i], probe)) {
			expected += math.Pow(math.Cos(angle), 2) / probeRank
		}
		if math.Abs(actual-expected) > 1e-6 {
			t.Errorf("kernel with basis %d is %v, expected %v", i, actual, expected)
		}
	}
}

func TestDiscriminantSuppressesCommonVariation(t *testing.T) {
	const probeCount = 300
	rng := rand.New(rand.NewPCG(2, 2))
	sets := generateSets(10*testClassCount, rng)
	msmErrors := countErrors(must(MutualSubspace(t.Context(), sets, Settings{})), generateSets(probeCount, rng))
	gdaErrors := countErrors(must(Discriminant(t.Context(), sets, Settings{})), generateSets(probeCount, rng))
	if msmErrors < 60 {
		t.Errorf("MSM misclassified %d of %d probes, expected at least 60", msmErrors, probeCount)
	}
	if 2*gdaErrors > msmErrors {
		t.Errorf("GDA misclassified %d probes, expected at most half of MSM's %d", gdaErrors, msmErrors)
	}
}

func TestUnmarshalErrorsNameTheCause(t *testing.T) {
	sets := generateSets(6, rand.New(rand.NewPCG(3, 3)))
	for expectedMessage, corrupt := range map[string]func(*Model){
		"the 4 classes range from 0 to 7":   func(m *Model) { m.Labels[0] = 7 },
		"ranks has 5 entries":               func(m *Model) { m.Ranks = m.Ranks[1:] },
		"invalid ranks[1] 0":                func(m *Model) { m.Ranks[1] = 0 },
		"the ranks sum to 19":               func(m *Model) { m.Ranks[1]++ },
		"array axes has 5 rows":             func(m *Model) { m.discriminant.axes = nn.NewMatrix[float64](5, 2) },
		"array points is 6×1, expected 6×2": func(m *Model) { m.discriminant.points = nn.NewMatrix[float64](6, 1) },
	} {
		model := must(Discriminant(t.Context(), sets, Settings{}))
		corrupt(model)
		var decoded Model
		testenv.AssertErrorContains(t, decoded.UnmarshalBinary(must(model.MarshalBinary())), expectedMessage)
	}
}
