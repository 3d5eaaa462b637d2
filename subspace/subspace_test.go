package subspace_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/subspace"
)

// angleCases holds principal angles to an anchor of four columns. All are below π/2.
var angleCases = map[string][]float64{
	"distinct":          {0.1, 0.5, 0.9, 1.4},
	"equal":             {0.7, 0.7, 0.7, 0.7},
	"nearly equal":      {0.7, 0.7 + 1e-9, 0.7 + 1e-5, 0.7 + 1e-4},
	"same span":         {0, 0, 0, 0},
	"nearly zero":       {1e-12, 1e-9, 1e-6, 4e-3},
	"partly zero":       {0, 0, 0.3, 1.2},
	"rank 2":            {0.4, 1.1},
	"rank 2, equal":     {0.6, 0.6},
	"rank 2, contained": {0, 0},
	"rank 1":            {0.8},
}

func TestPCAMatchesSVD(t *testing.T) {
	rng := newSeededRNG()
	for _, shape := range []struct{ n, d int }{{1, 9}, {3, 9}, {9, 9}, {40, 9}, {12, 300}, {5, 1}} {
		frames := newGaussianMatrix(shape.n, shape.d, rng)
		actual := must(subspace.PCA(frames, 4, 0))

		for i := range shape.n {
			floats.Scale(1/floats.Norm(frames.RawRowView(i), 2), frames.RawRowView(i))
		}
		var svd mat.SVD
		svd.Factorize(frames, mat.SVDThin)
		var rightVectors mat.Dense
		svd.VTo(&rightVectors)
		expected := mat.DenseCopyOf(rightVectors.Slice(0, shape.d, 0, min(4, shape.n, shape.d)))

		requireOrthonormal(t, actual)
		requireSameSpan(t, actual, expected)
	}
}

func TestPCACutoffDropsSensorNoise(t *testing.T) {
	staticFrames := scaleMatrix(1e-5, newGaussianMatrix(20, 50, newSeededRNG()))
	staticFrames.Apply(func(_, j int, noise float64) float64 {
		return float64(j%7) + noise
	}, staticFrames)
	for cutoff, expectedRank := range map[float64]int{0: 5, 1e-4: 1} {
		basis := must(subspace.PCA(staticFrames, 5, cutoff))
		requireOrthonormal(t, basis)
		if _, actualRank := basis.Dims(); actualRank != expectedRank {
			t.Errorf("cutoff %g: rank is %d, expected %d", cutoff, actualRank, expectedRank)
		}
	}
}

func TestPrincipalAnglesAndDistances(t *testing.T) {
	const tolerance = 1e-13
	for name, expectedAngles := range angleCases {
		t.Run(name, func(t *testing.T) {
			anchor, basis := newBasesAtAngles(12, 4, expectedAngles, newSeededRNG())
			for _, pair := range [][2]*mat.Dense{{anchor, basis}, {basis, anchor}} {
				actualAngles := must(subspace.PrincipalAngles(pair[0], pair[1]))
				if !floats.EqualApprox(actualAngles, expectedAngles, tolerance) {
					t.Errorf("principal angles are %v, expected %v", actualAngles, expectedAngles)
				}
			}

			actual := must(subspace.Distance(anchor, basis))
			expected := floats.Norm(expectedAngles, 2)
			if math.Abs(actual-expected) > tolerance {
				t.Errorf("geodesic distance is %g, expected %g", actual, expected)
			}

			actual = must(subspace.ProjectionDistance(anchor, basis))
			expected = mat.Norm(projectToTangentSpace(anchor, basis), 2)
			if math.Abs(actual-expected) > tolerance {
				t.Errorf("projection distance is %g, expected %g", actual, expected)
			}
		})
	}
}

// The reference is Log_K X = U atan(Σ) Vᵀ, with (I − KKᵀ)X(KᵀX)⁻¹ = UΣVᵀ.
func TestLogMatchesArctangentFormula(t *testing.T) {
	anchor, basis := newBasesAtAngles(12, 4, angleCases["distinct"], newSeededRNG())
	var inverse mat.Dense
	if err := inverse.Inverse(multiplyMatrices(anchor.T(), basis)); err != nil {
		t.Fatal(err)
	}
	var svd mat.SVD
	svd.Factorize(multiplyMatrices(projectToTangentSpace(anchor, basis), &inverse), mat.SVDThin)
	var u, v mat.Dense
	svd.UTo(&u)
	svd.VTo(&v)
	angles := mat.NewDiagDense(4, nil)
	for i, singularValue := range svd.Values(nil) {
		angles.SetDiag(i, math.Atan(singularValue))
	}
	expected := multiplyMatrices(&u, angles, v.T())
	requireMatricesClose(t, "Log", must(subspace.Log(anchor, basis)), expected, 1e-12)
}

func TestLogExpAndGeodesic(t *testing.T) {
	const tolerance = 1e-12
	for name, angles := range angleCases {
		t.Run(name, func(t *testing.T) {
			rng := newSeededRNG()
			anchor, basis := newBasesAtAngles(12, 4, angles, rng)
			tangent := must(subspace.Log(anchor, basis))
			requireMatricesClose(t, "projected tangent", projectToTangentSpace(anchor, tangent), tangent, tolerance)

			rotatedTangent := must(subspace.Log(anchor, rotateBasis(basis, rng)))
			requireMatricesClose(t, "Log of a rotated basis", rotatedTangent, tangent, tolerance)

			endPoint := must(subspace.Exp(anchor, tangent))
			requireOrthonormal(t, endPoint)
			requireMatricesClose(t, "basis projected onto Exp", projectOntoSpan(endPoint, basis), basis, tolerance)

			actual := must(subspace.Distance(anchor, must(subspace.Geodesic(anchor, basis, 1.0/3))))
			expected := floats.Norm(angles, 2) / 3
			if math.Abs(actual-expected) > tolerance {
				t.Errorf("distance to Geodesic at t = 1/3 is %g, expected %g", actual, expected)
			}
			requireMatricesClose(t, "Geodesic at t = 0", must(subspace.Geodesic(anchor, basis, 0)), anchor, tolerance)
		})
	}
}

func TestLogGradientsMatchFiniteDifferences(t *testing.T) {
	for name, angles := range angleCases {
		t.Run(name, func(t *testing.T) {
			rng := newSeededRNG()
			anchor, basis := newBasesAtAngles(12, 4, angles, rng)
			weights := newGaussianMatrix(12, 4, rng)
			computeLoss := func(anchor, basis *mat.Dense) float64 {
				return mat.Trace(multiplyMatrices(weights.T(), must(subspace.Log(anchor, basis))))
			}
			logMap := must(subspace.NewLogMap(anchor, basis))

			expected := estimateRiemannianGradient(anchor, func(perturbed *mat.Dense) float64 {
				return computeLoss(perturbed, basis)
			})
			requireMatricesClose(t, "anchor gradient", logMap.AnchorGradient(weights), expected, 1e-6)

			expected = estimateRiemannianGradient(basis, func(perturbed *mat.Dense) float64 {
				return computeLoss(anchor, perturbed)
			})
			requireMatricesClose(t, "basis gradient", logMap.BasisGradient(weights), expected, 1e-6)
		})
	}
}

// estimateRiemannianGradient takes central differences of computeLoss along geodesics through point.
func estimateRiemannianGradient(point *mat.Dense, computeLoss func(*mat.Dense) float64) *mat.Dense {
	const step = 1e-5
	d, m := point.Dims()
	gradient := mat.NewDense(d, m, nil)
	for i := range d {
		for j := range m {
			perturbation := mat.NewDense(d, m, nil)
			perturbation.Set(i, j, step)
			tangent := projectToTangentSpace(point, perturbation)
			forwardLoss := computeLoss(must(subspace.Exp(point, tangent)))
			backwardLoss := computeLoss(must(subspace.Exp(point, scaleMatrix(-1, tangent))))
			gradient.Set(i, j, (forwardLoss-backwardLoss)/(2*step))
		}
	}
	return gradient
}

func TestLogIsFiniteAtRightAngles(t *testing.T) {
	const rightAngle = math.Pi / 2
	rng := newSeededRNG()
	type basisPair struct{ anchor, basis *mat.Dense }
	pairs := []basisPair{{mat.NewDense(2, 1, []float64{1, 0}), mat.NewDense(2, 1, []float64{0, 1})}}
	for _, angles := range [][]float64{{rightAngle, rightAngle, rightAngle}, {0, 0.4, rightAngle}, {rightAngle}} {
		anchor, basis := newBasesAtAngles(9, 3, angles, rng)
		pairs = append(pairs, basisPair{anchor, basis})
	}
	for i, pair := range pairs {
		logMap := must(subspace.NewLogMap(pair.anchor, pair.basis))
		endPoint := must(subspace.Exp(pair.anchor, logMap.Tangent()))
		requireMatricesClose(t, "basis projected onto Exp", projectOntoSpan(endPoint, pair.basis), pair.basis, 1e-9)

		d, m := pair.anchor.Dims()
		tangentGradient := newGaussianMatrix(d, m, rng)
		sum := mat.Sum(logMap.AnchorGradient(tangentGradient)) + mat.Sum(logMap.BasisGradient(tangentGradient))
		if math.IsNaN(sum) || math.IsInf(sum, 0) {
			t.Errorf("pair %d: sum of the gradients is %g, expected a finite value", i, sum)
		}
	}
}

// A point is the Karcher mean of the end points of tangents that sum to 0.
func TestKarcherMeanRecoversCenter(t *testing.T) {
	rng := newSeededRNG()
	center := must(subspace.Random(15, 3, rng))
	first := projectToTangentSpace(center, scaleMatrix(0.08, newGaussianMatrix(15, 3, rng)))
	second := projectToTangentSpace(center, scaleMatrix(0.05, newGaussianMatrix(15, 3, rng)))
	var sum mat.Dense
	sum.Add(first, second)
	var bases []*mat.Dense
	for _, tangent := range []*mat.Dense{first, second, scaleMatrix(-1, &sum)} {
		bases = append(bases, must(subspace.Exp(center, tangent)))
	}
	requireSameSpan(t, must(subspace.KarcherMean(bases, subspace.KarcherSettings{})), center)
}

func getError(_ any, err error) error {
	return err
}

func TestInvalidInputReturnsSentinelErrors(t *testing.T) {
	rng := newSeededRNG()
	basis6x2 := must(subspace.Random(6, 2, rng))
	basis6x3 := must(subspace.Random(6, 3, rng))
	basis5x2 := must(subspace.Random(5, 2, rng))
	withNaN := mat.DenseCopyOf(basis6x2)
	withNaN.Set(0, 0, math.NaN())
	mismatchedBases := []*mat.Dense{basis6x2, basis5x2}
	var settings subspace.KarcherSettings

	for name, testCase := range map[string]struct{ actual, expected error }{
		"Log with r > m":             {getError(subspace.Log(basis6x2, basis6x3)), subspace.ErrShape},
		"Log with unequal d":         {getError(subspace.Log(basis6x2, basis5x2)), subspace.ErrShape},
		"Log of NaN":                 {getError(subspace.Log(basis6x3, withNaN)), subspace.ErrNotFinite},
		"Exp of NaN":                 {getError(subspace.Exp(basis6x2, withNaN)), subspace.ErrNotFinite},
		"Exp with unequal shapes":    {getError(subspace.Exp(basis6x2, basis6x3)), subspace.ErrShape},
		"Distance to NaN":            {getError(subspace.Distance(basis6x3, withNaN)), subspace.ErrNotFinite},
		"PCA of NaN":                 {getError(subspace.PCA(withNaN, 2, 0)), subspace.ErrNotFinite},
		"PCA of zeros":               {getError(subspace.PCA(mat.NewDense(3, 4, nil), 2, 0)), subspace.ErrRank},
		"PCA of an empty matrix":     {getError(subspace.PCA(&mat.Dense{}, 2, 0)), subspace.ErrRank},
		"KarcherMean of no bases":    {getError(subspace.KarcherMean(nil, settings)), subspace.ErrRank},
		"KarcherMean with unequal d": {getError(subspace.KarcherMean(mismatchedBases, settings)), subspace.ErrShape},
	} {
		if !errors.Is(testCase.actual, testCase.expected) {
			t.Errorf("%s: error is %v, expected %v", name, testCase.actual, testCase.expected)
		}
	}
}

func ExamplePrincipalAngles() {
	xyPlane, _ := subspace.PCA(mat.NewDense(3, 3, []float64{1, 0, 0, 0, 2, 0, 1, 1, 0}), 2, 0)
	tiltedPlane, _ := subspace.PCA(mat.NewDense(2, 3, []float64{1, 0, 0, 0, 1, 1}), 2, 0)
	angles, _ := subspace.PrincipalAngles(xyPlane, tiltedPlane)
	fmt.Printf("%.0f° %.0f°\n", angles[0]*180/math.Pi, angles[1]*180/math.Pi)
	// Output: 0° 45°
}
