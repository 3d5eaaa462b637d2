// Package server is the HTTP API and the web page that classify uploaded videos and images.
package server

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"log"
	"net"
	"net/http"
	"runtime"
	"time"

	"github.com/setspan/setspan/pipeline"
)

// The defaults of [Options].
const (
	DefaultMaxBodyBytes = 256 << 20
	DefaultTimeout      = time.Minute
	DefaultQueueSize    = 64
)

const (
	maxHeaderBytes    = 64 << 10
	readHeaderTimeout = 10 * time.Second
	idleTimeout       = 2 * time.Minute
	// writeTimeoutMargin is added to Options.Timeout, so that a request that timed out still gets its response.
	writeTimeoutMargin = 10 * time.Second
)

//go:embed page
var embeddedFiles embed.FS

// Options configure a [Server]. The zero value is valid.
type Options struct {
	// Predict holds the options of every prediction. A request may override Top and Threshold.
	Predict pipeline.PredictOptions
	// Token is the bearer token that clients must send. The default is none: the server then accepts
	// only same-origin requests whose Host header is localhost or an IP address.
	Token string
	// MaxBodyBytes is the maximum size of a request body. The default is [DefaultMaxBodyBytes].
	MaxBodyBytes int64
	// Timeout limits the upload and the prediction of a request together. The default is [DefaultTimeout].
	Timeout time.Duration
	// QueueSize is the maximum number of requests that are uploading, waiting or running.
	// The default is [DefaultQueueSize].
	QueueSize int
	// Log receives model reloads and internal errors. The default discards them.
	Log func(message string)
}

func (o Options) applyDefaults() Options {
	o.MaxBodyBytes = cmp.Or(o.MaxBodyBytes, DefaultMaxBodyBytes)
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.QueueSize = cmp.Or(o.QueueSize, DefaultQueueSize)
	if o.Log == nil {
		o.Log = func(string) {}
	}
	return o
}

// Server is the [http.Handler] for one model file.
type Server struct {
	http.Handler
	options  Options
	pipeline *pipeline.Pipeline
	reloader *modelReloader
	metrics  *metrics
	// queueSlots is a semaphore that a request holds from its arrival until its result is ready.
	queueSlots chan struct{}
	// predictionSlots is a semaphore that a request holds while its prediction runs.
	predictionSlots chan struct{}
}

// New loads the model at modelPath and its backbone. The caller must keep p open while the server is in use.
func New(ctx context.Context, p *pipeline.Pipeline, modelPath string, options Options) (*Server, error) {
	options = options.applyDefaults()
	// Two predictions per core keep the cores busy and the batches full. More would only hold more decoders open.
	maxConcurrentPredictions := max(4, 2*runtime.GOMAXPROCS(0))
	s := &Server{
		options:         options,
		pipeline:        p,
		queueSlots:      make(chan struct{}, options.QueueSize),
		predictionSlots: make(chan struct{}, maxConcurrentPredictions),
	}
	s.metrics = newMetrics(s.countRequestsInFlight)
	s.reloader = &modelReloader{path: modelPath, pipeline: p, log: options.Log, loadCount: s.metrics.modelLoadCount}
	if err := s.reloader.loadModel(ctx); err != nil {
		return nil, err
	}
	router, err := s.newRouter()
	if err != nil {
		return nil, err
	}
	s.Handler = addSecurityHeaders(s.requireTrustedOrigin(router))
	return s, nil
}

func (s *Server) newRouter() (*http.ServeMux, error) {
	pageFiles, err := fs.Sub(embeddedFiles, "page")
	if err != nil {
		return nil, err
	}
	router := http.NewServeMux()
	router.Handle("POST /v1/predict", s.metrics.instrumentHandler(s.requireToken(http.HandlerFunc(s.handlePredict))))
	router.Handle("GET /v1/model", s.requireToken(http.HandlerFunc(s.handleModel)))
	router.Handle("GET /metrics", s.requireToken(s.metrics.handler))
	router.HandleFunc("GET /healthz", handleHealth)
	for _, pattern := range []string{"/{$}", "/page.js", "/page.css", "/openapi.json"} {
		router.Handle("GET "+pattern, http.FileServerFS(pageFiles))
	}
	return router, nil
}

func (s *Server) countRequestsInFlight() int {
	return len(s.queueSlots)
}

func (s *Server) handleModel(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, s.reloader.getModel().Info())
}

func handleHealth(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
}

// Serve accepts connections on listener until ctx is canceled. It returns when the requests in flight are complete.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	httpServer := &http.Server{
		Handler:           s,
		ErrorLog:          log.New(logWriter(s.options.Log), "", 0),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: readHeaderTimeout,
		ReadTimeout:       s.options.Timeout,
		WriteTimeout:      s.options.Timeout + writeTimeoutMargin,
		IdleTimeout:       idleTimeout,
	}
	serveResult := make(chan error, 1)
	go func() {
		serveResult <- httpServer.Serve(listener)
	}()
	var serveErr error
	select {
	case serveErr = <-serveResult:
	case <-ctx.Done():
	}
	shutdownErr := httpServer.Shutdown(context.WithoutCancel(ctx))
	return errors.Join(serveErr, shutdownErr)
}

// logWriter adapts Options.Log to [io.Writer].
type logWriter func(message string)

func (l logWriter) Write(line []byte) (int, error) {
	l(string(line))
	return len(line), nil
}
