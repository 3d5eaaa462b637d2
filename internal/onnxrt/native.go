package onnxrt

import (
	"fmt"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/setspan/setspan/internal/parallel"
)

// nativeSession is a session of the binding. Tests substitute one that simulates a GPU.
type nativeSession interface {
	Run(inputs, outputs []ort.Value) error
	Destroy() error
}

// openNativeSession loads model on settings.Device, which must not be [Auto].
func openNativeSession(model Model, settings Settings) (nativeSession, error) {
	if _, err := LoadRuntime(); err != nil {
		return nil, err
	}
	if err := settings.Device.Check(); err != nil {
		return nil, err
	}
	options, err := newSessionOptions(settings)
	if err != nil {
		return nil, fmt.Errorf("cannot configure a session on %s: %w", settings.Device, err)
	}
	defer options.Destroy() //nolint:errcheck // It fails only when called twice.
	session, err := ort.NewDynamicAdvancedSessionWithONNXData(
		model.Content, model.InputNames, model.OutputNames, options)
	if err != nil {
		return nil, fmt.Errorf("cannot load the network on %s: %w", settings.Device, err)
	}
	return session, nil
}

// newSessionOptions requires a loaded runtime. The caller must destroy the result.
func newSessionOptions(settings Settings) (*ort.SessionOptions, error) {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	if err := applySettings(options, settings); err != nil {
		_ = options.Destroy() // It fails only when called twice.
		return nil, err
	}
	return options, nil
}

func applySettings(options *ort.SessionOptions, settings Settings) error {
	if err := options.SetIntraOpNumThreads(parallel.ResolveThreadCount(settings.Threads)); err != nil {
		return err
	}
	if err := options.SetLogSeverityLevel(ort.LoggingLevelFatal); err != nil {
		return err
	}
	// Spinning idle threads would take CPU time from video decoding.
	if err := options.AddSessionConfigEntry("session.intra_op.allow_spinning", "0"); err != nil {
		return err
	}
	// The runtime would plan and retain one memory pattern for every batch size that occurs.
	if err := options.SetMemPattern(false); err != nil {
		return err
	}
	if settings.Device.IsCUDA() {
		return appendCUDAProvider(options, settings)
	}
	return nil
}
