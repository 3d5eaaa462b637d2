package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	streamName = "SETSPAN_JOBS"
	bucketName = "setspan"
	// jobSubjectPrefix and a job's ID form its subject in the stream.
	jobSubjectPrefix = "setspan.job."
	// doneSubjectPrefix and a job's ID form the subject on which a worker announces that the result is stored.
	doneSubjectPrefix = "setspan.done."
	// workerPingSubject gets a reply if any worker is running.
	workerPingSubject = "setspan.workers"

	// retentionPeriod is the maximum age of jobs and objects, and so limits how late a run can be resumed.
	retentionPeriod = 7 * 24 * time.Hour
	// pollInterval is the time between two checks of a result that has not arrived.
	pollInterval = time.Second
	// operationTimeout is long enough to transfer 100 MB of weights over a slow connection.
	operationTimeout = 2 * time.Minute
	// maxOperationAttempts counts only the attempts that fail while the server is connected.
	maxOperationAttempts = 5
)

// Queue is a connection to the stream of jobs and the object store of results. It is safe for concurrent use.
type Queue struct {
	options Options
	conn    *nats.Conn
	// embeddedServer is nil unless options.ListenAddress is set.
	embeddedServer *server.Server
	jetStream      jetstream.JetStream
	objectStore    jetstream.ObjectStore

	// connectionMutex guards connectionCtx and cancelConnectionCtx.
	connectionMutex sync.Mutex
	// connectionCtx is canceled on a disconnect, which ends the wait for replies that can no longer arrive.
	connectionCtx       context.Context
	cancelConnectionCtx context.CancelFunc
}

// Close closes the connection, and stops the embedded server if there is one.
func (q *Queue) Close() {
	q.conn.Close()
	q.stopEmbeddedServer()
}

func (q *Queue) stopEmbeddedServer() {
	if q.embeddedServer != nil {
		q.embeddedServer.Shutdown()
		q.embeddedServer.WaitForShutdown()
	}
}

func (q *Queue) openJetStream(ctx context.Context) error {
	var err error
	q.jetStream, err = jetstream.New(q.conn)
	if err != nil {
		return err
	}
	q.objectStore, err = q.ensureStorage(ctx)
	return err
}

// ensureStorage creates the stream and the object store if they are missing. It does not update existing ones, so
// an operator can add replicas or limits.
func (q *Queue) ensureStorage(ctx context.Context) (jetstream.ObjectStore, error) {
	_, err := q.jetStream.CreateStream(ctx, jetstream.StreamConfig{
		Name:      streamName,
		Subjects:  []string{jobSubjectPrefix + "*"},
		Retention: jetstream.WorkQueuePolicy,
		MaxAge:    retentionPeriod,
		// These reject a duplicate exactly while the original is queued or in progress. JetStream's deduplication
		// window has a fixed duration, so it cannot.
		MaxMsgsPerSubject:    1,
		Discard:              jetstream.DiscardNew,
		DiscardNewPerSubject: true,
	})
	if err != nil && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil, err
	}
	storeConfig := jetstream.ObjectStoreConfig{Bucket: bucketName, TTL: retentionPeriod}
	objectStore, err := q.jetStream.CreateObjectStore(ctx, storeConfig)
	if errors.Is(err, jetstream.ErrBucketExists) {
		return q.jetStream.ObjectStore(ctx, bucketName)
	}
	return objectStore, err
}

// enqueueJob publishes an encoded job, unless the stream already holds jobID. A job that is too large for a
// message is stored as an object, and its message is empty.
func (q *Queue) enqueueJob(ctx context.Context, jobID string, content []byte) error {
	if int64(len(content)) > q.conn.MaxPayload()/2 {
		if err := q.ensureObject(ctx, jobPrefix+jobID, content); err != nil {
			return err
		}
		content = nil
	}
	_, err := q.jetStream.Publish(ctx, jobSubjectPrefix+jobID, content)
	if isDuplicateJobError(err) {
		return nil
	}
	return err
}

// isDuplicateJobError matches the description, because the error code is the same for every failure to store.
func isDuplicateJobError(err error) bool {
	apiErr, ok := errors.AsType[*jetstream.APIError](err)
	return ok && strings.Contains(apiErr.Description, "maximum messages per subject")
}

// resetConnectionContext cancels the operations in flight, and creates the context of later ones.
func (q *Queue) resetConnectionContext() {
	q.connectionMutex.Lock()
	defer q.connectionMutex.Unlock()
	if q.cancelConnectionCtx != nil {
		q.cancelConnectionCtx()
	}
	q.connectionCtx, q.cancelConnectionCtx = context.WithCancel(context.Background())
}

func (q *Queue) getConnectionContext() context.Context {
	q.connectionMutex.Lock()
	defer q.connectionMutex.Unlock()
	return q.connectionCtx
}

// retryOperation runs an idempotent operation until it succeeds, ctx is canceled or the queue is closed. It retries
// without limit while the server is disconnected, and with exponential backoff up to maxOperationAttempts otherwise.
func (q *Queue) retryOperation(ctx context.Context, operation func(context.Context) error) error {
	failureCount := 0
	for {
		err := q.attemptOperation(ctx, operation)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil {
			return nil
		}
		if q.conn.IsClosed() {
			// The connection's last error, if any, is the reason that it was closed.
			return fmt.Errorf("NATS at %s: %w", q.options.getRedactedAddress(), cmp.Or(q.conn.LastError(), err))
		}
		if q.conn.IsConnected() {
			failureCount++
			if failureCount == maxOperationAttempts {
				return fmt.Errorf("NATS at %s: %w", q.options.getRedactedAddress(), err)
			}
			// The server may have restarted with an empty store. If this fails, so does the next attempt.
			_, _ = q.ensureStorage(ctx)
		}
		if err := sleepWithContext(ctx, reconnectInterval<<failureCount); err != nil {
			return err
		}
	}
}

// attemptOperation runs operation once, with a context that ends on a disconnect or after operationTimeout.
func (q *Queue) attemptOperation(ctx context.Context, operation func(context.Context) error) error {
	connectionCtx := q.getConnectionContext()
	if !q.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	unregisterCancel := context.AfterFunc(connectionCtx, cancel)
	defer unregisterCancel()
	return operation(ctx)
}
