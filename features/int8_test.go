package features_test

import (
	"image"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
)

// assertINT8MatchesFP32 calibrates on the images that it then compares, so that it tests only the quantization.
func assertINT8MatchesFP32(t *testing.T, backboneName string, size image.Point) {
	t.Helper()
	const minCosine = 0.99
	backbone, network := testenv.LoadNetwork(t, backboneName)
	quantizable, ok := network.(models.QuantizableNetwork)
	if !ok {
		t.Fatalf("%s has the network type %T, expected a QuantizableNetwork", backboneName, network)
	}
	images := []*image.NRGBA{models.GenerateCalibrationImages(size)[0], generatePatternImage(size)}
	observations := embedWithGraph(t, quantizable.BuildObserverGraph(), cpuSettings, images...)
	embedINT8 := func(settings models.INT8Settings) [][]float32 {
		graph, err := quantizable.BuildINT8Graph(quantizable.MergeRanges(observations, nil), settings)
		testenv.RequireNoError(t, err)
		return embedWithGraph(t, graph, cpuSettings, images...)
	}

	unsigned := embedINT8(models.INT8Settings{Unsigned: true})
	for i, observation := range observations {
		expected := observation[len(observation)-backbone.Dimension:]
		if cosine := computeCosine(unsigned[i], expected); cosine <= minCosine {
			t.Errorf("%s, image %d: cosine with FP32 = %f, expected above %g", backboneName, i, cosine, minCosine)
		}
	}
	if features.HasINT8Instructions() && !reflect.DeepEqual(embedINT8(models.INT8Settings{}), unsigned) {
		t.Errorf("%s: the features of int8 and uint8 filters differ, expected them to be identical", backboneName)
	}
	_, err := quantizable.BuildINT8Graph(observations[0][3:], models.INT8Settings{})
	testenv.AssertErrorContains(t, err, "INT8 ranges")
}

func TestINT8MatchesFP32(t *testing.T) {
	assertINT8MatchesFP32(t, "resnet18", image.Pt(97, 130))
	assertINT8MatchesFP32(t, "resnet50", image.Pt(160, 160))
}

// TestINT8WithoutVNNI runs itself again in an emulated CPU that lacks 8-bit dot product instructions.
func TestINT8WithoutVNNI(t *testing.T) {
	const emulationVariable = "SETSPAN_TEST_EMULATED"
	if os.Getenv(emulationVariable) != "" {
		if features.HasINT8Instructions() {
			t.Fatal("HasINT8Instructions = true on an emulated Haswell, expected false")
		}
		assertINT8MatchesFP32(t, "resnet18", image.Pt(33, 32))
		return
	}
	if _, err := exec.LookPath("qemu-x86_64"); err != nil || runtime.GOARCH != "amd64" {
		t.Skip("the test needs qemu-user on x86-64")
	}
	testenv.LoadWeights(t, "resnet18")
	t.Setenv(emulationVariable, "1")
	arguments := []string{"-cpu", "Haswell", os.Args[0], "-test.v", "-test.run", t.Name()}
	output, err := exec.CommandContext(t.Context(), "qemu-x86_64", arguments...).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS") {
		t.Errorf("the emulated test did not pass: error %v, output:\n%s", err, output)
	}
}
