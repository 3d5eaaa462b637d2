package logmodel

import (
	"cmp"
	"context"
	"slices"
)

// Report holds the validation results and the history of a training.
type Report struct {
	// HeldOut is the result of the validation run on the held-out sets.
	HeldOut HeldOut `json:"held_out"`
	// Validation has the validation loss after each epoch of the validation run.
	Validation []float64 `json:"validation,omitempty"`
	// History has the diagnostics of each epoch of the final run.
	History []Epoch `json:"history"`
}

// Train fits a model to sets, whose classes must be consecutive from 0 and number at least two.
//
// A validation run trains on about three quarters of the data. It selects the epoch count by early stopping on the
// held-out quarter, and provides [Report.HeldOut]. The final run trains on all data for that number of epochs.
// Training time and model size are linear in the number of frames and of classes.
//
// It returns an error if sets or settings are invalid, if the loss diverges, or if ctx is canceled.
func Train(ctx context.Context, sets []Set, settings Settings) (*Model, error) {
	model, validation, err := trainMember(ctx, sets, settings)
	if err != nil {
		return nil, err
	}

	if settings.Ensemble {
		second, secondValidation, err := trainMember(ctx, sets, deriveSecondMemberSettings(settings, model.Width()))
		if err != nil {
			return nil, err
		}
		model.secondMember = second
		// The validation examples can differ, for example if only the first member reuses an earlier validation.
		if slices.Equal(validation.classes, secondValidation.classes) {
			for i, scores := range validation.scores {
				fuseScores(scores, secondValidation.scores[i])
			}
		}
	}

	if settings.OnValidationScores != nil {
		for i, scores := range validation.scores {
			settings.OnValidationScores(scores, validation.classes[i])
		}
	}
	return model, nil
}

// deriveSecondMemberSettings returns the settings of an ensemble's second member, for frames of inputDim features.
func deriveSecondMemberSettings(settings Settings, inputDim int) Settings {
	settings.Ensemble = false
	settings.NoFrameLayer = true
	settings.Normalize = Centred
	settings.ReusedValidation = nil
	settings.Dim = cmp.Or(settings.Dim, limitSubspaceDim(8, inputDim))
	if settings.Start != Karcher {
		settings.Anchors = cmp.Or(settings.Anchors, 4)
	}
	return settings
}

// trainMember trains one model, and ignores settings.Ensemble.
func trainMember(ctx context.Context, sets []Set, settings Settings) (*Model, validationResult, error) {
	data, settings, err := prepareTraining(sets, settings)
	if err != nil {
		return nil, validationResult{}, err
	}
	job := newTrainingJob(data, settings)
	if err := job.executeRuns(ctx); err != nil {
		return nil, validationResult{}, err
	}

	model := job.model
	model.report = Report{HeldOut: job.validation.heldOut, Validation: job.validationLosses, History: job.history}
	// The model keeps the caller's thread count, and no reference to the caller's callbacks or report.
	model.settings.Threads = settings.Threads
	model.settings.Progress = nil
	model.settings.StartStage = nil
	model.settings.OnValidationScores = nil
	model.settings.ReusedValidation = nil
	return model, job.validation, nil
}
