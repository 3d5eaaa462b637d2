package onnxrt

import (
	"errors"
	"fmt"
	"sync/atomic"

	ort "github.com/yalue/onnxruntime_go"
)

const (
	// cpuBatchSize is small because larger batches cost memory on a CPU and gain little speed.
	cpuBatchSize  = 4
	cudaBatchSize = 64
	// maxConcurrentCUDARuns lets one batch be copied to the GPU while another is computed.
	maxConcurrentCUDARuns = 2
)

var errClosed = errors.New("the session is closed")

// Settings configure a session. The zero value is ready to use.
type Settings struct {
	// Device runs the model. The default is [Auto].
	Device Device
	// Threads is the number of CPU threads per run, of which concurrent runs share all but one.
	// The default is the number of cores.
	Threads int
	// ChannelsLast makes a GPU run convolutions in NHWC layout. The default is NCHW.
	ChannelsLast bool
}

// Session runs one model on one device. It is safe for concurrent use.
type Session struct {
	device         Device
	inputNames     []string
	outputNames    []string
	fixedBatchSize int
	pool           *sessionPool
	maxBatchSize   atomic.Int64
	// runSemaphore limits the concurrent runs on a GPU, each of which allocates device memory. It is nil on a CPU.
	runSemaphore chan struct{}
}

// OpenSession loads model on settings.Device. With [Auto], it falls back to the CPU if the first GPU fails to load it.
func OpenSession(model Model, settings Settings) (*Session, error) {
	if err := settings.Device.Validate(); err != nil {
		return nil, err
	}
	if len(model.InputNames) == 0 || len(model.OutputNames) == 0 {
		return nil, fmt.Errorf("the model has %d InputNames and %d OutputNames, expected at least 1 of each",
			len(model.InputNames), len(model.OutputNames))
	}
	if !settings.Device.isAuto() {
		return openSessionOnDevice(model, settings)
	}
	settings.Device = CUDA
	if session, err := openSessionOnDevice(model, settings); err == nil {
		return session, nil
	}
	settings.Device = CPU
	return openSessionOnDevice(model, settings)
}

func openSessionOnDevice(model Model, settings Settings) (*Session, error) {
	return newSession(model, settings.Device, func() (nativeSession, error) {
		return openNativeSession(model, settings)
	})
}

// newSession opens the native session for the maximum batch size, so that an invalid model fails here.
func newSession(model Model, device Device, openNative func() (nativeSession, error)) (*Session, error) {
	s := &Session{
		device:         device,
		inputNames:     model.InputNames,
		outputNames:    model.OutputNames,
		fixedBatchSize: model.FixedBatchSize,
		pool:           newSessionPool(openNative),
	}
	maxBatchSize := cpuBatchSize
	if device.IsCUDA() {
		maxBatchSize = cudaBatchSize
		s.runSemaphore = make(chan struct{}, maxConcurrentCUDARuns)
	}
	if model.FixedBatchSize != 0 {
		maxBatchSize = model.FixedBatchSize
	}
	s.maxBatchSize.Store(int64(maxBatchSize))
	if _, err := s.pool.getSession(s.getPoolKey(maxBatchSize)); err != nil {
		return nil, err
	}
	if !s.hasSessionPerBatchSize() {
		// No further native session is needed, and openNative would keep model.Content in memory.
		s.pool.openSession = func() (nativeSession, error) { return nil, errClosed }
	}
	return s, nil
}

// GetDevice returns the device in use, which is never [Auto].
func (s *Session) GetDevice() Device {
	return s.device
}

// GetMaxBatchSize returns the largest batch of [Session.RunBatches]. It halves whenever a GPU runs out of memory.
func (s *Session) GetMaxBatchSize() int {
	return int(s.maxBatchSize.Load())
}

// Close waits for the runs in progress and frees native memory. The session must not be used afterwards.
func (s *Session) Close() error {
	return s.pool.destroySessions()
}

// Run runs the model once. inputs are in the order of [Model.InputNames], and the result is in the order of
// [Model.OutputNames]. The input shapes may change between calls, though a GPU then plans its convolutions again.
func (s *Session) Run(inputs ...Input) ([]Output, error) {
	outputs, err := s.runModel(s.getPoolKey(s.GetMaxBatchSize()), inputs)
	if err != nil {
		return nil, s.wrapRunError(err)
	}
	return outputs, nil
}

func (s *Session) wrapRunError(err error) error {
	return fmt.Errorf("the network failed on %s: %w", s.device, err)
}

// runModel runs the native session with the given key in the pool.
func (s *Session) runModel(poolKey int, inputs []Input) ([]Output, error) {
	if len(inputs) != len(s.inputNames) {
		return nil, fmt.Errorf("received %d inputs, expected %d: %q", len(inputs), len(s.inputNames), s.inputNames)
	}
	nativeInputs := make([]ort.Value, len(inputs))
	defer destroyValues(nativeInputs)
	for i, input := range inputs {
		value, err := newNativeValue(input)
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", s.inputNames[i], err)
		}
		nativeInputs[i] = value
	}

	nativeOutputs := make([]ort.Value, len(s.outputNames)) // The binding allocates those that are nil.
	defer destroyValues(nativeOutputs)
	if err := s.runWithConcurrencyLimit(poolKey, nativeInputs, nativeOutputs); err != nil {
		return nil, err
	}
	outputs := make([]Output, len(nativeOutputs))
	for i, value := range nativeOutputs {
		output, err := convertOutput(value)
		if err != nil {
			return nil, fmt.Errorf("output %q: %w", s.outputNames[i], err)
		}
		outputs[i] = output
	}
	return outputs, nil
}

func (s *Session) runWithConcurrencyLimit(poolKey int, inputs, outputs []ort.Value) error {
	if s.runSemaphore != nil {
		s.runSemaphore <- struct{}{}
		defer func() { <-s.runSemaphore }()
	}
	return s.pool.runSession(poolKey, inputs, outputs)
}
