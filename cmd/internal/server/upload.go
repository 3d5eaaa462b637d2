package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/media/mediakind"
	"github.com/setspan/setspan/pipeline"
)

// maxFileCount is the maximum number of files in a request.
const maxFileCount = 1000

const uploadUsage = "send one video or several images in the multipart field `file`, as in curl -F file=@clip.mp4"

// extensionPattern matches the only part of a client's file name that is used in a path on the server.
var extensionPattern = regexp.MustCompile(`\.\w{1,8}$`)

type uploadedFile struct {
	// path is the temporary file on the server.
	path string
	// clientName is the file name in the request.
	clientName string
}

// upload holds the files of a request, in request order.
type upload []uploadedFile

// receiveUpload streams the files of a multipart request into directory, and returns at least one file.
// If the client caused the error, it is an httpError.
func receiveUpload(request *http.Request, directory string) (upload, error) {
	reader, err := request.MultipartReader()
	if err != nil {
		return nil, newHTTPError(http.StatusBadRequest, "the request body is not multipart: %s", uploadUsage)
	}
	var files upload
	for {
		part, readErr := reader.NextPart()
		switch {
		case readErr == io.EOF: // Not errors.Is: a wrapped io.EOF means that the body is truncated.
			return files, files.validateFiles()
		case readErr != nil:
			return nil, convertReadError(readErr)
		case part.FormName() != "file":
			return nil, newHTTPError(http.StatusBadRequest,
				"unknown field %q: %s, and options in the query string", part.FormName(), uploadUsage)
		case len(files) == maxFileCount:
			return nil, newHTTPError(http.StatusRequestEntityTooLarge,
				"the request exceeds the limit of %d files", maxFileCount)
		}
		file, err := savePart(part, directory, len(files))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
}

// savePart writes part to a file in directory that is named by index and the extension of the client's file name.
func savePart(part *multipart.Part, directory string, index int) (uploadedFile, error) {
	clientName := cmp.Or(part.FileName(), "file")
	path := filepath.Join(directory, fmt.Sprintf("%04d%s", index, extensionPattern.FindString(clientName)))
	file, err := os.Create(path)
	if err != nil {
		return uploadedFile{}, err
	}
	if _, err := io.Copy(file, part); err != nil {
		file.Close()
		if _, isWriteError := errors.AsType[*fs.PathError](err); isWriteError {
			return uploadedFile{}, err
		}
		return uploadedFile{}, convertReadError(err)
	}
	return uploadedFile{path: path, clientName: clientName}, file.Close()
}

// drainBody reads the request body to its end. Only then does net/http detect that a client has disconnected.
func drainBody(w http.ResponseWriter, request *http.Request) error {
	if _, err := io.Copy(io.Discard, request.Body); err != nil {
		return convertReadError(err)
	}
	// Clear the read deadline, because net/http would report its expiry as a disconnection.
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	return nil
}

// convertReadError returns the httpError for a failed read of the request body.
func convertReadError(err error) httpError {
	if sizeErr, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return newBodyTooLargeError(sizeErr.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return newHTTPError(http.StatusRequestTimeout, "the upload exceeded the server's timeout")
	}
	return newHTTPError(http.StatusBadRequest, "the upload is truncated or malformed: %w", err)
}

func newBodyTooLargeError(maxBytes int64) httpError {
	maxMiB := float64(maxBytes) / (1 << 20)
	return newHTTPError(http.StatusRequestEntityTooLarge, "the request body exceeds the limit of %g MiB", maxMiB)
}

// validateFiles requires one file, or several images. Several videos would be several sets, and a request is one.
func (u upload) validateFiles() error {
	if len(u) == 0 {
		return newHTTPError(http.StatusBadRequest, "the request has no file: %s", uploadUsage)
	}
	if len(u) == 1 {
		return nil
	}
	for _, file := range u {
		if mediakind.DetectKind(file.path) != mediakind.Image {
			return newHTTPError(http.StatusBadRequest,
				"%s: not an image: a request with several files must contain only images", file.clientName)
		}
	}
	return nil
}

// buildSet returns the files as one set, which is named after the first file.
func (u upload) buildSet() pipeline.Set {
	set := pipeline.Set{Name: u[0].clientName}
	if len(u) > 1 {
		set.Name += fmt.Sprintf(" and %d more", len(u)-1)
	}
	for _, file := range u {
		set.Files = append(set.Files, file.path)
	}
	return set
}

// replacePathsInErrors replaces the server's temporary paths with the client's file names in prediction's errors.
func (u upload) replacePathsInErrors(prediction *pipeline.Prediction) {
	var replacements []string
	for _, file := range u {
		replacements = append(replacements, file.path, file.clientName)
	}
	replacer := strings.NewReplacer(replacements...)
	prediction.Err = hint.ReplaceText(prediction.Err, replacer)
	for i, err := range prediction.Skipped {
		prediction.Skipped[i] = hint.ReplaceText(err, replacer)
	}
}
