package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/setspan/setspan/pipeline"
)

// metrics holds the Prometheus collectors. None records a class label, because a monitoring system
// would keep it after the class is removed from the model.
type metrics struct {
	handler         http.Handler
	requestCount    *prometheus.CounterVec
	requestDuration *prometheus.HistogramVec
	predictionCount *prometheus.CounterVec
	frameCount      prometheus.Counter
	modelLoadCount  *prometheus.CounterVec
}

func newMetrics(countRequestsInFlight func() int) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "setspan_requests_in_flight",
		Help: "Prediction requests that are uploading, waiting or running.",
	}, func() float64 {
		return float64(countRequestsInFlight())
	})
	return &metrics{
		handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requestCount: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "setspan_requests_total",
			Help: "Prediction requests, by HTTP status code. 499 means that the client disconnected.",
		}, []string{"code"}),
		requestDuration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "setspan_request_duration_seconds",
			Help:    "Duration of a prediction request, including its upload.",
			Buckets: prometheus.ExponentialBuckets(0.01, 2, 14),
		}, nil),
		predictionCount: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "setspan_answers_total",
			Help: "Predictions, by status.",
		}, []string{"status"}),
		frameCount: factory.NewCounter(prometheus.CounterOpts{
			Name: "setspan_frames_total",
			Help: "Frames used in predictions.",
		}),
		modelLoadCount: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "setspan_model_loads_total",
			Help: "Attempts to load the model file, by outcome.",
		}, []string{"outcome"}),
	}
}

// instrumentHandler records the status code and the duration of each request to next.
func (m *metrics) instrumentHandler(next http.Handler) http.Handler {
	timedHandler := promhttp.InstrumentHandlerDuration(m.requestDuration, next)
	return promhttp.InstrumentHandlerCounter(m.requestCount, timedHandler)
}

func (m *metrics) recordPrediction(prediction pipeline.Prediction) {
	m.predictionCount.WithLabelValues(string(prediction.Status)).Inc()
	m.frameCount.Add(float64(prediction.Frames))
}
