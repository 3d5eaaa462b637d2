package logmodel

import "math/rand/v2"

// Each consumer of random numbers has a separate stream, so that its draws do not affect the others.
const (
	splitStream = iota
	trainingStream
	validationStream
	diagnosticStream
)

func newRNG(seed, stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, stream)) }

// sampleElement returns a uniformly random element of items, which must not be empty.
func sampleElement[T any](items []T, rng *rand.Rand) T { return items[rng.IntN(len(items))] }
