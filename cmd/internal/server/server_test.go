package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/setspan/setspan/cmd/internal/server"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

func TestConcurrentResponsesEqualPredictSet(t *testing.T) {
	const clientsPerPerson = 8
	s := startServer(t, nil, server.Options{})
	model, err := pipeline.Load(s.modelPath)
	testenv.RequireNoError(t, err)
	var clients sync.WaitGroup
	for person, label := range labels {
		set := pipeline.Set{Files: []string{getVideoPath(person)}}
		expected, err := s.pipeline.PredictSet(t.Context(), model, set, pipeline.PredictOptions{})
		testenv.RequireNoError(t, err)
		video := readVideo(t, person)
		for client := range clientsPerPerson {
			video.name = fmt.Sprintf("%d-%d.mp4", person, client)
			expected.Input = video.name
			expectedJSON, err := json.Marshal(expected)
			testenv.RequireNoError(t, err)
			request := s.newPredictRequest("", video)
			clients.Go(func() {
				actual := s.sendRequest(request, http.StatusOK)
				assertEqual(t, "response", actual.text, string(expectedJSON)+"\n")
				if person != unenrolledPerson {
					assertEqual(t, "label", actual.Label, label)
				}
			})
		}
	}
	clients.Wait()
	s.waitForMetric(fmt.Sprintf(`setspan_requests_total{code="200"} %d`, len(labels)*clientsPerPerson))
}

func TestImagesArePredictedAsOneSet(t *testing.T) {
	s := startServer(t, nil, server.Options{})
	truncatedJPEG := formFile{name: "bad.jpg", content: []byte("\xff\xd8\xff")}
	request := s.newPredictRequest("?crops=true&top=1&threshold=0",
		encodeImage(t, blackPerson, 0), truncatedJPEG, encodeImage(t, blackPerson, 9))
	actual := s.sendRequest(request, http.StatusOK)
	assertEqual(t, "input", actual.Input, "0.png and 2 more")
	assertEqual(t, "label", actual.Label, labels[blackPerson])
	assertEqual(t, "crop count", len(actual.Crops), 2)
	assertHasPrefix(t, "skipped", strings.Join(actual.Skipped, ""), "bad.jpg: ")
}

func TestThresholdParameterOverridesModel(t *testing.T) {
	s := startServer(t, nil, server.Options{})
	actual := s.sendRequest(s.newPredictRequest("?threshold=1", readVideo(t, redPerson)), http.StatusOK)
	assertEqual(t, "status", actual.Status, "unknown")
}

func TestFullQueueRejectsRequestsUntilClientDisconnects(t *testing.T) {
	extractor := newBlockingExtractor()
	s := startServer(t, extractor, server.Options{QueueSize: 1})
	image := encodeImage(t, redPerson, 0)
	ctx, disconnect := context.WithCancel(t.Context())
	blockedRequest := s.newPredictRequest("", image).WithContext(ctx)
	var client sync.WaitGroup
	defer client.Wait()
	client.Go(func() {
		response, err := http.DefaultClient.Do(blockedRequest)
		if err == nil {
			response.Body.Close()
			t.Errorf("the canceled request has status %d, expected no response", response.StatusCode)
		}
	})
	<-extractor.started
	s.sendRequest(s.newPredictRequest("", formFile{}), http.StatusTooManyRequests)
	s.sendRequest(s.newGetRequest("/healthz"), http.StatusOK)

	disconnect()
	<-extractor.canceled
	s.waitForMetric(`setspan_requests_total{code="499"} 1`)
	close(extractor.release)
	s.sendRequest(s.newPredictRequest("", image), http.StatusOK)
}

func TestShutdownCompletesRequestsInFlight(t *testing.T) {
	extractor := newBlockingExtractor()
	s := startServer(t, extractor, server.Options{})
	request := s.newPredictRequest("", encodeImage(t, redPerson, 0))
	var goroutines sync.WaitGroup
	goroutines.Go(func() {
		s.sendRequest(request, http.StatusOK)
	})
	<-extractor.started
	goroutines.Go(s.shutDown)
	testenv.WaitUntil(t, "the listener is closed", func() bool {
		connection, err := net.Dial("tcp", s.address)
		if err != nil {
			return true
		}
		connection.Close()
		return false
	})
	close(extractor.release)
	goroutines.Wait()
}

func TestTimeoutAppliesToPredictionAndUpload(t *testing.T) {
	s := startServer(t, newBlockingExtractor(), server.Options{Timeout: 500 * time.Millisecond})
	s.sendRequest(s.newPredictRequest("", formFile{name: "a.jpg"}), http.StatusGatewayTimeout)

	stalledBody, bodyWriter := io.Pipe()
	defer bodyWriter.Close()
	request := s.newPredictRequest("")
	request.Body = stalledBody
	request.ContentLength = -1
	s.sendRequest(request, http.StatusRequestTimeout)
}

func TestModelIsReloadedUnlessFileIsInvalid(t *testing.T) {
	s := startServer(t, nil, server.Options{})
	label := labels[unenrolledPerson]
	assertEnrolled := func(state string) {
		t.Helper()
		prediction := s.sendRequest(s.newPredictRequest("", readVideo(t, unenrolledPerson)), http.StatusOK)
		assertEqual(t, "label with "+state, prediction.Label, label)
		info := s.sendRequest(s.newGetRequest("/v1/model"), http.StatusOK)
		if !strings.Contains(info.text, label) {
			t.Errorf("/v1/model with %s is %s, expected the class %q", state, info.text, label)
		}
	}

	_, err := pipeline.Update(t.Context(), s.modelPath, func(model *pipeline.Model) (*pipeline.Model, error) {
		inputs := []string{getVideoPath(unenrolledPerson)}
		return s.pipeline.Enroll(t.Context(), model, label, inputs, pipeline.Sampling{})
	})
	testenv.RequireNoError(t, err)
	assertEnrolled("the updated model file")

	testenv.WriteFile(t, s.modelPath, []byte("not a model"))
	assertEnrolled("a corrupt model file")

	testenv.RequireNoError(t, os.Remove(s.modelPath))
	assertEnrolled("no model file")

	s.waitForMetric(`setspan_model_loads_total{outcome="error"} 2`)
}
