package logmodel

import (
	"context"
	"sync"

	"github.com/setspan/setspan/internal/parallel"
)

// These control early stopping.
const (
	// maxEpochsWithoutImprovement is the number of epochs after the best one at which the validation run stops.
	maxEpochsWithoutImprovement = 5
	// minDelta is the decrease of the validation loss that an improvement must exceed.
	minDelta = 0.005
	// minEpochs is the number of initial epochs that always count as improvements,
	// so that a few difficult held-out sets cannot stop training prematurely.
	minEpochs = 5
)

// trainingJob coordinates the validation run and the final run of one model.
// The two can run concurrently: the final run trains up to the best epoch that the validation run has found so far.
type trainingJob struct {
	data     dataset
	settings Settings
	progress *progressCounter
	// epochLimits carries increasing epoch counts to the final run. It is closed after the last.
	// Its capacity is settings.Epochs, so a send never blocks.
	epochLimits chan int

	// These are the results of the validation run.
	validation       validationResult
	validationLosses []float64
	// These are the results of the final run.
	model   *Model
	history []Epoch
}

func newTrainingJob(data dataset, settings Settings) *trainingJob {
	return &trainingJob{
		data:        data,
		settings:    settings,
		progress:    startProgress(settings.Progress, 2*settings.Epochs),
		epochLimits: make(chan int, settings.Epochs),
	}
}

// executeRuns executes the final run, and the validation run if it is required and some data can be held out.
func (j *trainingJob) executeRuns(ctx context.Context) error {
	if reused := j.settings.ReusedValidation; reused != nil {
		j.validation.heldOut = reused.HeldOut
		j.validationLosses = reused.Validation
		return j.trainWithoutValidation(ctx, min(max(len(reused.History), 1), j.settings.Epochs))
	}
	if j.settings.AllEpochs {
		return j.trainWithoutValidation(ctx, j.settings.Epochs)
	}
	split := splitDataset(j.data, newRNG(j.settings.Seed, splitStream))
	if len(split.heldOut) == 0 {
		return j.trainWithoutValidation(ctx, j.settings.Epochs)
	}
	return j.trainWithValidation(ctx, split)
}

func (j *trainingJob) trainWithoutValidation(ctx context.Context, epochCount int) error {
	j.epochLimits <- epochCount
	close(j.epochLimits)
	return j.trainFinalModel(ctx)
}

func (j *trainingJob) trainWithValidation(ctx context.Context, split datasetSplit) error {
	const runCount = 2
	totalThreads := parallel.ResolveThreadCount(j.settings.Threads)
	// Only the steps of hidden layers without convolutions are large enough to use all threads efficiently.
	// Otherwise the two runs are concurrent, with half of the threads each.
	hasLargeSteps := len(j.settings.Hidden) > 0 && j.settings.Convolutions == nil
	if !hasLargeSteps {
		j.settings.Threads = max(1, totalThreads/runCount)
	}
	concurrentRunCount := totalThreads / parallel.ResolveThreadCount(j.settings.Threads)

	// The validation run has index 0, because it must be first if the runs are sequential.
	return parallel.For(runCount, concurrentRunCount, func(runIndex int) error {
		if runIndex == 0 {
			return j.runValidation(ctx, split)
		}
		return j.trainFinalModel(ctx)
	})
}

// runValidation trains on split.training with early stopping, and sends each new best epoch to j.epochLimits.
func (j *trainingJob) runValidation(ctx context.Context, split datasetSplit) error {
	defer close(j.epochLimits)
	trainer, err := newTrainer(ctx, split.training, j.settings)
	if err != nil {
		return err
	}
	validator := newValidator(trainer, split)

	var bestResult validationResult
	bestEpoch := 0
	for epoch := 1; epoch <= min(j.settings.Epochs, bestEpoch+maxEpochsWithoutImprovement); epoch++ {
		if _, err := trainer.trainEpoch(ctx); err != nil {
			return err
		}
		result, err := validator.evaluateModel()
		if err != nil {
			return err
		}
		j.validationLosses = append(j.validationLosses, result.loss)
		if epoch <= minEpochs || result.loss < bestResult.loss-minDelta {
			bestEpoch = epoch
			bestResult = result
			j.epochLimits <- bestEpoch
		}
		j.progress.countEpoch()
	}
	j.validation = validator.finalizeResult(bestResult)
	return nil
}

// trainFinalModel trains on all data, up to each limit from j.epochLimits, until that channel is closed.
func (j *trainingJob) trainFinalModel(ctx context.Context) error {
	trainer, err := newTrainer(ctx, j.data, j.settings)
	if err != nil {
		return err
	}
	sample := newDiagnosticSample(trainer)
	for epochLimit := range j.epochLimits {
		for len(j.history) < epochLimit {
			loss, err := trainer.trainEpoch(ctx)
			if err != nil {
				return err
			}
			diagnostics, err := sample.measureEpoch(loss)
			if err != nil {
				return err
			}
			j.history = append(j.history, diagnostics)
			j.progress.countEpoch()
		}
	}
	j.model = trainer.buildModel()
	return nil
}

// progressCounter counts the epochs of both runs, and serializes the calls of [Settings.Progress].
type progressCounter struct {
	callback func(done, total int)
	total    int

	mutex sync.Mutex
	done  int
}

// startProgress reports 0 of total epochs to callback, which may be nil.
func startProgress(callback func(done, total int), total int) *progressCounter {
	if callback != nil {
		callback(0, total)
	}
	return &progressCounter{callback: callback, total: total}
}

func (p *progressCounter) countEpoch() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.done++
	if p.callback != nil {
		p.callback(p.done, p.total)
	}
}
