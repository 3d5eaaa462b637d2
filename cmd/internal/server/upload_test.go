package server_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/setspan/setspan/cmd/internal/server"
)

const maxBodyBytes = 1 << 20

// assertStillServing asserts that a valid request succeeds after the invalid ones.
func assertStillServing(t *testing.T, s *testServer) {
	t.Helper()
	actual := s.sendRequest(s.newPredictRequest("", readVideo(t, redPerson)), http.StatusOK)
	assertEqual(t, "label", actual.Label, labels[redPerson])
}

func buildPlaylist(segmentURL string) []byte {
	return []byte("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n" + segmentURL + "\n#EXT-X-ENDLIST\n")
}

func TestUndecodableFilesAndPlaylistsAreRejected(t *testing.T) {
	s := startServer(t, nil, server.Options{})
	segmentServer := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("the server fetched %s from a playlist, expected no request", request.URL)
	}))
	defer segmentServer.Close()
	video := readVideo(t, redPerson)
	videoPath := getVideoPath(redPerson)
	files := []formFile{
		{name: "empty.mp4"},
		{name: "noise.jpg", content: []byte("noise")},
		{name: "truncated.mp4", content: video.content[:len(video.content)/2]},
		{name: "path", content: []byte(videoPath)},
		{name: "url.m3u8", content: buildPlaylist(segmentServer.URL + "/a.ts")},
		{name: "path.m3u8", content: buildPlaylist(videoPath)},
		{name: "list.mp4", content: []byte("ffconcat version 1.0\nfile " + videoPath)},
	}
	for _, file := range files {
		actual := s.sendRequest(s.newPredictRequest("", file), http.StatusUnprocessableEntity)
		assertHasPrefix(t, "error", actual.Error, file.name+": ")
		if strings.Contains(actual.text, os.TempDir()) {
			t.Errorf("response is %s, expected no path under %s", actual.text, os.TempDir())
		}
	}
	assertStillServing(t, s)
}

func TestMalformedBodiesAreRejected(t *testing.T) {
	s := startServer(t, nil, server.Options{})
	video := readVideo(t, redPerson)

	jsonRequest := s.newPredictRequest("")
	jsonRequest.Header.Set("Content-Type", "application/json")

	truncatedRequest := s.newPredictRequest("", video)
	truncatedRequest.ContentLength = 1000
	truncatedRequest.Body = io.NopCloser(io.LimitReader(truncatedRequest.Body, truncatedRequest.ContentLength))

	requestByError := map[string]*http.Request{
		"the request body is not multipart": jsonRequest,
		"the upload is truncated":           truncatedRequest,
		"the request has no file":           s.newPredictRequest(""),
		"clip.mp4: not an image":            s.newPredictRequest("", video, video),
	}
	for expectedError, request := range requestByError {
		actual := s.sendRequest(request, http.StatusBadRequest)
		assertHasPrefix(t, "error", actual.Error, expectedError)
	}
	assertStillServing(t, s)
}

func TestErrorsNameQueryParameters(t *testing.T) {
	s := startServer(t, nil, server.Options{})
	video := readVideo(t, redPerson)
	errorByQuery := map[string]string{
		"?top=0":         `invalid query parameter top="0": expected an integer of at least 1`,
		"?threshold=NaN": `invalid query parameter threshold="NaN": expected a number in [0, 1]`,
		"?crops=all":     `invalid query parameter crops="all": expected true or false`,
		"?path=a.mp4":    `unknown query parameter "path": expected top, threshold or crops`,
	}
	for query, expectedError := range errorByQuery {
		actual := s.sendRequest(s.newPredictRequest(query, video), http.StatusBadRequest)
		assertEqual(t, "error for "+query, actual.Error, expectedError)
	}
	assertStillServing(t, s)
}

func TestOversizedRequestsAreRejected(t *testing.T) {
	s := startServer(t, nil, server.Options{MaxBodyBytes: maxBodyBytes})
	largeFile := formFile{name: "large.mp4", content: make([]byte, maxBodyBytes)}
	s.sendRequest(s.newPredictRequest("", largeFile), http.StatusRequestEntityTooLarge)

	chunkedRequest := s.newPredictRequest("", largeFile)
	chunkedRequest.ContentLength = -1
	s.sendRequest(chunkedRequest, http.StatusRequestEntityTooLarge)

	tooManyFiles := slices.Repeat([]formFile{{name: "a.jpg"}}, 1001)
	s.sendRequest(s.newPredictRequest("", tooManyFiles...), http.StatusRequestEntityTooLarge)
	assertStillServing(t, s)
}

func TestDirectoriesInFileNameAreIgnored(t *testing.T) {
	s := startServer(t, nil, server.Options{})
	video := readVideo(t, redPerson)
	video.name = "../../elsewhere/clip"
	actual := s.sendRequest(s.newPredictRequest("", video), http.StatusOK)
	assertEqual(t, "label", actual.Label, labels[redPerson])
	assertEqual(t, "input", actual.Input, "clip")
}
