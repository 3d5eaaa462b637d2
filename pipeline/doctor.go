package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/detect/cascade"
	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/atomicfile"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/media/ffmpeg"
	"github.com/setspan/setspan/internal/openblas"
	"github.com/setspan/setspan/models"
	"github.com/setspan/setspan/pipeline/extract"
	"github.com/setspan/setspan/pipeline/internal/inference"
)

// minDeviceCosine is the similarity to the CPU's features that a GPU must reach.
const minDeviceCosine = 0.999

// Check is the state of one dependency.
type Check struct {
	Part string
	// Found describes the dependency if Err is nil.
	Found string
	// Err has a [Hint] on how to get the dependency.
	Err error
	// Optional dependencies are not needed to train and predict.
	Optional bool
}

// Doctor checks each native library, the weights and the cache. It downloads nothing.
func (p *Pipeline) Doctor() []Check {
	cascadeFile, cascadeErr := cascade.FindFile()
	runtime, runtimeErr := features.LoadRuntime()
	checks := []Check{
		{Part: "OpenCV", Found: gocv.OpenCVVersion()},
		{Part: "video", Found: "FFmpeg " + ffmpeg.GetVersion()},
		{Part: "face detector", Found: string(cascadeFile), Err: cascadeErr},
		{Part: "OpenBLAS", Found: openblas.GetVersion()},
		{Part: "ONNX Runtime", Found: fmt.Sprintf("%s, %s", runtime.Version, runtime.Path), Err: runtimeErr},
	}
	if runtimeErr == nil {
		checks = append(checks, checkDevices(p.options.Device)...)
	}
	checks = append(checks, checkINT8Instructions())
	for _, backbone := range models.ListBackbones() {
		checks = append(checks, checkArtifact(p.options.Weights, backbone.Name, backbone.Artifact))
	}
	return append(checks, checkCache())
}

// checkDevices runs a network on the CPU, and compares each GPU with it.
func checkDevices(requested features.Device) []Check {
	selfTest, err := inference.NewSelfTest()
	checks := []Check{{Part: "cpu", Found: "ran a network in FP32", Err: err}}
	if err != nil {
		return checks
	}

	names, err := features.ListGPUs()
	for index, name := range names {
		device := features.NewCUDADevice(index)
		cosine, err := selfTest.CompareWithCPU(device)
		if err == nil && cosine < minDeviceCosine {
			err = fmt.Errorf("%s gives other features than the CPU: cosine %.4f", name, cosine)
		}
		isRequested := requested == device || requested == features.CUDA && index == 0
		checks = append(checks, Check{
			Part:     string(device),
			Found:    fmt.Sprintf("%s ran it in FP16: cosine %.5f with the CPU", name, cosine),
			Err:      err,
			Optional: !isRequested,
		})
	}
	if err == nil {
		err = requested.Check()
	}
	if err != nil {
		checks = append(checks, Check{Part: "CUDA", Err: err, Optional: !requested.IsCUDA()})
	}
	return checks
}

func checkINT8Instructions() Check {
	check := Check{Part: "INT8", Found: "the processor has the instructions", Optional: true}
	if !features.HasINT8Instructions() {
		check.Err = errors.New("the processor lacks the instructions, so Options.Precision auto takes FP32")
	}
	return check
}

func checkArtifact(store models.Store, name string, artifact models.Artifact) Check {
	path, _ := store.GetPath(artifact) // VerifyArtifact reports the same error.
	check := Check{Part: name, Found: path, Err: store.VerifyArtifact(artifact)}
	if errors.Is(check.Err, fs.ErrNotExist) {
		check.Optional = true
		check.Err = hint.Add(errors.New("not downloaded yet"),
			"the first use downloads %d MB of %s to %s", artifact.ByteCount/1e6, artifact.Repository, path)
	}
	return check
}

func checkCache() Check {
	directory, err := extract.GetCacheDirectory()
	if err == nil {
		err = checkDirectoryWritable(directory)
	}
	check := Check{Part: "feature cache", Found: directory, Optional: true}
	if err != nil {
		check.Err = hint.Add(err, "set SETSPAN_CACHE to a writable directory")
	}
	return check
}

func checkDirectoryWritable(directory string) error {
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return err
	}
	return atomicfile.CheckWritable(filepath.Join(directory, "check"))
}
