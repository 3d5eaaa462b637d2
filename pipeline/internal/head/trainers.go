package head

import (
	"context"
	"slices"

	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/openset"
	"github.com/setspan/setspan/subspace/classic"
)

// logTrainer fits the Grassmann log head and its variants.
type logTrainer struct {
	hasKarcherAnchor bool
	hasConvolutions  bool
}

func (t logTrainer) Train(ctx context.Context, request Request) (Result, error) {
	var result Result
	settings := t.selectHyperparameters(request)
	if previous, ok := request.Previous.(*logmodel.Model); ok && request.MayReuseValidation {
		settings.ReusedValidation = new(previous.Report())
		result.HasReusedValidation = true
	}
	model, err := logmodel.Train(ctx, convertSets(request.Sets), addRunSettings(settings, request, &result))
	if err != nil {
		return Result{}, err
	}
	result.Head = model
	result.HeldOut = model.Report().HeldOut
	return result, nil
}

func (t logTrainer) selectHyperparameters(request Request) logmodel.Settings {
	if previous, ok := request.Previous.(*logmodel.Model); ok {
		return previous.GetHyperparameters()
	}
	settings := buildDefaultedSettings(request)
	if t.hasKarcherAnchor {
		settings.Start = logmodel.Karcher
	}
	if t.hasConvolutions {
		settings.Ensemble = false
		settings.Convolutions = &logmodel.Convolutions{
			Size:    request.InputSize,
			Filters: request.Options.Filters,
			Pooling: request.Options.Pooling,
		}
	}
	return settings
}

// voteTrainer fits the per-frame classifier whose votes decide.
type voteTrainer struct{}

func (voteTrainer) Train(ctx context.Context, request Request) (Result, error) {
	settings := buildDefaultedSettings(request)
	if previous, ok := request.Previous.(*logmodel.Vote); ok {
		settings = previous.GetHyperparameters()
	}
	return fitAndValidate(request, settings, func(sets []logmodel.Set, settings logmodel.Settings) (Head, error) {
		return logmodel.TrainVote(ctx, sets, settings)
	})
}

// classicTrainer fits a nearest-subspace method.
type classicTrainer struct {
	fit func(context.Context, []classic.Set, classic.Settings) (*classic.Model, error)
}

func (t classicTrainer) Train(ctx context.Context, request Request) (Result, error) {
	settings := classic.Settings{Dim: request.Options.Dim, Cutoff: request.Options.Cutoff, Threads: request.Threads}
	if previous, ok := request.Previous.(*classic.Model); ok {
		settings.Dim = previous.Settings.Dim
		settings.Cutoff = previous.Settings.Cutoff
	}
	return fitAndValidate(request, logmodel.Settings{}, func(sets []logmodel.Set, _ logmodel.Settings) (Head, error) {
		merged := make([]classic.Set, len(sets))
		for i, set := range sets {
			frames, _ := set.Frames.(nn.Rows)
			augmented, _ := set.Variants.(nn.Rows)
			merged[i] = classic.Set{Frames: slices.Concat(frames, augmented), Class: set.Class}
		}
		return t.fit(ctx, merged, settings)
	})
}

// fitAndValidate trains a head that makes no held-out estimate of its own, on the log head's validation split.
func fitAndValidate(
	request Request, settings logmodel.Settings, fit func([]logmodel.Set, logmodel.Settings) (Head, error),
) (Result, error) {
	var result Result
	settings = addRunSettings(settings, request, &result)
	sets := convertSets(request.Sets)
	trained, err := fit(sets, settings)
	if err != nil {
		return Result{}, err
	}
	result.Head = trained
	if !request.Validate {
		return result, nil
	}
	heldOut, err := logmodel.EstimateHeldOut(sets, settings, func(subset []logmodel.Set) (logmodel.Scorer, error) {
		return fit(subset, settings)
	})
	result.HeldOut = heldOut
	return result, err
}

// buildDefaultedSettings adds the defaults that depend on the backbone.
func buildDefaultedSettings(request Request) logmodel.Settings {
	settings := request.Options.buildLogSettings()
	settings.Pixels = request.IsPixels
	// Options that ask for a configuration of the paper get exactly that.
	isPaperConfiguration := settings.NoFrameLayer || settings.PlainPCA || settings.Normalize != ""
	hasEnoughPixels := request.InputSize.X*request.InputSize.Y > 2*max(settings.Dim, 1)
	settings.Ensemble = request.IsPixels && hasEnoughPixels && !isPaperConfiguration
	return settings
}

// addRunSettings sets what is not a hyperparameter. Validation scores are appended to result.
func addRunSettings(settings logmodel.Settings, request Request, result *Result) logmodel.Settings {
	settings.Seed = request.Seed
	settings.Threads = request.Threads
	settings.Progress = request.Progress
	settings.StartStage = request.StartStage
	if request.Validate {
		settings.OnValidationScores = func(scores []float64, class int) {
			result.ValidationScores = append(result.ValidationScores, openset.ScoredSet{Scores: scores, Class: class})
		}
	}
	return settings
}

func convertSets(sets []gallery.Set) []logmodel.Set {
	converted := make([]logmodel.Set, len(sets))
	for i, set := range sets {
		converted[i] = logmodel.Set{Frames: nn.Rows(set.Frames), Class: set.Class, Group: set.Group}
		if len(set.Augmented) > 0 {
			converted[i].Variants = nn.Rows(set.Augmented)
			converted[i].Origins = set.Origins
		}
	}
	return converted
}
