package pipeline

import (
	"bytes"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
)

func TestUpdateRefusesOversizedModelAndKeepsFile(t *testing.T) {
	t.Parallel()
	// An anonymous mapping takes no physical memory, whereas make may clear all 4 GiB.
	oversizedSamples, err := syscall.Mmap(-1, 0, 4<<30+1, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	testenv.RequireNoError(t, err)
	t.Cleanup(func() { testenv.RequireNoError(t, syscall.Munmap(oversizedSamples)) })

	original := testenv.ReadFile(t, "testdata/format1-gate.setspan")
	path := testenv.WriteFile(t, filepath.Join(t.TempDir(), "model.setspan"), original)
	_, err = Update(t.Context(), path, func(model *Model) (*Model, error) {
		oversized := *model
		oversized.contents.Samples = oversizedSamples
		return &oversized, nil
	})
	testenv.AssertErrorContains(t, err, path, "samples.npz", "4 GiB")
	if !bytes.Equal(testenv.ReadFile(t, path), original) {
		t.Error("the model file changed, expected a failed update to keep it")
	}
}
