package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// An object's name is one of these prefixes and a digest.
const (
	settingsPrefix = "settings-"
	jobPrefix      = "job-" // Only for jobs that are too large for a message.
	resultPrefix   = "result-"
)

// failedDescription marks a result that a later run must not reuse, because the error may be transient.
const failedDescription = "failed"

// findObject returns the metadata of the named object, or nil if it does not exist.
func (q *Queue) findObject(ctx context.Context, name string) (*jetstream.ObjectInfo, error) {
	info, err := q.objectStore.GetInfo(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, nil
	}
	return info, err
}

// readObject returns the content of the named object, or nil if it does not exist. It retries on failure.
func (q *Queue) readObject(ctx context.Context, name string) ([]byte, error) {
	var content []byte
	err := q.retryOperation(ctx, func(ctx context.Context) error {
		var err error
		content, err = q.downloadObject(ctx, name)
		if errors.Is(err, jetstream.ErrObjectNotFound) {
			return nil
		}
		return err
	})
	return content, err
}

// downloadObject fails as soon as ctx is canceled, or within pollInterval of the object being deleted or replaced.
// In all three cases the reader of nats.go blocks until its deadline, so it runs on a separate goroutine.
func (q *Queue) downloadObject(ctx context.Context, name string) ([]byte, error) {
	object, err := q.objectStore.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	initialInfo, err := object.Info()
	if err != nil {
		return nil, errors.Join(err, object.Close())
	}
	var content bytes.Buffer
	readDone := make(chan error, 1)
	go func() {
		_, err := content.ReadFrom(object)
		readDone <- errors.Join(err, object.Close())
	}()

	for {
		select {
		case err := <-readDone:
			return content.Bytes(), err
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pollInterval):
			currentInfo, err := q.objectStore.GetInfo(ctx, name)
			if err != nil {
				return nil, err
			}
			if currentInfo.NUID != initialInfo.NUID {
				return nil, fmt.Errorf("object %s was replaced during the download", name)
			}
		}
	}
}

// ensureObject stores content under a content-addressed name, unless the object exists and has at least half of
// retentionPeriod left.
func (q *Queue) ensureObject(ctx context.Context, name string, content []byte) error {
	info, err := q.findObject(ctx, name)
	if err != nil {
		return err
	}
	if info != nil && time.Since(info.ModTime) <= retentionPeriod/2 {
		return nil
	}
	_, err = q.objectStore.PutBytes(ctx, name, content)
	return err
}

// deleteObject succeeds if the named object does not exist.
func (q *Queue) deleteObject(ctx context.Context, name string) error {
	err := q.objectStore.Delete(ctx, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil
	}
	return err
}
