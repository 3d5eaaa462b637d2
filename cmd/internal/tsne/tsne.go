// Package tsne embeds a few hundred points in the plane by exact t-SNE (van der Maaten and Hinton, 2008).
// The embedding is deterministic.
package tsne

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	iterationCount = 500
	// During the first earlyIterationCount iterations, the attraction is multiplied by earlyExaggeration.
	earlyIterationCount = 120
	earlyExaggeration   = 8
	earlyMomentum       = 0.5
	finalMomentum       = 0.8
	// initialDeviation is the standard deviation of the random initial coordinates.
	initialDeviation = 1e-3
	minPerplexity    = 1.5
	maxPerplexity    = 30
)

// Embed returns the coordinates of pointCount points. It calls squaredDistance once for each pair j < i, and treats
// a negative result as 0. Time and memory are O(pointCount²).
func Embed(pointCount int, squaredDistance func(i, j int) float64) [][2]float64 {
	rng := rand.New(rand.NewPCG(0, 0))
	points := make([][2]float64, pointCount)
	for i := range points {
		points[i] = [2]float64{initialDeviation * rng.NormFloat64(), initialDeviation * rng.NormFloat64()}
	}
	if pointCount < 2 {
		return points
	}

	affinities := computeAffinities(pointCount, squaredDistance)
	velocities := make([][2]float64, pointCount)
	for iteration := range iterationCount {
		exaggeration := 1.0
		momentum := finalMomentum
		if iteration < earlyIterationCount {
			exaggeration = earlyExaggeration
			momentum = earlyMomentum
		}
		learningRate := float64(pointCount) / exaggeration
		gradients := computeGradients(points, affinities, exaggeration)
		for i := range points {
			for axis := range 2 {
				velocities[i][axis] = momentum*velocities[i][axis] - learningRate*gradients[i][axis]
				points[i][axis] += velocities[i][axis]
			}
		}
	}
	return points
}

// computeGradients returns Σⱼ (exaggeration·pᵢⱼ − wᵢⱼ/Z) wᵢⱼ (yᵢ − yⱼ) for each point yᵢ, where p is affinities,
// wᵢⱼ = 1/(1 + ‖yᵢ − yⱼ‖²), and Z is the sum of wᵢⱼ over i ≠ j. This is a quarter of the gradient of KL(P‖Q).
func computeGradients(points [][2]float64, affinities [][]float64, exaggeration float64) [][2]float64 {
	attraction := make([][2]float64, len(points))
	repulsion := make([][2]float64, len(points))
	weightSum := 0.0
	for i, point := range points {
		for j, other := range points {
			dx := point[0] - other[0]
			dy := point[1] - other[1]
			weight := 1 / (1 + dx*dx + dy*dy)
			attraction[i][0] += affinities[i][j] * weight * dx
			attraction[i][1] += affinities[i][j] * weight * dy
			repulsion[i][0] += weight * weight * dx
			repulsion[i][1] += weight * weight * dy
			weightSum += weight
		}
		weightSum-- // Z excludes wᵢᵢ = 1.
	}

	gradients := make([][2]float64, len(points))
	for i := range gradients {
		for axis := range 2 {
			gradients[i][axis] = exaggeration*attraction[i][axis] - repulsion[i][axis]/weightSum
		}
	}
	return gradients
}

// computeAffinities returns the n×n joint probabilities pᵢⱼ = (p(j|i) + p(i|j)) / 2n, which sum to 1, for
// n = pointCount. Each conditional distribution has perplexity n/6, clamped to [minPerplexity, maxPerplexity].
func computeAffinities(pointCount int, squaredDistance func(i, j int) float64) [][]float64 {
	squaredDistances := make([][]float64, pointCount)
	for i := range squaredDistances {
		squaredDistances[i] = make([]float64, pointCount)
		for j := range i {
			squaredDistances[i][j] = max(0, squaredDistance(i, j))
			squaredDistances[j][i] = squaredDistances[i][j]
		}
		squaredDistances[i][i] = math.Inf(1) // This makes p(i|i) = 0.
	}

	perplexity := max(minPerplexity, min(maxPerplexity, float64(pointCount)/6))
	affinities := make([][]float64, pointCount)
	for i, row := range squaredDistances {
		affinities[i] = computeConditionalProbabilities(row, math.Log(perplexity))
	}
	for i := range affinities {
		for j := range i {
			affinities[i][j] = (affinities[i][j] + affinities[j][i]) / float64(2*pointCount)
			affinities[j][i] = affinities[i][j]
		}
	}
	return affinities
}

// computeConditionalProbabilities returns pⱼ ∝ exp(−β·squaredDistances[j]). It finds the precision β that gives
// targetEntropy, in nats, by bisection on log β, so it works for distances of any scale.
func computeConditionalProbabilities(squaredDistances []float64, targetEntropy float64) []float64 {
	const maxLogPrecision, tolerance = 40.0, 1e-4
	// With a minimum of 0, at least one term is 1 and the sum cannot underflow.
	shiftedDistances := slices.Clone(squaredDistances)
	floats.AddConst(-floats.Min(squaredDistances), shiftedDistances)

	probabilities := make([]float64, len(squaredDistances))
	for low, high := -maxLogPrecision, maxLogPrecision; high-low > tolerance; {
		logPrecision := (low + high) / 2
		precision := math.Exp(logPrecision)
		for j, distance := range shiftedDistances {
			probabilities[j] = math.Exp(-precision * distance)
		}
		floats.Scale(1/floats.Sum(probabilities), probabilities)
		if stat.Entropy(probabilities) > targetEntropy {
			low = logPrecision
		} else {
			high = logPrecision
		}
	}
	return probabilities
}
