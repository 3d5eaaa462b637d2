package main

import "testing"

func TestTrainingOnLinesLowersLossAndRaisesFisherRatio(t *testing.T) {
	for seed := range uint64(linesSeedCount) {
		history := trainOnLines(seed, true)
		first := history[0]
		last := history[len(history)-1]
		if last.Loss >= first.Loss {
			t.Errorf("seed %d: final loss is %g, expected less than the initial %g", seed, last.Loss, first.Loss)
		}
		if last.FisherRatio <= first.FisherRatio {
			t.Errorf("seed %d: final Fisher ratio is %g, expected more than the initial %g",
				seed, last.FisherRatio, first.FisherRatio)
		}
	}
}
