package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/userfile"
	"github.com/setspan/setspan/pipeline"
)

const (
	consumerName   = "workers"
	defaultAckWait = 10 * time.Second
	// heartbeatsPerAckWait lets several heartbeats be lost before the server redelivers a job.
	heartbeatsPerAckWait = 5
	// maxJobAttempts is the number of deliveries after which a job's result is an error.
	maxJobAttempts = 3
	// retryDelay is the time before a job that failed is redelivered.
	retryDelay = time.Second
	// fetchTimeout is the maximum wait for a job in one pull request.
	fetchTimeout = 5 * time.Second
)

// Worker processes the jobs of a queue.
type Worker struct {
	// Queue is required.
	Queue *Queue
	// Extractor computes the features. It is required.
	Extractor pipeline.Extractor
	// Device is the device that Extractor runs on. The default is [features.Auto].
	Device features.Device
	// Root is the only directory under which files are read. The default is the working directory.
	Root string
	// Concurrency is the maximum number of jobs in progress. It must be positive.
	Concurrency int
	// AckWait is the time without a heartbeat after which a job is redelivered. It is a setting of the consumer that
	// all workers use. The default is 10 seconds.
	AckWait time.Duration
	// LogDetail is called for each finished job. It is required.
	LogDetail func(message string)

	consumer      jetstream.Consumer
	settingsCache *settingsCache
}

// delivery is one attempt at a job.
type delivery struct {
	message jetstream.Msg
	jobID   string
	// attempt is 1 for the first delivery of the job.
	attempt int
}

// Run processes jobs until ctx is canceled, and then waits for those in progress.
func (w *Worker) Run(ctx context.Context) error {
	if err := w.initialize(); err != nil {
		return err
	}
	pingSubscription, err := w.Queue.conn.QueueSubscribe(workerPingSubject, consumerName, func(ping *nats.Msg) {
		_ = ping.Respond(nil) // Clients look only for the absence of subscribers.
	})
	if err != nil {
		return err
	}
	address := w.Queue.options.getRedactedAddress()
	w.Queue.options.LogNotice(fmt.Sprintf("taking jobs from %s for files under %s", address, w.Root))
	var runningJobs sync.WaitGroup
	defer runningJobs.Wait()
	defer pingSubscription.Unsubscribe() //nolint:errcheck // It fails only if the connection is closed.

	slots := semaphore.NewWeighted(int64(w.Concurrency))
	jobCtx := context.WithoutCancel(ctx)
	for slots.Acquire(ctx, 1) == nil {
		next, err := w.fetchDelivery(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		}
		if next == nil {
			slots.Release(1)
			continue
		}
		stopHeartbeat := w.startHeartbeat(next.message)
		slotCount := int64(1)
		if next.attempt > 1 {
			// The job may have crashed a worker. It runs alone, so that another crash costs no other job an attempt.
			slotCount = int64(w.Concurrency)
			_ = slots.Acquire(jobCtx, slotCount-1) // jobCtx is never canceled.
		}
		runningJobs.Go(func() {
			defer slots.Release(slotCount)
			err := w.handleDelivery(jobCtx, next)
			stopHeartbeat()
			if err != nil {
				w.Queue.options.LogNotice("warning: " + err.Error())
				_ = next.message.NakWithDelay(retryDelay) // If this is lost, the job is redelivered after AckWait.
			}
		})
	}
	return nil
}

// initialize applies the defaults, and makes Root absolute and free of symbolic links.
func (w *Worker) initialize() error {
	absoluteRoot, err := filepath.Abs(w.Root)
	if err != nil {
		return userfile.WrapWithPath(w.Root, err)
	}
	resolvedRoot, err := filepath.EvalSymlinks(absoluteRoot)
	if err != nil {
		return userfile.WrapWithPath(w.Root, err)
	}
	w.Root = resolvedRoot
	w.AckWait = cmp.Or(w.AckWait, defaultAckWait)
	w.settingsCache, err = newSettingsCache(w.Queue.readObject)
	return err
}

// fetchDelivery returns the next job, or nil if none arrives within fetchTimeout.
func (w *Worker) fetchDelivery(ctx context.Context) (*delivery, error) {
	var message jetstream.Msg
	err := w.Queue.retryOperation(ctx, func(ctx context.Context) error {
		var err error
		message, err = w.fetchMessage(ctx)
		return err
	})
	// A message that arrived just as ctx was canceled is still processed, although err is not nil.
	if message == nil {
		return nil, err
	}
	metadata, err := message.Metadata()
	if err != nil {
		return nil, err
	}
	return &delivery{
		message: message,
		jobID:   strings.TrimPrefix(message.Subject(), jobSubjectPrefix),
		attempt: int(metadata.NumDelivered),
	}, nil
}

// fetchMessage sends one pull request. It returns nil if the request times out.
func (w *Worker) fetchMessage(ctx context.Context) (jetstream.Msg, error) {
	if w.consumer == nil {
		// MaxDeliver is not set: a job that reached it would stay in the stream with no result.
		consumer, err := w.Queue.jetStream.CreateOrUpdateConsumer(ctx, streamName, jetstream.ConsumerConfig{
			Durable:       consumerName,
			AckWait:       w.AckWait,
			MaxAckPending: -1,
			MaxWaiting:    maxPendingJobs,
		})
		if err != nil {
			return nil, err
		}
		w.consumer = consumer
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	message, err := w.consumer.Next(jetstream.FetchContext(ctx))
	if err == nil {
		return message, nil
	}
	w.consumer = nil // The server may have restarted without it.
	if errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	}
	return nil, err
}

// startHeartbeat resets the redelivery timer of message periodically, until stop is called.
func (w *Worker) startHeartbeat(message jetstream.Msg) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for sleepWithContext(ctx, w.AckWait/heartbeatsPerAckWait) == nil {
			_ = message.InProgress() // A failure is harmless if a later heartbeat arrives within AckWait.
		}
	}()
	return cancel
}

// handleDelivery processes a job unless it has a result, and acknowledges it only after the result is stored.
func (w *Worker) handleDelivery(ctx context.Context, current *delivery) error {
	var storedResult *jetstream.ObjectInfo
	err := w.Queue.retryOperation(ctx, func(ctx context.Context) error {
		var err error
		storedResult, err = w.Queue.findObject(ctx, resultPrefix+current.jobID)
		return err
	})
	if err != nil {
		return err
	}
	if storedResult == nil {
		if err := w.processJob(ctx, current); err != nil {
			return err
		}
	}
	// If the acknowledgment is lost, the redelivery finds the result. If the notification is lost, the client polls.
	_ = current.message.Ack()
	_ = w.Queue.conn.Publish(doneSubjectPrefix+current.jobID, nil)
	return nil
}

// processJob computes and stores a job's result. It returns an error if the job should be redelivered.
func (w *Worker) processJob(ctx context.Context, current *delivery) error {
	content := current.message.Data()
	if len(content) == 0 {
		var err error
		content, err = w.Queue.readObject(ctx, jobPrefix+current.jobID)
		if err != nil {
			return err
		}
	}
	request, err := decodeJob(content)
	if err != nil {
		result := pipeline.Extracted{Err: fmt.Errorf("the worker cannot decode job %s: %w", current.jobID, err)}
		return w.storeResult(ctx, current.jobID, request.Set, result)
	}
	result, err := w.attemptJob(ctx, request, current.attempt)
	if err != nil {
		return err
	}
	return w.storeResult(ctx, current.jobID, request.Set, result)
}

// attemptJob returns a retryable error while attempts remain. From attempt maxJobAttempts on, it returns the error
// in the result's Err instead, for the client to report.
func (w *Worker) attemptJob(ctx context.Context, request job, attempt int) (pipeline.Extracted, error) {
	setName := request.Set.Name
	if attempt > maxJobAttempts {
		const format = "%s: failed after %d attempts: each worker crashed or could not store the result"
		return pipeline.Extracted{Err: fmt.Errorf(format, setName, maxJobAttempts)}, nil
	}
	result, err := w.extractFeatures(ctx, request)
	if err == nil {
		return result, nil
	}
	if attempt < maxJobAttempts {
		return pipeline.Extracted{}, fmt.Errorf("%s: %w", setName, err)
	}
	result.Err = fmt.Errorf("%s: failed after %d attempts: %w", setName, maxJobAttempts, err)
	return result, nil
}

func (w *Worker) storeResult(ctx context.Context, jobID string, set pipeline.Set, result pipeline.Extracted) error {
	content, err := result.Encode(set)
	if err != nil {
		return err
	}
	metadata := jetstream.ObjectMeta{Name: resultPrefix + jobID}
	if !result.IsCacheable() {
		metadata.Description = failedDescription
	}
	err = w.Queue.retryOperation(ctx, func(ctx context.Context) error {
		_, err := w.Queue.objectStore.Put(ctx, metadata, bytes.NewReader(content))
		return err
	})
	if err != nil {
		return err
	}
	w.LogDetail("finished " + set.Name)
	return nil
}
