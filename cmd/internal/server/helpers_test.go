package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"iter"
	"mime/multipart"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/setspan/setspan/cmd/internal/server"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// testServer is a running server with a private copy of the model, and a client for it.
type testServer struct {
	t         *testing.T
	address   string
	modelPath string
	pipeline  *pipeline.Pipeline
	// token is the bearer token that requests send.
	token string
	// shutDown stops the server and waits for the requests in flight. It may be called more than once.
	shutDown func()
}

// startServer starts a server on a loopback port. A nil extractor selects the pipeline's default.
// At shutdown, the test fails if an upload directory still exists.
func startServer(t *testing.T, extractor pipeline.Extractor, options server.Options) *testServer {
	t.Helper()
	modelPath := testenv.WriteFile(t, filepath.Join(t.TempDir(), "model"), testenv.ReadFile(t, getModelPath()))
	tempDirectory := t.TempDir()
	t.Setenv("TMPDIR", tempDirectory)
	p := pipeline.New(pipeline.Options{NoCache: true, Extractor: extractor})
	handler, err := server.New(t.Context(), p, modelPath, options)
	testenv.RequireNoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.RequireNoError(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	serveResult := make(chan error, 1)
	go func() {
		serveResult <- handler.Serve(ctx, listener)
	}()
	shutDown := sync.OnceFunc(func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		if err := <-serveResult; err != nil {
			t.Errorf("Serve: %v", err)
		}
		if err := p.Close(); err != nil {
			t.Errorf("Pipeline.Close: %v", err)
		}
		uploadDirectories, _ := filepath.Glob(filepath.Join(tempDirectory, "setspan-*"))
		if len(uploadDirectories) > 0 {
			t.Errorf("upload directories after shutdown are %q, expected none", uploadDirectories)
		}
	})
	t.Cleanup(shutDown)
	return &testServer{
		t:         t,
		address:   listener.Addr().String(),
		modelPath: modelPath,
		pipeline:  p,
		token:     options.Token,
		shutDown:  shutDown,
	}
}

func (s *testServer) newRequest(method, path string, body io.Reader) *http.Request {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+path, body)
	testenv.RequireNoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	return request
}

func (s *testServer) newGetRequest(path string) *http.Request {
	s.t.Helper()
	return s.newRequest(http.MethodGet, path, nil)
}

// newPredictRequest returns a request that uploads files. query is empty or starts with "?".
func (s *testServer) newPredictRequest(query string, files ...formFile) *http.Request {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, file := range files {
		part, err := form.CreateFormFile("file", file.name)
		testenv.RequireNoError(s.t, err)
		_, err = part.Write(file.content)
		testenv.RequireNoError(s.t, err)
	}
	testenv.RequireNoError(s.t, form.Close())
	request := s.newRequest(http.MethodPost, "/v1/predict"+query, &body)
	request.Header.Set("Content-Type", form.FormDataContentType())
	return request
}

// responseBody holds a response as text and, if it is a prediction, its fields.
type responseBody struct {
	Input   string
	Status  string
	Label   string
	Error   string
	Skipped []string
	Crops   []string
	text    string
}

// sendRequest asserts that the response has expectedStatus and conforms to the OpenAPI document.
// It may be called from any goroutine.
func (s *testServer) sendRequest(request *http.Request, expectedStatus int) responseBody {
	s.t.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Errorf("%s: %v", request.URL, err)
		return responseBody{}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Errorf("%s: cannot read the response: %v", request.URL, err)
	}
	if response.StatusCode != expectedStatus {
		s.t.Errorf("%s: status is %d, expected %d\n%s", request.URL, response.StatusCode, expectedStatus, content)
	}
	if err := validateResponse(request, response, content); err != nil {
		s.t.Errorf("%s: the response does not conform to openapi.json: %v\n%s", request.URL, err, content)
	}
	body := responseBody{text: string(content)}
	_ = json.Unmarshal(content, &body) // The metrics are not JSON.
	return body
}

// waitForMetric waits until /metrics contains line. A request is counted after its response is sent.
func (s *testServer) waitForMetric(line string) {
	s.t.Helper()
	testenv.WaitUntil(s.t, line, func() bool {
		metrics := s.sendRequest(s.newGetRequest("/metrics"), http.StatusOK)
		return strings.Contains(metrics.text, line+"\n")
	})
}

var loadOpenAPIRouter = sync.OnceValues(func() (routers.Router, error) {
	document, err := openapi3.NewLoader().LoadFromFile("page/openapi.json")
	if err != nil {
		return nil, err
	}
	return legacy.NewRouter(document)
})

// validationMutex serializes access to the OpenAPI document.
var validationMutex sync.Mutex

func validateResponse(request *http.Request, response *http.Response, body []byte) error {
	validationMutex.Lock()
	defer validationMutex.Unlock()
	router, err := loadOpenAPIRouter()
	if err != nil {
		return err
	}
	route, _, err := router.FindRoute(request)
	if err != nil {
		return err
	}
	return openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 response.StatusCode,
		Header:                 response.Header,
		Body:                   io.NopCloser(bytes.NewReader(body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

// blockingExtractor is a [pipeline.Extractor] that blocks until release is closed or its context is canceled.
type blockingExtractor struct {
	// started receives a value at the start of each call.
	started chan struct{}
	// canceled receives a value for each call whose context is canceled.
	canceled chan struct{}
	release  chan struct{}
}

func newBlockingExtractor() blockingExtractor {
	return blockingExtractor{
		started:  make(chan struct{}, 100),
		canceled: make(chan struct{}, 100),
		release:  make(chan struct{}),
	}
}

func (e blockingExtractor) Extract(
	ctx context.Context, _ pipeline.Extraction, _ []pipeline.Set,
) iter.Seq2[pipeline.Extracted, error] {
	return func(yield func(pipeline.Extracted, error) bool) {
		e.started <- struct{}{}
		select {
		case <-e.release:
			yield(pipeline.Extracted{Err: pipeline.ErrNoFace}, nil)
		case <-ctx.Done():
			e.canceled <- struct{}{}
			yield(pipeline.Extracted{}, ctx.Err())
		}
	}
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s is %#v, expected %#v", name, actual, expected)
	}
}

func assertHasPrefix(t *testing.T, name, actual, expectedPrefix string) {
	t.Helper()
	if !strings.HasPrefix(actual, expectedPrefix) {
		t.Errorf("%s is %q, expected the prefix %q", name, actual, expectedPrefix)
	}
}
