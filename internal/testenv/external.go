package testenv

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/models"
)

// GetDataPath returns relativePath in the directory of public data sets. It skips the test if $SETSPAN_DATA is not set.
func GetDataPath(t testing.TB, relativePath string) string {
	t.Helper()
	root := os.Getenv("SETSPAN_DATA")
	if root == "" {
		t.Skip("SETSPAN_DATA is not set to the directory of public data sets")
	}
	return filepath.Join(root, relativePath)
}

// GetGPUDevice returns the device in $SETSPAN_TEST_GPU, which `make test-gpu` sets. It skips the test if the variable
// is not set, but not if the device is unavailable.
func GetGPUDevice(t testing.TB) string {
	t.Helper()
	device := os.Getenv("SETSPAN_TEST_GPU")
	if device == "" {
		t.Skip("SETSPAN_TEST_GPU is not set to a device")
	}
	return device
}

// LoadWeights returns the content of a pretrained backbone's artifact, and a store whose directory holds it.
// Call it before the test changes $SETSPAN_CACHE. A failed download fails the test if $CI is set, and else skips it.
func LoadWeights(t testing.TB, backboneName string) ([]byte, models.Store) {
	t.Helper()
	artifact := requireBackbone(t, backboneName).Artifact
	var store models.Store
	content, err := store.ReadArtifact(t.Context(), artifact)
	if errors.Is(err, models.ErrUnavailable) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	RequireNoError(t, err)
	path, err := store.GetPath(artifact)
	RequireNoError(t, err)
	return content, models.Store{Directory: filepath.Dir(path)}
}

// LoadNetwork returns a pretrained backbone and its network. It treats a failed download like [LoadWeights].
func LoadNetwork(t testing.TB, backboneName string) (models.Backbone, models.Network) {
	t.Helper()
	backbone := requireBackbone(t, backboneName)
	content, _ := LoadWeights(t, backboneName)
	network, err := backbone.LoadNetwork(content)
	RequireNoError(t, err)
	return backbone, network
}

func requireBackbone(t testing.TB, name string) models.Backbone {
	t.Helper()
	backbone, ok := models.LookupBackbone(name)
	if !ok {
		t.Fatalf("the registry has no backbone %q", name)
	}
	return backbone
}

// RunFFmpeg runs ffmpeg like [RunProgram], with errors as its only output and with permission to overwrite files.
func RunFFmpeg(t testing.TB, args ...string) {
	t.Helper()
	RunProgram(t, "ffmpeg", append([]string{"-v", "error", "-nostdin", "-y"}, args...)...)
}

// RunProgram runs a program that `make test` installs. It skips the test if the program is not in $PATH,
// and ends it with the program's output if the program fails.
func RunProgram(t testing.TB, program string, args ...string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(program, "is not installed")
	}
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
}
