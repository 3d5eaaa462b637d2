package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"slices"

	"github.com/setspan/setspan/pipeline"
)

// predictResponse is the response body of POST /v1/predict.
type predictResponse struct {
	prediction pipeline.Prediction
	// cropURLs holds the data URLs of the thumbnails. It is nil unless the request asked for them.
	cropURLs []template.URL
}

// MarshalJSON returns the prediction's JSON object, with the key "crops" appended if there are thumbnails.
func (r predictResponse) MarshalJSON() ([]byte, error) {
	object, err := r.prediction.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if r.cropURLs == nil {
		return object, nil
	}
	crops, err := json.Marshal(r.cropURLs)
	if err != nil {
		return nil, err
	}
	unclosedObject := bytes.TrimSuffix(object, []byte("}"))
	return slices.Concat(unclosedObject, []byte(`,"crops":`), crops, []byte("}")), nil
}

// httpError is an error whose message may be sent to the client, with the HTTP status code to send.
type httpError struct {
	error
	statusCode int
}

func newHTTPError(statusCode int, format string, args ...any) httpError {
	return httpError{error: fmt.Errorf(format, args...), statusCode: statusCode}
}

// writeError sends err as a prediction with the status "error", so that clients need only one schema.
func writeError(w http.ResponseWriter, err httpError) {
	writeJSON(w, err.statusCode, pipeline.Prediction{Status: pipeline.StatusError, Err: err.error})
}

func writeJSON(w http.ResponseWriter, statusCode int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(statusCode)
	// The write fails only if the client has disconnected.
	_ = json.NewEncoder(w).Encode(body)
}
