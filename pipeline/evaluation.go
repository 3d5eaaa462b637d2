package pipeline

import (
	"cmp"
	"slices"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline/internal/evaluation"
	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// These bound what an evaluation keeps for plots.
const (
	maxSampleSets    = 240
	maxSampleFrames  = 32
	maxMistakeFrames = 4
)

// Evaluation is a model's performance on labeled sets. A set is genuine if the model has its label, and otherwise
// an impostor.
type Evaluation struct {
	Sets      int `json:"sets"`
	Impostors int `json:"strangers"`
	// Correct counts the genuine sets whose best class is right, whatever its score.
	Correct int `json:"correct"`
	// Accuracy is the rank-1 accuracy. A genuine set that has no face or could not be read counts as wrong.
	Accuracy float64 `json:"accuracy"`
	// Rejected is the fraction of all sets that got [StatusUnknown].
	Rejected  float64 `json:"rejected"`
	Threshold float64 `json:"threshold"`
	// FalseRejections counts the genuine sets that got [StatusUnknown].
	FalseRejections int `json:"known_rejected"`
	// TruePositives counts the genuine sets that were given their label.
	TruePositives int `json:"named_rightly"`
	// FalsePositives counts the impostors that were given a label.
	FalsePositives int `json:"strangers_named"`
	// FalseRejectionRate is over the genuine sets that got scores. It is nil if none did.
	FalseRejectionRate *float64 `json:"known_rejected_rate"`
	// FPIR is the false positive identification rate, over the impostors that got scores. It is nil if none did.
	FPIR   *float64 `json:"strangers_named_rate"`
	NoFace int      `json:"no_face"`
	// SeenInTraining counts the sets that the model was trained on, in whole or in part.
	SeenInTraining int `json:"seen_in_training"`
	// Errors counts the sets, and files within sets, that could not be read.
	Errors int `json:"errors"`
	// Classes has an entry for each class of the model.
	Classes []ClassResult `json:"classes"`
	// Confusions lists the wrong best classes, the most frequent first.
	Confusions []Confusion `json:"confusions"`
	Mistakes   []Mistake   `json:"mistakes"`
	// Sample holds some of the genuine sets, for plots.
	Sample []Example `json:"-"`
}

// ClassResult holds one class's rank-1 figures. A fraction of nothing is 0.
type ClassResult struct {
	Label string `json:"label"`
	// Sets have this label, Predicted have it as their best class, and Correct are both.
	Sets      int     `json:"sets"`
	Predicted int     `json:"answers"`
	Correct   int     `json:"correct"`
	Recall    float64 `json:"recall"`
	Precision float64 `json:"precision"`
}

// Confusion counts the sets of one label whose best class was another.
type Confusion struct {
	Label     string `json:"label"`
	Predicted string `json:"predicted"`
	Sets      int    `json:"sets"`
}

// Mistake is a genuine set that did not get its label, or an impostor that got one.
type Mistake struct {
	Label      string     `json:"label"`
	Prediction Prediction `json:"prediction"`
	// Frames are a few of the set's.
	Frames []Frame `json:"-"`
	// Pixels are a few of its rows instead, if they are images from a feature file.
	Pixels [][]float32 `json:"-"`
}

// evaluationBuilder accumulates predictions into an [Evaluation].
type evaluationBuilder struct {
	result       Evaluation
	metrics      *evaluation.Metrics
	classes      []Class
	classIndexes map[string]int
	isPixels     bool
	// sampledSetCount is the number of leading sets that the sample is spread over.
	sampledSetCount int
}

func newEvaluationBuilder(info Info) *evaluationBuilder {
	return &evaluationBuilder{
		result:       Evaluation{Confusions: []Confusion{}, Mistakes: []Mistake{}},
		metrics:      evaluation.NewMetrics(len(info.Classes)),
		classes:      info.Classes,
		classIndexes: gallery.MapClassIndexes(info.Classes),
		isPixels:     info.Extraction != nil && info.Extraction.Backbone == PixelsBackbone,
	}
}

func (b *evaluationBuilder) addPrediction(set embeddedSet, prediction Prediction) {
	b.result.Sets++
	b.result.Errors += len(prediction.Skipped)
	switch prediction.Status {
	case StatusNoFace:
		b.result.NoFace++
	case StatusError:
		b.result.Errors++
	}

	outcome := evaluation.Outcome{Class: evaluation.NoClass, TopClass: evaluation.NoClass}
	outcome.IsAccepted = prediction.Status == StatusOK
	class, isGenuine := b.classIndexes[set.label]
	if isGenuine {
		outcome.Class = class
	}
	if len(prediction.Top) > 0 {
		outcome.TopClass = b.classIndexes[prediction.Top[0].Label]
	}
	b.metrics.AddOutcome(outcome)

	if isGenuine && len(prediction.Top) > 0 {
		b.addSample(set)
	}
	if !outcome.IsCorrect() {
		b.addMistake(set, prediction)
	}
}

func (b *evaluationBuilder) addSample(set embeddedSet) {
	isDue := len(b.result.Sample)*b.sampledSetCount < b.result.Sets*maxSampleSets
	if isDue && b.result.Sets <= b.sampledSetCount {
		example := Example{Label: set.label, Features: sampling.SampleUniformly(set.Features, maxSampleFrames)}
		b.result.Sample = append(b.result.Sample, example)
	}
}

func (b *evaluationBuilder) addMistake(set embeddedSet, prediction Prediction) {
	prediction.Used = nil
	mistake := Mistake{
		Label:      set.label,
		Prediction: prediction,
		Frames:     sampling.SampleUniformly(set.Frames, maxMistakeFrames),
	}
	if b.isPixels && len(set.Frames) == 0 {
		mistake.Pixels = sampling.SampleUniformly(set.Features, maxMistakeFrames)
	}
	b.result.Mistakes = append(b.result.Mistakes, mistake)
}

func (b *evaluationBuilder) buildEvaluation() *Evaluation {
	result := b.result
	result.Impostors = b.metrics.Impostors
	result.Correct = b.metrics.Rank1Correct
	result.Accuracy = b.metrics.ComputeRank1Accuracy()
	result.Rejected = b.metrics.ComputeRejectedFraction()
	result.TruePositives = b.metrics.TruePositives
	result.FalseRejections = b.metrics.FalseRejections
	result.FalsePositives = b.metrics.FalsePositives
	result.FalseRejectionRate = b.metrics.ComputeFalseRejectionRate()
	result.FPIR = b.metrics.ComputeFPIR()

	for i, counts := range b.metrics.Classes {
		result.Classes = append(result.Classes, ClassResult{
			Label:     b.classes[i].Label,
			Sets:      counts.Probes,
			Predicted: counts.Predicted,
			Correct:   counts.Correct,
			Recall:    evaluation.ComputeFraction(counts.Correct, counts.Probes),
			Precision: evaluation.ComputeFraction(counts.Correct, counts.Predicted),
		})
	}
	for pair, count := range b.metrics.Confusions {
		result.Confusions = append(result.Confusions, Confusion{
			Label:     b.classes[pair.Class].Label,
			Predicted: b.classes[pair.TopClass].Label,
			Sets:      count,
		})
	}
	slices.SortFunc(result.Confusions, func(a, b Confusion) int {
		return cmp.Or(
			b.Sets-a.Sets,
			dataset.CompareNatural(a.Label, b.Label),
			dataset.CompareNatural(a.Predicted, b.Predicted),
		)
	})
	return &result
}
