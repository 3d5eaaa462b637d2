package testenv

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"testing"
)

// outcomeRecorder is a testing.TB that records a skip or a fatal failure instead of reporting it.
type outcomeRecorder struct {
	testing.TB
	outcome string
}

func (r *outcomeRecorder) Skip(...any) {
	r.outcome = "skipped"
	runtime.Goexit()
}

func (r *outcomeRecorder) Fatal(...any) {
	r.outcome = "failed"
	runtime.Goexit()
}

func TestFailedDownloadFailsOnlyInCI(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	t.Setenv("HF_ENDPOINT", server.URL)
	t.Setenv("SETSPAN_WEIGHTS", t.TempDir())
	for value, expected := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", value)
		recorder := &outcomeRecorder{TB: t, outcome: "passed"}
		var test sync.WaitGroup
		test.Go(func() {
			LoadWeights(recorder, "resnet18")
		})
		test.Wait()
		if recorder.outcome != expected {
			t.Errorf("outcome with CI=%q is %s, expected %s", value, recorder.outcome, expected)
		}
	}
}
