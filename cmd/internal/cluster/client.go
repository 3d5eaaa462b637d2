package cluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/pipeline"
)

const (
	// maxPendingJobs bounds the jobs that one Extract call has queued, and so the cores that it can keep busy.
	maxPendingJobs = 4096
	// maxConcurrentRequests bounds the NATS requests in flight, separately for submitting jobs and reading results.
	maxConcurrentRequests = 16
	// workerPingTimeout is the maximum wait for a reply on workerPingSubject.
	workerPingTimeout = pollInterval / 4
	// notificationBufferSize is the capacity of the channel that receives a job's completion notifications.
	notificationBufferSize = 8
)

// Client is a [pipeline.Extractor] that submits each set to the queue as a job for a [Worker].
type Client struct {
	// Queue is required.
	Queue *Queue
	// AutoPrecision lets each worker choose the precision for its device. By default, workers use the
	// precision of the settings.
	AutoPrecision bool
	// DeleteResults records the results that are read, for [Client.DeleteConsumedResults]. By default, results
	// stay in the object store until they expire.
	DeleteResults bool

	consumedResults   sync.Map // The keys are object names.
	reportedNoWorkers atomic.Bool
}

// pendingJob is a job that was submitted, or whose result was already stored.
type pendingJob struct {
	job job
	id  string
	// err is the reason that the job could not be submitted.
	err error
}

// jobBatch is the state of one Extract call. Its settings must be in the object store while it has jobs.
type jobBatch struct {
	client          *Client
	queue           *Queue
	encodedSettings []byte
	// jobTemplate has the fields that all jobs of the batch have in common.
	jobTemplate job

	// settingsMutex guards settingsCheckedAt, and keeps concurrent submissions from each uploading the settings.
	settingsMutex     sync.Mutex
	settingsCheckedAt time.Time
}

// jobOutcome is the return values of [jobBatch.waitForResult].
type jobOutcome struct {
	result pipeline.Extracted
	err    error
}

// Extract implements [pipeline.Extractor].
func (c *Client) Extract(
	ctx context.Context, settings pipeline.Extraction, sets []pipeline.Set,
) iter.Seq2[pipeline.Extracted, error] {
	return func(yield func(pipeline.Extracted, error) bool) {
		batch, err := c.newJobBatch(settings)
		if err != nil {
			yield(pipeline.Extracted{}, err)
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		submitJob := func(set pipeline.Set) pendingJob { return batch.submitJob(ctx, set) }
		waitForOutcome := func(pending pendingJob) jobOutcome {
			result, err := batch.waitForResult(ctx, pending)
			return jobOutcome{result: result, err: err}
		}
		pendingJobs := parallel.MapOrdered(slices.Values(sets), maxConcurrentRequests, maxPendingJobs, submitJob)
		outcomes := parallel.MapOrdered(pendingJobs, maxConcurrentRequests, maxConcurrentRequests, waitForOutcome)
		for outcome := range outcomes {
			if !yield(outcome.result, outcome.err) || outcome.err != nil {
				cancel() // MapOrdered waits for its running calls when the loop exits, before the deferred cancel.
				return
			}
		}
	}
}

// DeleteConsumedResults deletes the results that were read with DeleteResults set. It is separate from
// [Client.Extract] so that a process that is killed before it finishes can resume from the stored results.
func (c *Client) DeleteConsumedResults(ctx context.Context) error {
	var objectNames []string
	for name := range c.consumedResults.Range {
		objectNames = append(objectNames, name.(string))
	}
	return parallel.For(len(objectNames), maxConcurrentRequests, func(i int) error {
		return c.Queue.retryOperation(ctx, func(ctx context.Context) error {
			return c.Queue.deleteObject(ctx, objectNames[i])
		})
	})
}

func (c *Client) newJobBatch(settings pipeline.Extraction) (*jobBatch, error) {
	if c.AutoPrecision {
		settings.Precision = ""
	}
	encodedSettings, err := settings.Encode()
	if err != nil {
		return nil, err
	}
	workingDirectory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return &jobBatch{
		client:          c,
		queue:           c.Queue,
		encodedSettings: encodedSettings,
		jobTemplate: job{
			SettingsName:     computeSettingsName(encodedSettings),
			AutoPrecision:    c.AutoPrecision,
			WorkingDirectory: workingDirectory,
		},
	}, nil
}

func (c *Client) decodeResult(pending pendingJob, content []byte) (pipeline.Extracted, error) {
	if c.DeleteResults {
		c.consumedResults.Store(resultPrefix+pending.id, nil)
	}
	result, err := pipeline.DecodeExtracted(content, pending.job.Set)
	if err != nil {
		return result, fmt.Errorf("%s: cannot decode the worker's result: %w", pending.job.Set.Name, err)
	}
	return result, nil
}

// reportIfNoWorkers logs one notice for each period in which no worker is connected.
func (c *Client) reportIfNoWorkers() {
	_, err := c.Queue.conn.Request(workerPingSubject, nil, workerPingTimeout)
	hasNoWorkers := errors.Is(err, nats.ErrNoResponders)
	wasReported := c.reportedNoWorkers.Swap(hasNoWorkers)
	if hasNoWorkers && !wasReported {
		address := c.Queue.options.getRedactedAddress()
		c.Queue.options.LogNotice("waiting for a worker: start one with `setspan worker --nats " + address + "`")
	}
}

// submitJob publishes the job for set, unless a reusable result is already stored.
func (b *jobBatch) submitJob(ctx context.Context, set pipeline.Set) pendingJob {
	pending := pendingJob{job: b.jobTemplate}
	pending.job.Set = set
	pending.id, pending.err = pending.job.computeID()
	if pending.err != nil {
		return pending
	}
	pending.err = b.queue.retryOperation(ctx, func(ctx context.Context) error {
		storedResult, err := b.queue.findObject(ctx, resultPrefix+pending.id)
		if err != nil {
			return err
		}
		if storedResult != nil {
			if storedResult.Description != failedDescription {
				return nil
			}
			if err := b.queue.deleteObject(ctx, storedResult.Name); err != nil {
				return err
			}
		}
		return b.publishJob(ctx, pending)
	})
	return pending
}

// publishJob is idempotent: it has no effect on a job that is queued or in progress.
func (b *jobBatch) publishJob(ctx context.Context, pending pendingJob) error {
	if err := b.storeSettings(ctx); err != nil {
		return err
	}
	content, err := pending.job.encode()
	if err != nil {
		return err
	}
	return b.queue.enqueueJob(ctx, pending.id, content)
}

// storeSettings checks the object store at most once per reconnectInterval, which is the shortest time in which
// a restarted server, possibly with an empty store, can be reached.
func (b *jobBatch) storeSettings(ctx context.Context) error {
	b.settingsMutex.Lock()
	defer b.settingsMutex.Unlock()
	if time.Since(b.settingsCheckedAt) < reconnectInterval {
		return nil
	}
	if err := b.queue.ensureObject(ctx, b.jobTemplate.SettingsName, b.encodedSettings); err != nil {
		return err
	}
	b.settingsCheckedAt = time.Now()
	return nil
}

// waitForResult blocks until the job's result is stored. After pollInterval it also publishes the job again on
// each poll, because the server may have lost the job, or another client may have deleted the result.
func (b *jobBatch) waitForResult(ctx context.Context, pending pendingJob) (pipeline.Extracted, error) {
	if pending.err != nil {
		return pipeline.Extracted{}, pending.err
	}
	notifications := make(chan *nats.Msg, notificationBufferSize)
	subscription, err := b.queue.conn.ChanSubscribe(doneSubjectPrefix+pending.id, notifications)
	if err != nil {
		return pipeline.Extracted{}, err
	}
	defer subscription.Unsubscribe() //nolint:errcheck // It fails only if the connection is closed.

	isOverdue := false
	for {
		content, err := b.queue.readObject(ctx, resultPrefix+pending.id)
		if err != nil {
			return pipeline.Extracted{}, err
		}
		if content != nil {
			return b.client.decodeResult(pending, content)
		}
		if isOverdue {
			err := b.queue.retryOperation(ctx, func(ctx context.Context) error { return b.publishJob(ctx, pending) })
			if err != nil {
				return pipeline.Extracted{}, err
			}
			b.client.reportIfNoWorkers()
		}
		select {
		case <-ctx.Done():
			return pipeline.Extracted{}, ctx.Err()
		case <-notifications:
		case <-time.After(pollInterval):
			isOverdue = true
		}
	}
}
