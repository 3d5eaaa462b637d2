package onnxrt

import (
	"errors"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
)

// anyBatchSize is the key of the native session for runs whose batch is not padded.
const anyBatchSize = 0

// sessionPool holds one native session per batch size, because the CUDA provider plans its convolutions again
// whenever the input shape of a session changes. It is safe for concurrent use.
type sessionPool struct {
	openSession func() (nativeSession, error)

	// runMutex is read-locked during a run, and write-locked to destroy sessions.
	runMutex sync.RWMutex
	// sessionsMutex guards sessions among the holders of the read lock.
	sessionsMutex sync.Mutex
	sessions      map[int]nativeSession
}

func newSessionPool(openSession func() (nativeSession, error)) *sessionPool {
	return &sessionPool{openSession: openSession, sessions: map[int]nativeSession{}}
}

// runSession runs the session for batchSize, and opens it first if necessary.
func (p *sessionPool) runSession(batchSize int, inputs, outputs []ort.Value) error {
	p.runMutex.RLock()
	defer p.runMutex.RUnlock()
	session, err := p.getSession(batchSize)
	if err != nil {
		return err
	}
	return session.Run(inputs, outputs)
}

// getSession returns the session for batchSize, and opens it if necessary.
// Once the pool is shared, the caller must hold the read lock of runMutex.
func (p *sessionPool) getSession(batchSize int) (nativeSession, error) {
	p.sessionsMutex.Lock()
	defer p.sessionsMutex.Unlock()
	if session, ok := p.sessions[batchSize]; ok {
		return session, nil
	}
	session, err := p.openSession()
	if err != nil {
		return nil, err
	}
	p.sessions[batchSize] = session
	return session, nil
}

// destroySessions waits for the runs in progress, and frees the memory of all sessions. Later runs open new ones.
func (p *sessionPool) destroySessions() error {
	p.runMutex.Lock()
	defer p.runMutex.Unlock()
	var errs []error
	for _, session := range p.sessions {
		errs = append(errs, session.Destroy())
	}
	clear(p.sessions)
	return errors.Join(errs...)
}
