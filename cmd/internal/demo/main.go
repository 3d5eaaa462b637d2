// Command demo renders synthetic videos, and runs setspan train, predict and eval on them.
//
//	demo SETSPAN OUTPUT_DIRECTORY
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline"
)

// labels are the hair colors of the synthetic people, in the order of [portrait.NewPerson].
var labels = []string{"red", "black", "blond", "grey"}

// clipsPerPerson includes clip 0, which is the training clip.
const clipsPerPerson = 3

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: demo SETSPAN OUTPUT_DIRECTORY")
		os.Exit(2)
	}
	if err := runDemo(context.Background(), os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func runDemo(ctx context.Context, executable, outputDirectory string) error {
	if err := renderClips(outputDirectory); err != nil {
		return err
	}
	backboneFlags, err := selectBackboneFlags(ctx)
	if err != nil {
		return err
	}

	modelPath := filepath.Join(outputDirectory, "characters.setspan")
	testClip := buildClipPath(outputDirectory, 0, 1)
	testClipDirectory := filepath.Dir(buildClipPath(outputDirectory, 2, 1))
	for _, args := range [][]string{
		append([]string{"train", filepath.Join(outputDirectory, "train"), "-o", modelPath}, backboneFlags...),
		{"predict", modelPath, testClip, testClipDirectory},
		{"eval", modelPath, filepath.Join(outputDirectory, "test")},
	} {
		fmt.Printf("\n$ %s %s\n", executable, strings.Join(args, " "))
		command := exec.CommandContext(ctx, executable, args...)
		command.Stdout = os.Stdout
		command.Stderr = os.Stderr
		if err := command.Run(); err != nil {
			return fmt.Errorf("%s %s: %w", executable, args[0], err)
		}
	}
	return nil
}

func buildClipPath(outputDirectory string, personIndex, clipIndex int) string {
	split := "test"
	if clipIndex == 0 {
		split = "train"
	}
	return filepath.Join(outputDirectory, split, labels[personIndex], fmt.Sprintf("clip%d.mp4", clipIndex))
}

func renderClips(outputDirectory string) error {
	fmt.Printf("The demo renders videos of %d synthetic faces, with 1 training clip and %d test clips each.\n",
		len(labels), clipsPerPerson-1)
	return parallel.For(len(labels)*clipsPerPerson, 0, func(i int) error {
		personIndex := i / clipsPerPerson
		clipIndex := i % clipsPerPerson
		return portrait.WriteClip(buildClipPath(outputDirectory, personIndex, clipIndex), personIndex, clipIndex)
	})
}

// selectBackboneFlags downloads the default backbone's weights, and returns no flags. If the weights are unavailable,
// it returns the flags for the backbone that needs none.
func selectBackboneFlags(ctx context.Context) ([]string, error) {
	backbone, _ := models.LookupBackbone(pipeline.DefaultBackbone)
	megabytes := backbone.Artifact.ByteCount / 1e6
	fmt.Printf("It uses the %s weights, a download of %d MB the first time.\n", backbone.Name, megabytes)
	var store models.Store
	_, err := store.ReadArtifact(ctx, backbone.Artifact)
	if errors.Is(err, models.ErrUnavailable) {
		fmt.Printf("%v\nThe demo runs on --backbone pixels instead, which is less accurate.\n", err)
		return []string{"--backbone", pipeline.PixelsBackbone}, nil
	}
	return nil, err
}
