package inference

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/models"
)

// Resources are what inference shares with the other stages. Every field is required.
type Resources struct {
	CPULimiter parallel.Semaphore
	// StartStage starts a timer, which the returned function stops.
	StartStage func(name string) (end func())
}

// Settings control an [Engine]. The functions are required.
type Settings struct {
	Resources
	Device  features.Device
	Weights models.Store
	// Notice receives the device that [features.Auto] chose, and Detail one that was requested.
	Notice func(message string)
	Detail func(message string)
}

// Engine loads networks and keeps those used last. It is safe for concurrent use.
type Engine struct {
	settings  Settings
	sessions  sessionCache
	loadCount atomic.Int64
}

// NewEngine returns an engine. It loads nothing until that is needed.
func NewEngine(settings Settings) *Engine { return &Engine{settings: settings} }

// AcquireBatcher returns the batcher of network, and loads it unless it is cached. The caller must call release.
func (e *Engine) AcquireBatcher(ctx context.Context, network Network) (batcher *Batcher, release func(), err error) {
	return e.sessions.acquireSession(ctx, network.GetKey(), func() (*Batcher, error) {
		return e.loadBatcher(ctx, network)
	})
}

// GetLoadCount returns the number of ONNX sessions that [Engine.AcquireBatcher] has opened.
func (e *Engine) GetLoadCount() int { return int(e.loadCount.Load()) }

// Close frees the networks. Every batcher must have been released.
func (e *Engine) Close() error { return e.sessions.evictIdleSessions(0) }

func (e *Engine) loadBatcher(ctx context.Context, network Network) (*Batcher, error) {
	if network.Spec.Name == PixelsBackbone {
		return newBatcher(features.Pixels{Size: network.Spec.Size}, false, e.settings.Resources), nil
	}
	session, err := e.openSession(ctx, network)
	if err != nil {
		return nil, err
	}
	e.loadCount.Add(1)
	e.reportDevice(network, session.Device())
	return newBatcher(session, session.Device().IsCUDA(), e.settings.Resources), nil
}

func (e *Engine) reportDevice(network Network, device features.Device) {
	message := fmt.Sprintf("%s runs on %s in %s", network.DisplayName, device, network.GetKey().Precision)
	if cmp.Or(e.settings.Device, features.Auto) != features.Auto {
		e.settings.Detail(message)
		return
	}
	if err := features.CUDA.Check(); err != nil && !errors.Is(err, features.ErrNoDriver) {
		message += "; Pipeline.Doctor reports why the GPU is not used"
	}
	e.settings.Notice(message)
}

func (e *Engine) openSession(ctx context.Context, network Network) (*features.Session, error) {
	defer e.settings.StartStage("load network")()
	if err := network.VerifyWeights(); err != nil {
		return nil, err
	}
	// On a CPU, one single-threaded run per core is faster than one run on all cores.
	settings := features.SessionSettings{Device: e.settings.Device, Threads: 1}
	if network.Precision == features.INT8 {
		settings.Device = features.CPU
	}

	if network.Spec.IsUserModel() {
		signature := network.Spec.ONNX
		signature.Size = network.Spec.Size
		session, err := features.Open(network.Weights, signature, settings)
		return session, addNetworkName(network, err)
	}
	graph, err := e.buildGraph(ctx, network)
	if err != nil {
		return nil, err
	}
	// The weights are garbage by now, and the runtime is about to make its own copy.
	debug.FreeOSMemory()
	session, err := features.OpenGraph(graph, network.Spec.Size, settings)
	return session, addNetworkName(network, err)
}

func addNetworkName(network Network, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", network.DisplayName, err)
}

func (e *Engine) buildGraph(ctx context.Context, network Network) (models.Graph, error) {
	if network.Precision == features.INT8 {
		loaded, err := e.loadQuantizable(ctx, network)
		if err != nil {
			return models.Graph{}, err
		}
		return e.buildINT8Graph(loaded, network.Calibration.Ranges)
	}
	loaded, err := e.LoadWeights(ctx, network)
	if err != nil {
		return models.Graph{}, err
	}
	return loaded.BuildGraph(network.GetKey().Precision)
}

// LoadWeights returns the weights of a registered backbone, which it downloads if necessary.
func (e *Engine) LoadWeights(ctx context.Context, network Network) (models.Network, error) {
	// Without the runtime, the download would be useless.
	if _, err := features.LoadRuntime(); err != nil {
		return nil, err
	}
	row, _ := models.LookupBackbone(network.Spec.Name)
	if network.Spec.IsTuned {
		return row.LoadTunedNetwork(network.Weights)
	}
	if network.Weights != nil {
		return row.LoadNetwork(network.Weights)
	}
	content, err := e.settings.Weights.ReadArtifact(ctx, row.Artifact)
	if err != nil {
		return nil, addNetworkName(network, err)
	}
	return row.LoadNetwork(content)
}
