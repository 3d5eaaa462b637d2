package openset

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Constants of the margin deficit.
const (
	// impostorZScore is the number of standard deviations between the threshold and the impostor mean. It gives an
	// FPIR of about 7%.
	impostorZScore = 1.5

	// priorImpostorMean and priorImpostorStdDev describe the impostors' margin deficit before any is measured.
	priorImpostorMean   = 0.6
	priorImpostorStdDev = 0.18
	// priorClassCount is the weight of that prior, as a number of held-out classes.
	priorClassCount = 2

	// maxEqualErrorRate is the equal error rate above which the class means do not separate genuine sets from
	// impostors. The threshold then accepts nearly all genuine sets.
	maxEqualErrorRate = 0.35

	// minMarginDeficitScale and maxMarginDeficitScale bound [Thresholds.MarginDeficitScale].
	minMarginDeficitScale = 0.02
	maxMarginDeficitScale = 0.06

	// minStdDev is the floor of a fitted standard deviation, and of the gap between the two means.
	minStdDev = 0.05
)

// Constants of the distance ratio.
const (
	// minRejectDistanceRatio is the floor of [Thresholds.MaxDistanceRatio]. A probe far from all classes can have any
	// margin deficit by chance, but its distance ratio exceeds this value.
	minRejectDistanceRatio = 0.92
	// maxAcceptDistanceRatio is the ceiling of [Thresholds.AcceptDistanceRatio]. An impostor is rarely below it, unless
	// exactly one class is of the impostor's category.
	maxAcceptDistanceRatio = 0.7
	// acceptRatioFPIR is the fraction of impostors allowed below [Thresholds.AcceptDistanceRatio].
	acceptRatioFPIR = 0.02
	// minImpostorRatioStdDev is the floor of the standard deviation of the impostors' distance ratio.
	minImpostorRatioStdDev = 0.02
)

// fitThresholds derives the thresholds for one set length from normal fits to the scores. Either sample may be empty.
//
// The margin threshold follows the impostors, because new footage is further from its class than any held-out training
// data is. It is raised where it would reject too many genuine probes.
func fitThresholds(genuineScores, impostorScores probeScores, classCount int, genuineEvidence Evidence) Thresholds {
	genuine := fitNormal(genuineScores.marginDeficits, minStdDev)
	impostor := estimateImpostorDistribution(impostorScores.marginDeficits, genuine, classCount)
	maxDeficit := max(
		computeMinMarginThreshold(genuine, impostor, genuineEvidence),
		impostor.Mu-impostorZScore*impostor.Sigma,
	)
	// For two normal distributions of equal variance σ², the log odds change by 1 over σ²/Δμ.
	deficitScale := impostor.Sigma * impostor.Sigma / max(impostor.Mu-genuine.Mu, minStdDev)
	genuineRatio := fitNormal(genuineScores.distanceRatios, minStdDev)

	return Thresholds{
		MaxMarginDeficit:    maxDeficit,
		MaxDistanceRatio:    max(minRejectDistanceRatio, genuineRatio.Mu+2*genuineRatio.Sigma),
		AcceptDistanceRatio: computeAcceptDistanceRatio(impostorScores.distanceRatios, classCount),
		MarginDeficitScale:  min(max(deficitScale, minMarginDeficitScale), maxMarginDeficitScale),
		FPIR:                impostor.CDF(maxDeficit),
		FalseRejectionRate:  genuine.Survival(maxDeficit),
	}
}

// estimateImpostorDistribution returns a weighted mean of the prior and a normal fit to marginDeficits. The prior moves
// up and widens with the genuine distribution.
func estimateImpostorDistribution(marginDeficits []float64, genuine distuv.Normal, classCount int) distuv.Normal {
	prior := distuv.Normal{
		Mu:    max(priorImpostorMean, (1+genuine.Mu)/2),
		Sigma: math.Hypot(priorImpostorStdDev, genuine.Sigma),
	}
	if len(marginDeficits) == 0 {
		return prior
	}
	observed := fitNormal(marginDeficits, minStdDev)
	weight := float64(classCount) / float64(classCount+priorClassCount)
	return distuv.Normal{
		Mu:    prior.Mu + weight*(observed.Mu-prior.Mu),
		Sigma: math.Sqrt(weight*observed.Sigma*observed.Sigma + (1-weight)*prior.Sigma*prior.Sigma),
	}
}

// computeMinMarginThreshold returns the lowest threshold on the margin deficit that accepts enough genuine probes.
func computeMinMarginThreshold(genuine, impostor distuv.Normal, genuineEvidence Evidence) float64 {
	equalErrorThreshold := (genuine.Mu*impostor.Sigma + impostor.Mu*genuine.Sigma) / (genuine.Sigma + impostor.Sigma)
	equalErrorRate := genuine.Survival(equalErrorThreshold)
	switch {
	case genuineEvidence == NoEvidence:
		return 0
	case genuineEvidence == HeldOutFrames:
		// A few outlier frames must not raise the threshold into the impostor distribution.
		return min(equalErrorThreshold, genuine.Mu+genuine.Sigma/2, impostor.Mu-impostor.Sigma)
	case equalErrorRate > maxEqualErrorRate:
		return genuine.Mu + 2.5*genuine.Sigma
	case genuineEvidence == PseudoLabeledTarget:
		return genuine.Mu + 2*genuine.Sigma
	default:
		midpoint := (genuine.Mu + impostor.Mu) / 2
		return max(equalErrorThreshold, min(genuine.Mu+2.5*genuine.Sigma, midpoint))
	}
}

// computeAcceptDistanceRatio returns the acceptRatioFPIR quantile of a new impostor's distance ratio, or 0 if
// impostorRatios is empty. The predictive distribution is Student's t with classCount as the sample size, since probes
// of one class are not independent. Few classes therefore give a low value.
func computeAcceptDistanceRatio(impostorRatios []float64, classCount int) float64 {
	if len(impostorRatios) == 0 {
		return 0
	}
	sampleSize := float64(classCount)
	observed := fitNormal(impostorRatios, minImpostorRatioStdDev)
	predictive := distuv.StudentsT{
		Mu:    observed.Mu,
		Sigma: observed.Sigma * math.Sqrt((sampleSize+1)/(sampleSize-1)),
		Nu:    sampleSize - 1,
	}
	return min(max(predictive.Quantile(acceptRatioFPIR), 0), maxAcceptDistanceRatio)
}

// fitNormal returns the maximum-likelihood normal distribution of values, with Sigma ≥ minSigma. Mu is 0 if values is
// empty.
func fitNormal(values []float64, minSigma float64) distuv.Normal {
	if len(values) == 0 {
		return distuv.Normal{Sigma: minSigma}
	}
	mean, stdDev := stat.PopMeanStdDev(values, nil)
	// Rounding can make the variance of equal values negative, and its square root NaN.
	if math.IsNaN(stdDev) || stdDev < minSigma {
		stdDev = minSigma
	}
	return distuv.Normal{Mu: mean, Sigma: stdDev}
}
