package evaluation

import (
	"reflect"
	"testing"
)

// The kinds of outcome.
var (
	truePositive      = Outcome{Class: 0, TopClass: 0, IsAccepted: true}
	rejectedCorrect   = Outcome{Class: 0, TopClass: 0}
	misidentified     = Outcome{Class: 1, TopClass: 0, IsAccepted: true}
	rejectedIncorrect = Outcome{Class: 1, TopClass: 2}
	unscoredGenuine   = Outcome{Class: 2, TopClass: NoClass}
	falsePositive     = Outcome{Class: NoClass, TopClass: 1, IsAccepted: true}
	rejectedImpostor  = Outcome{Class: NoClass, TopClass: 1}
	unscoredImpostor  = Outcome{Class: NoClass, TopClass: NoClass}
)

func accumulateOutcomes(counts map[Outcome]int) *Metrics {
	metrics := NewMetrics(3)
	for outcome, count := range counts {
		for range count {
			metrics.AddOutcome(outcome)
		}
	}
	return metrics
}

func assertRate(t *testing.T, name string, actual *float64, expected float64) {
	t.Helper()
	if actual == nil {
		t.Errorf("%s = nil, expected %v", name, expected)
	} else if *actual != expected {
		t.Errorf("%s = %v, expected %v", name, *actual, expected)
	}
}

func TestOutcomeIsCorrect(t *testing.T) {
	for outcome, expected := range map[Outcome]bool{
		truePositive:      true,
		rejectedCorrect:   false,
		misidentified:     false,
		rejectedIncorrect: false,
		unscoredGenuine:   false,
		falsePositive:     false,
		rejectedImpostor:  true,
		unscoredImpostor:  true,
	} {
		if actual := outcome.IsCorrect(); actual != expected {
			t.Errorf("IsCorrect of %+v = %v, expected %v", outcome, actual, expected)
		}
	}
}

// The counts are distinct powers of two, so each sum identifies the kinds of outcome that it includes.
func TestMetricsCountEachKindOfOutcome(t *testing.T) {
	metrics := accumulateOutcomes(map[Outcome]int{
		truePositive:      1,
		rejectedCorrect:   2,
		misidentified:     4,
		rejectedIncorrect: 8,
		unscoredGenuine:   16,
		falsePositive:     32,
		rejectedImpostor:  64,
		unscoredImpostor:  128,
	})
	expected := Metrics{
		Genuine:         1 + 2 + 4 + 8 + 16,
		Impostors:       32 + 64 + 128,
		ScoredGenuine:   1 + 2 + 4 + 8,
		ScoredImpostors: 32 + 64,
		Rank1Correct:    1 + 2,
		TruePositives:   1,
		FalseRejections: 2 + 8,
		FalsePositives:  32,
		Classes: []ClassCounts{
			{Probes: 1 + 2, Predicted: 1 + 2 + 4, Correct: 1 + 2},
			{Probes: 4 + 8},
			{Probes: 16, Predicted: 8},
		},
		Confusions: map[ClassPair]int{{Class: 1, TopClass: 0}: 4, {Class: 1, TopClass: 2}: 8},
	}
	if !reflect.DeepEqual(*metrics, expected) {
		t.Errorf("metrics = %+v, expected %+v", *metrics, expected)
	}

	assertRate(t, "rank-1 accuracy", new(metrics.ComputeRank1Accuracy()), (1+2)/31.0)
	assertRate(t, "rejected fraction", new(metrics.ComputeRejectedFraction()), (2+8+64)/255.0)
	assertRate(t, "false rejection rate", metrics.ComputeFalseRejectionRate(), (2+8)/15.0)
	assertRate(t, "FPIR", metrics.ComputeFPIR(), 32/96.0)
}

func TestRatesAreUndefinedWithoutScoredProbes(t *testing.T) {
	for name, counts := range map[string]map[Outcome]int{
		"no probes":       nil,
		"unscored probes": {unscoredGenuine: 1, unscoredImpostor: 1},
	} {
		t.Run(name, func(t *testing.T) {
			metrics := accumulateOutcomes(counts)
			assertRate(t, "rank-1 accuracy", new(metrics.ComputeRank1Accuracy()), 0)
			assertRate(t, "rejected fraction", new(metrics.ComputeRejectedFraction()), 0)
			if rate := metrics.ComputeFalseRejectionRate(); rate != nil {
				t.Errorf("false rejection rate = %v, expected nil", *rate)
			}
			if rate := metrics.ComputeFPIR(); rate != nil {
				t.Errorf("FPIR = %v, expected nil", *rate)
			}
		})
	}
}
