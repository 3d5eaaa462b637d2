package server

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/setspan/setspan/pipeline"
)

// modelReloader holds the last model that was loaded successfully from path. It checks the file on every
// request, so the first request after the file is replaced uses the new model.
type modelReloader struct {
	path      string
	pipeline  *pipeline.Pipeline
	log       func(message string)
	loadCount *prometheus.CounterVec

	// mutex guards the fields below.
	mutex sync.Mutex
	model *pipeline.Model
	// lastFileInfo describes the file at the last load, successful or not. It is nil if the file did not exist.
	lastFileInfo os.FileInfo
}

// getModel returns the current model, after reloading it if the file has changed.
// If the reload fails, it logs a warning and returns the previous model.
func (r *modelReloader) getModel() *pipeline.Model {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	fileInfo, _ := os.Stat(r.path)
	if isSameFileVersion(r.lastFileInfo, fileInfo) {
		return r.model
	}
	// All requests use the new model, so the context of one request must not cancel the load.
	if err := r.loadModel(context.Background()); err != nil {
		r.log(fmt.Sprintf("warning: keeping the previous model: %v", err))
	} else {
		r.log("reloaded " + r.path)
	}
	return r.model
}

// loadModel replaces r.model with the file's model, or leaves it unchanged on an error.
// The caller must hold r.mutex, unless no other goroutine uses r yet.
func (r *modelReloader) loadModel(ctx context.Context) error {
	r.lastFileInfo, _ = os.Stat(r.path)
	model, err := r.loadAndWarmModel(ctx)
	if err != nil {
		r.loadCount.WithLabelValues("error").Inc()
		return err
	}
	r.model = model
	r.loadCount.WithLabelValues("ok").Inc()
	return nil
}

func (r *modelReloader) loadAndWarmModel(ctx context.Context) (*pipeline.Model, error) {
	model, err := pipeline.Load(r.path)
	if err != nil {
		return nil, err
	}
	if err := r.pipeline.Warm(ctx, model); err != nil {
		return nil, err
	}
	return model, nil
}

// isSameFileVersion compares inode, modification time and size. A nil argument means that the file does not exist.
func isSameFileVersion(previous, current os.FileInfo) bool {
	if previous == nil || current == nil {
		return previous == current
	}
	return os.SameFile(previous, current) &&
		previous.ModTime().Equal(current.ModTime()) &&
		previous.Size() == current.Size()
}
