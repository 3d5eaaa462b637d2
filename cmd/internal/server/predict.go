package server

import (
	"context"
	"errors"
	"net/http"
	"os"

	"github.com/setspan/setspan/cmd/internal/report"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline"
)

const (
	// statusClientClosedRequest is nginx's non-standard status code. It is visible only in the metrics.
	statusClientClosedRequest = 499
	// maxCropCount is the maximum number of thumbnails in a response.
	maxCropCount = 32
)

// handlePredict handles POST /v1/predict.
func (s *Server) handlePredict(w http.ResponseWriter, request *http.Request) {
	ctx, cancel := context.WithTimeout(request.Context(), s.options.Timeout)
	defer cancel()
	response, err := s.processRequest(ctx, w, request)
	switch {
	case err != nil:
		s.writeFailure(w, err)
	case response.prediction.Status == pipeline.StatusError:
		writeJSON(w, http.StatusUnprocessableEntity, response)
	default:
		writeJSON(w, http.StatusOK, response)
	}
}

// writeFailure sends the status code for err. An internal error is logged, and its message is not sent.
func (s *Server) writeFailure(w http.ResponseWriter, err error) {
	httpErr, isHTTPError := errors.AsType[httpError](err)
	switch {
	case isHTTPError:
		writeError(w, httpErr)
	case errors.Is(err, context.DeadlineExceeded):
		writeError(w, newHTTPError(http.StatusGatewayTimeout,
			"the request exceeded the server's timeout of %v", s.options.Timeout))
	case errors.Is(err, context.Canceled):
		w.WriteHeader(statusClientClosedRequest)
	default:
		s.options.Log("error: " + err.Error())
		writeError(w, newHTTPError(http.StatusInternalServerError, "internal error: see the server's log"))
	}
}

// processRequest receives the upload and classifies it. It does not write the response: the queue slot must
// be released first, or the client's next request could find the queue still full.
func (s *Server) processRequest(
	ctx context.Context, w http.ResponseWriter, request *http.Request,
) (predictResponse, error) {
	if request.ContentLength > s.options.MaxBodyBytes {
		return predictResponse{}, newBodyTooLargeError(s.options.MaxBodyBytes)
	}
	select {
	case s.queueSlots <- struct{}{}:
		defer func() { <-s.queueSlots }()
	default:
		w.Header().Set("Retry-After", "1")
		return predictResponse{}, newHTTPError(http.StatusTooManyRequests,
			"the server's queue is full (size %d)", s.options.QueueSize)
	}

	parameters, err := parseQuery(request.URL.Query(), s.options.Predict)
	if err != nil {
		return predictResponse{}, httpError{error: err, statusCode: http.StatusBadRequest}
	}
	uploadDirectory, err := os.MkdirTemp("", "setspan-")
	if err != nil {
		return predictResponse{}, err
	}
	defer os.RemoveAll(uploadDirectory)

	request.Body = http.MaxBytesReader(w, request.Body, s.options.MaxBodyBytes)
	files, err := receiveUpload(request, uploadDirectory)
	if err != nil {
		return predictResponse{}, err
	}
	if err := drainBody(w, request); err != nil {
		return predictResponse{}, err
	}
	return s.predictUpload(ctx, files, parameters)
}

// predictUpload waits for a prediction slot, and classifies files as one set.
func (s *Server) predictUpload(
	ctx context.Context, files upload, parameters predictParameters,
) (predictResponse, error) {
	select {
	case s.predictionSlots <- struct{}{}:
		defer func() { <-s.predictionSlots }()
	case <-ctx.Done():
		return predictResponse{}, ctx.Err()
	}

	model := s.reloader.getModel()
	prediction, err := s.pipeline.PredictSet(ctx, model, files.buildSet(), parameters.options)
	if err != nil {
		return predictResponse{}, err
	}
	s.metrics.recordPrediction(prediction)
	files.replacePathsInErrors(&prediction)

	response := predictResponse{prediction: prediction}
	if parameters.includeCrops {
		frames := sampling.SampleUniformly(prediction.Used, maxCropCount)
		response.cropURLs = report.CreateThumbnails(ctx, *model.Extraction(parameters.options.Sampling), frames)
	}
	return response, nil
}
