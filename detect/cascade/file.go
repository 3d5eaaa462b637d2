package cascade

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/opencv"
)

const frontalFaceFileName = "haarcascade_frontalface_alt2.xml"

// File is the path of a cascade file that is known to load. gocv aborts the process on a corrupt one.
type File string

// GetOverridePath returns $SETSPAN_CASCADE, the cascade that replaces OpenCV's, or "".
func GetOverridePath() string { return os.Getenv("SETSPAN_CASCADE") }

// FindFile validates and returns [GetOverridePath], or else the frontal-face cascade that OpenCV installs.
func FindFile() (File, error) {
	path := cmp.Or(GetOverridePath(), findInstalledPath())
	if err := validateFile(path); err != nil {
		return "", hint.Add(fmt.Errorf("cannot load the face detector: %w", err),
			"install the package opencv-data, or set SETSPAN_CASCADE to OpenCV's %s", frontalFaceFileName)
	}
	return File(path), nil
}

func validateFile(path string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	if !opencv.CanLoadCascade(path) {
		return fmt.Errorf("%s is not a cascade file", path)
	}
	return nil
}

// findInstalledPath returns the last candidate if none exists, so that the error can name a path.
func findInstalledPath() string {
	var path string
	for _, prefix := range []string{"/usr/local", "/usr"} {
		path = filepath.Join(prefix, "share/opencv4/haarcascades", frontalFaceFileName)
		if _, err := os.Stat(path); err == nil {
			break
		}
	}
	return path
}
