package pipeline_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/dirs"
	"github.com/setspan/setspan/internal/portrait"
)

// clipLabels[i] is the label of portrait.NewPerson(i).
var clipLabels = []string{"red", "black", "blond"}

// For each of clipLabels, trainDirectory holds <label>/0.mp4 and testDirectory holds <label>/1.mp4.
var (
	trainDirectory string
	testDirectory  string
)

func TestMain(m *testing.M) {
	root, err := os.MkdirTemp("", "setspan-pipeline-test")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(redirectFeatureCache(filepath.Join(root, "cache")), writeClips(root)); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	m.Run()
}

// redirectFeatureCache gives all tests one feature cache in directory. The weights stay in the user's cache.
func redirectFeatureCache(directory string) error {
	if os.Getenv("SETSPAN_WEIGHTS") == "" {
		weightsDirectory, err := dirs.GetCacheDirectory("weights")
		if err != nil {
			return err
		}
		if err := os.Setenv("SETSPAN_WEIGHTS", weightsDirectory); err != nil {
			return err
		}
	}
	return os.Setenv("SETSPAN_CACHE", directory)
}

func writeClips(root string) error {
	trainDirectory = filepath.Join(root, "train")
	testDirectory = filepath.Join(root, "test")
	for personID, label := range clipLabels {
		for clipIndex, directory := range []string{trainDirectory, testDirectory} {
			path := filepath.Join(directory, label, fmt.Sprint(clipIndex, ".mp4"))
			if err := portrait.WriteClip(path, personID, clipIndex); err != nil {
				return err
			}
		}
	}
	return nil
}
