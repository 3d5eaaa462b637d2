package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
)

type processResult struct {
	exitStatus int
	stdout     string
	stderr     string
}

// runSetspan runs the command with an empty cache and the additional NAME=value pairs in environment.
func runSetspan(t *testing.T, environment []string, args ...string) processResult {
	t.Helper()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(t.Context(), "setspan", args...)
	command.Env = append(os.Environ(), "SETSPAN_CACHE="+t.TempDir())
	command.Env = append(command.Env, environment...)
	command.Stdout = &stdout
	command.Stderr = &stderr
	err := command.Run()
	if _, isExitError := errors.AsType[*exec.ExitError](err); !isExitError {
		testenv.RequireNoError(t, err)
	}
	return processResult{exitStatus: command.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func TestDoctorNamesMissingCUDAComponent(t *testing.T) {
	if _, err := features.ListGPUs(); !errors.Is(err, features.ErrNoDriver) {
		t.Skip("this machine has an NVIDIA driver")
	}
	// An empty library with the driver's name simulates a machine that has a GPU and the CPU-only ONNX Runtime.
	stubDirectory := t.TempDir()
	testenv.RunProgram(t, "cc", "-shared", "-x", "c", os.DevNull, "-o", filepath.Join(stubDirectory, "libcuda.so.1"))
	patternByLibraryPath := map[string]string{
		"":            `no NVIDIA driver: libcuda.so.1.*\n.*hint: install NVIDIA's driver`,
		stubDirectory: `CUDA is not available: .*\n.*hint: run .make install-cuda`,
	}
	statusByDevice := map[string]int{"auto": exitSuccess, "cuda": exitFailure, "cuda:1": exitFailure}

	for libraryPath, causePattern := range patternByLibraryPath {
		expectedOutput := regexp.MustCompile(`cpu +ok(?s:.*)` + causePattern)
		for device, expectedStatus := range statusByDevice {
			name := fmt.Sprintf("doctor --device %s with LD_LIBRARY_PATH=%q", device, libraryPath)
			actual := runSetspan(t, []string{"LD_LIBRARY_PATH=" + libraryPath}, "doctor", "--device", device)
			if actual.exitStatus != expectedStatus {
				t.Errorf("%s: exit status is %d, expected %d", name, actual.exitStatus, expectedStatus)
			}
			if actual.stderr != "" {
				t.Errorf("%s: standard error is %q, expected none", name, actual.stderr)
			}
			if !expectedOutput.MatchString(actual.stdout) {
				t.Errorf("%s: standard output does not match %q:\n%s", name, expectedOutput, actual.stdout)
			}
		}
	}
}

func TestOpenCLIsLoadedOnlyOnRequest(t *testing.T) {
	// The stub library terminates the process that loads it.
	const stubExitStatus = 42
	stubSource := fmt.Appendf(nil, `#include <stdlib.h>
		__attribute__((constructor)) static void exit_on_load(void) { exit(%d); }`, stubExitStatus)
	directory := t.TempDir()
	sourcePath := testenv.WriteFile(t, filepath.Join(directory, "opencl.c"), stubSource)
	testenv.RunProgram(t, "cc", "-shared", "-fPIC", sourcePath, "-o", filepath.Join(directory, "libOpenCL.so"))
	videoPath := filepath.Join(directory, "clip.mp4")
	testenv.RequireNoError(t, portrait.WriteClip(videoPath, 0, 0))
	outputPath := filepath.Join(directory, "features.npz")

	statusByRuntime := map[string]int{"": exitSuccess, "libOpenCL.so": stubExitStatus}
	for runtime, expectedStatus := range statusByRuntime {
		environment := []string{"LD_LIBRARY_PATH=" + directory, "OPENCV_OPENCL_RUNTIME=" + runtime}
		actual := runSetspan(t, environment,
			"extract", videoPath, "-o", outputPath, "--backbone", "pixels", "--detect", "face")
		if actual.exitStatus != expectedStatus {
			t.Errorf("with OPENCV_OPENCL_RUNTIME=%q, exit status is %d, expected %d\n%s",
				runtime, actual.exitStatus, expectedStatus, actual.stderr)
		}
	}
}
