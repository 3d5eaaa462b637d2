package cluster

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// allocateValue sets *pointer to a new zero value.
func allocateValue[T any](pointer **T) {
	*pointer = new(T)
}

// newTestJob returns a job with newly allocated slices and pointers. Its names and paths end in invalid UTF-8.
func newTestJob() job {
	request := job{
		SettingsName:     "settings-0",
		WorkingDirectory: "/archive\xff",
		Set: pipeline.Set{
			Name:   "set\xff",
			Files:  []string{"a\xff", "b\xff"},
			Frames: []pipeline.Frame{{Source: "a\xff"}, {Source: "b\xff"}},
		},
	}
	allocateValue(&request.Set.Window)
	return request
}

func requireJobID(t *testing.T, request job) string {
	t.Helper()
	id, err := request.computeID()
	testenv.RequireNoError(t, err)
	return id
}

func TestEqualJobsHaveEqualIDs(t *testing.T) {
	original := newTestJob()
	content, err := original.encode()
	testenv.RequireNoError(t, err)
	decoded, err := decodeJob(content)
	testenv.RequireNoError(t, err)

	expected := requireJobID(t, original)
	for name, duplicate := range map[string]job{"rebuilt": newTestJob(), "decoded": decoded} {
		if duplicate.Set.Window == original.Set.Window {
			t.Fatalf("%s job has the Window pointer of the original, expected a distinct one", name)
		}
		if actual := requireJobID(t, duplicate); actual != expected {
			t.Errorf("ID of the %s job is %s, expected %s", name, actual, expected)
		}
	}
}

func TestEachJobFieldChangesID(t *testing.T) {
	mutations := map[string]func(*job){
		"nothing":             func(*job) {},
		"SettingsName":        func(j *job) { j.SettingsName = "settings-1" },
		"AutoPrecision":       func(j *job) { j.AutoPrecision = true },
		"WorkingDirectory":    func(j *job) { j.WorkingDirectory = "/archive\xfe" },
		"Set.Name":            func(j *job) { j.Set.Name = "set\xfe" },
		"file name":           func(j *job) { j.Set.Files[0] = "a\xfe" },
		"file order":          func(j *job) { j.Set.Files = []string{"b\xff", "a\xff"} },
		"file count":          func(j *job) { j.Set.Files = j.Set.Files[:1] },
		"frame count":         func(j *job) { j.Set.Frames = j.Set.Frames[:1] },
		"Frame.Source":        func(j *job) { j.Set.Frames[0].Source = "a\xfe" },
		"Frame.Source bounds": func(j *job) { j.Set.Frames = []pipeline.Frame{{Source: "a"}, {Source: "\xffb\xff"}} },
		"Frame.Index":         func(j *job) { j.Set.Frames[0].Index = 1 },
		"Frame.Time":          func(j *job) { j.Set.Frames[0].Time = time.Second },
		"Frame.Box":           func(j *job) { j.Set.Frames[0].Box.Max.X = 1 },
		"Frame.Track":         func(j *job) { j.Set.Frames[0].Track = 1 },
		"Frame.Augmentation":  func(j *job) { j.Set.Frames[0].Augmentation = 1 },
		"Set.Window":          func(j *job) { j.Set.Window = nil },
		"Window.Start":        func(j *job) { j.Set.Window.Start = time.Second },
		"Window.End":          func(j *job) { j.Set.Window.End = time.Second },
		"Window.Interval":     func(j *job) { j.Set.Window.Interval = time.Second },
		"Window.IsSequential": func(j *job) { j.Set.Window.IsSequential = true },
	}
	mutationsByID := map[string]string{}
	for name, mutateJob := range mutations {
		request := newTestJob()
		mutateJob(&request)
		id := requireJobID(t, request)
		if otherName, ok := mutationsByID[id]; ok {
			t.Errorf("changing %s and changing %s both give ID %s, expected different IDs", name, otherName, id)
		}
		mutationsByID[id] = name
	}
}

func TestFileVersionChangesJobID(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clip\xff.mp4")
	request := job{Set: pipeline.Set{Files: []string{path}}}
	missingFileID := requireJobID(t, request)

	testenv.WriteFile(t, path, []byte("old"))
	originalID := requireJobID(t, request)
	if originalID == missingFileID {
		t.Errorf("ID is still %s after the file was created, expected a different ID", originalID)
	}
	if actual := requireJobID(t, request); actual != originalID {
		t.Errorf("ID for the unchanged file is %s, expected %s", actual, originalID)
	}

	// The size and the inode stay the same. The time is set because both writes can fall in one clock tick.
	testenv.WriteFile(t, path, []byte("new"))
	testenv.RequireNoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	if actual := requireJobID(t, request); actual == originalID {
		t.Errorf("ID is still %s after the file was rewritten, expected a different ID", actual)
	}
}
