package server_test

import (
	"net/http"
	"testing"

	"github.com/setspan/setspan/cmd/internal/server"
)

func TestServerWithoutTokenRejectsOtherOrigins(t *testing.T) {
	s := startServer(t, nil, server.Options{})

	rebindingRequest := s.newGetRequest("/v1/model")
	rebindingRequest.Host = "elsewhere.example"
	s.sendRequest(rebindingRequest, http.StatusForbidden)

	crossSiteRequest := s.newPredictRequest("", encodeImage(t, redPerson, 0))
	crossSiteRequest.Header.Set("Sec-Fetch-Site", "cross-site")
	s.sendRequest(crossSiteRequest, http.StatusForbidden)
}

func TestTokenIsRequiredExceptForHealthCheck(t *testing.T) {
	s := startServer(t, nil, server.Options{Token: "secret"})
	statusByToken := map[string]int{
		"secret": http.StatusOK,
		"":       http.StatusUnauthorized,
		"secre":  http.StatusUnauthorized,
	}
	for token, expectedStatus := range statusByToken {
		s.token = token
		s.sendRequest(s.newPredictRequest("", encodeImage(t, redPerson, 0)), expectedStatus)
		s.sendRequest(s.newGetRequest("/v1/model"), expectedStatus)
		s.sendRequest(s.newGetRequest("/metrics"), expectedStatus)
		s.sendRequest(s.newGetRequest("/healthz"), http.StatusOK)
	}
}
