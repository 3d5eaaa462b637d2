// Package evaluation computes the metrics of open-set identification, and the splits of cross-validation.
package evaluation

// NoClass is the [Outcome.Class] of an impostor, and the [Outcome.TopClass] of a probe that got no scores.
const NoClass = -1

// Outcome is the result of one probe.
type Outcome struct {
	// Class is the true class.
	Class int
	// TopClass is the class with the highest score.
	TopClass int
	// IsAccepted is set if that score reached the threshold.
	IsAccepted bool
}

// IsCorrect reports whether a genuine probe got its own label, or an impostor none.
func (o Outcome) IsCorrect() bool {
	if o.Class == NoClass {
		return !o.IsAccepted
	}
	return o.IsAccepted && o.TopClass == o.Class
}

// ClassCounts count the genuine probes of one class.
type ClassCounts struct {
	// Probes have this class, Predicted have it as their top class, and Correct are both.
	Probes    int
	Predicted int
	Correct   int
}

// ClassPair is a true class and the other class that was ranked first.
type ClassPair struct {
	Class    int
	TopClass int
}

// Metrics accumulates outcomes.
type Metrics struct {
	// Genuine and Impostors count all probes, and the Scored counts those that got scores.
	Genuine         int
	Impostors       int
	ScoredGenuine   int
	ScoredImpostors int
	// Rank1Correct counts the genuine probes whose top class is right, whatever its score.
	Rank1Correct int
	// TruePositives counts those of them that were also accepted.
	TruePositives int
	// FalseRejections counts the scored genuine probes that were not accepted.
	FalseRejections int
	// FalsePositives counts the accepted impostors.
	FalsePositives int

	Classes    []ClassCounts
	Confusions map[ClassPair]int
}

// NewMetrics returns empty metrics.
func NewMetrics(classCount int) *Metrics {
	return &Metrics{Classes: make([]ClassCounts, classCount), Confusions: map[ClassPair]int{}}
}

// AddOutcome counts one probe.
func (m *Metrics) AddOutcome(outcome Outcome) {
	if outcome.Class == NoClass {
		m.addImpostor(outcome)
	} else {
		m.addGenuine(outcome)
	}
}

func (m *Metrics) addImpostor(outcome Outcome) {
	m.Impostors++
	if outcome.TopClass != NoClass {
		m.ScoredImpostors++
	}
	if outcome.IsAccepted {
		m.FalsePositives++
	}
}

func (m *Metrics) addGenuine(outcome Outcome) {
	m.Genuine++
	m.Classes[outcome.Class].Probes++
	if outcome.TopClass == NoClass {
		return
	}
	m.ScoredGenuine++
	m.Classes[outcome.TopClass].Predicted++
	if outcome.TopClass == outcome.Class {
		m.Rank1Correct++
		m.Classes[outcome.Class].Correct++
	} else {
		m.Confusions[ClassPair{Class: outcome.Class, TopClass: outcome.TopClass}]++
	}
	if !outcome.IsAccepted {
		m.FalseRejections++
	}
	if outcome.IsCorrect() {
		m.TruePositives++
	}
}

// ComputeRank1Accuracy counts a genuine probe with no scores as wrong.
func (m *Metrics) ComputeRank1Accuracy() float64 { return ComputeFraction(m.Rank1Correct, m.Genuine) }

// ComputeRejectedFraction returns the fraction of all probes that were scored and not accepted.
func (m *Metrics) ComputeRejectedFraction() float64 {
	rejectedCount := m.FalseRejections + m.ScoredImpostors - m.FalsePositives
	return ComputeFraction(rejectedCount, m.Genuine+m.Impostors)
}

// ComputeFalseRejectionRate is over the scored genuine probes. It returns nil if there are none.
func (m *Metrics) ComputeFalseRejectionRate() *float64 {
	return computeRate(m.FalseRejections, m.ScoredGenuine)
}

// ComputeFPIR is over the scored impostors. It returns nil if there are none.
func (m *Metrics) ComputeFPIR() *float64 { return computeRate(m.FalsePositives, m.ScoredImpostors) }

// ComputeFraction returns count/total, or 0 if total is 0.
func ComputeFraction(count, total int) float64 { return float64(count) / float64(max(total, 1)) }

func computeRate(count, total int) *float64 {
	if total == 0 {
		return nil
	}
	return new(ComputeFraction(count, total))
}
