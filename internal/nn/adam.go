package nn

import (
	"math"

	"github.com/setspan/setspan/internal/parallel"
)

// These are the defaults of Kingma and Ba's Adam.
const (
	adamBeta1   = 0.9
	adamBeta2   = 0.999
	adamEpsilon = 1e-8
)

// gradientOffset is added to every gradient. Without it, the moments of a weight with a zero gradient
// decay to subnormal numbers, on which arithmetic is many times slower.
const gradientOffset = 1e-18

// Param is a trainable matrix with its gradient and optimizer state.
type Param[T Float] struct {
	Value    Matrix[T]
	Gradient Matrix[T]
	// ActiveRows, if not nil, makes the gradient sparse: row i of Gradient belongs to row ActiveRows[i] of Value.
	ActiveRows []int
	// Rates, if not nil, has a learning rate multiplier for each row. It is ignored if ActiveRows is set.
	Rates []float64

	// firstMoment is Adam's m divided by 1 − β₁, and secondMoment is its v divided by 1 − β₂.
	firstMoment  []T
	secondMoment []T
	// stepCounts has the update count of each row, for bias correction. Dense updates use only index 0.
	stepCounts []int
}

func newParam[T Float](rows, cols int) *Param[T] {
	return &Param[T]{
		Value:        NewMatrix[T](rows, cols),
		Gradient:     NewMatrix[T](rows, cols),
		firstMoment:  make([]T, rows*cols),
		secondMoment: make([]T, rows*cols),
		stepCounts:   make([]int, rows),
	}
}

// selectRows sets p.ActiveRows to rows. It returns a parameter with a copy of those rows, whose
// gradient shares its memory with p.Gradient.
func (p *Param[T]) selectRows(rows []int) *Param[T] {
	p.ActiveRows = rows
	p.Gradient.Rows = len(rows)
	p.Gradient.Data = p.Gradient.Data[:len(rows)*p.Value.Cols]
	return &Param[T]{Value: p.Value.GatherRows(rows), Gradient: p.Gradient}
}

// ApplyAdamStep updates each parameter w from its gradient g, and overwrites g. At step t:
//
//	m ← β₁m + (1 − β₁)g    v ← β₂v + (1 − β₂)g²
//	w ← w − learningRate · m/(1 − β₁ᵗ) / (√(v/(1 − β₂ᵗ)) + ε)
func ApplyAdamStep[T Float](params []*Param[T], learningRate float64, threads int) {
	for _, param := range params {
		switch {
		case param.ActiveRows != nil:
			param.updateActiveRows(learningRate, threads)
		case param.Rates != nil:
			param.updateWithRowRates(learningRate, threads)
		default:
			param.updateAllValues(learningRate, threads)
		}
	}
}

func (p *Param[T]) updateActiveRows(learningRate float64, threads int) {
	threads = min(parallel.ResolveThreadCount(threads), 1+len(p.Gradient.Data)/taskLength)
	parallel.ForEach(len(p.ActiveRows), threads, func(i int) {
		row := p.ActiveRows[i]
		p.stepCounts[row]++
		p.updateRange(row*p.Value.Cols, p.Gradient.GetRow(i), p.stepCounts[row], learningRate)
	})
}

func (p *Param[T]) updateWithRowRates(learningRate float64, threads int) {
	p.stepCounts[0]++
	parallel.ForEach(p.Value.Rows, threads, func(row int) {
		p.updateRange(row*p.Value.Cols, p.Gradient.GetRow(row), p.stepCounts[0], learningRate*p.Rates[row])
	})
}

func (p *Param[T]) updateAllValues(learningRate float64, threads int) {
	p.stepCounts[0]++
	forEachTask(len(p.firstMoment), threads, func(start, end int) {
		p.updateRange(start, p.Gradient.Data[start:end], p.stepCounts[0], learningRate)
	})
}

// updateRange applies Adam's update number step to the len(gradient) values that start at offset.
func (p *Param[T]) updateRange(offset int, gradient []T, step int, learningRate float64) {
	// Both bias corrections are folded into stepSize and epsilon.
	rootCorrection := math.Sqrt(computeBiasCorrection(adamBeta2, step))
	stepSize := T(learningRate * rootCorrection / computeBiasCorrection(adamBeta1, step))
	epsilon := T(adamEpsilon * rootCorrection)

	ops := GetVectorOperations[T]()
	scratch := make([]T, min(cacheBlockLength, len(gradient)))
	for len(gradient) > 0 {
		length := min(cacheBlockLength, len(gradient))
		block := gradient[:length]
		firstMoment := p.firstMoment[offset:][:length]
		secondMoment := p.secondMoment[offset:][:length]

		ops.AddScalar(block, gradientOffset)
		ops.Scale(firstMoment, adamBeta1)
		ops.Add(firstMoment, block)
		ops.Scale(secondMoment, adamBeta2)
		ops.Add(secondMoment, ops.MulInto(scratch[:length], block, block))

		denominator := block // The gradient is no longer needed.
		copy(denominator, secondMoment)
		ops.Sqrt(denominator)
		ops.AddScalar(denominator, epsilon)
		update := ops.ScaleInto(scratch[:length], firstMoment, stepSize)
		ops.Div(update, denominator)
		ops.Sub(p.Value.Data[offset:][:length], update)

		gradient = gradient[length:]
		offset += length
	}
}

// computeBiasCorrection returns (1 − βᵗ)/(1 − β) for t = step.
func computeBiasCorrection(beta float64, step int) float64 {
	return (1 - math.Exp(float64(step)*math.Log(beta))) / (1 - beta)
}
