package pipeline_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/disintegration/imaging"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/internal/testenv"
)

func newSquare(left, top, side int) image.Rectangle {
	return image.Rect(left, top, left+side, top+side)
}

func writeImage(t *testing.T, path string, content image.Image) {
	t.Helper()
	testenv.RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testenv.RequireNoError(t, imaging.Save(content, path))
}

// writeManifest returns the path of a manifest. Each row is "path,label" or "path,label,set".
func writeManifest(t *testing.T, rows []string) string {
	t.Helper()
	content := "path,label,set\n" + strings.Join(rows, "\n")
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), "sets.csv"), []byte(content))
}

// copyTrainingClips returns a copy of trainDirectory that the test may change.
func copyTrainingClips(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	testenv.RequireNoError(t, os.CopyFS(directory, os.DirFS(trainDirectory)))
	return directory
}

const clusterRowsPerSet = 12

// clusterData describes a feature table in which class i, labeled "c<i>", is a Gaussian cluster.
type clusterData struct {
	// seed selects the noise. The cluster centers depend only on the class.
	seed         uint64
	setsPerClass int
	classes      []int
}

// writeClusters returns the path of a CSV feature table.
func writeClusters(t *testing.T, data clusterData) string {
	t.Helper()
	const dimension = 48
	var table bytes.Buffer
	table.WriteString("label,set")
	for i := range dimension {
		fmt.Fprint(&table, ",f", i)
	}
	for _, class := range data.classes {
		noiseRNG := rand.New(rand.NewPCG(data.seed+1, uint64(class)))
		for row := range clusterRowsPerSet * data.setsPerClass {
			fmt.Fprintf(&table, "\nc%d,%d-%d", class, class, row/clusterRowsPerSet)
			centerRNG := rand.New(rand.NewPCG(0, uint64(class)))
			for range dimension {
				fmt.Fprintf(&table, ",%.4f", 3+centerRNG.NormFloat64()+0.3*noiseRNG.NormFloat64())
			}
		}
	}
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), "rows.csv"), table.Bytes())
}

const stripeImageSide = 8

// generateStripes returns noisy images, one per row, of a sinusoidal grating at an angle of class radians.
func generateStripes(class, frameCount int, rng *rand.Rand) nn.Rows {
	sin, cos := math.Sincos(float64(class))
	var rows nn.Rows
	for range frameCount {
		row := make([]float32, stripeImageSide*stripeImageSide)
		phase := rng.Float64()
		for i := range row {
			position := cos*float64(i%stripeImageSide) + sin*float64(i/stripeImageSide)
			row[i] = float32(1 + math.Sin(phase+1.2*position)/2 + 0.1*rng.NormFloat64())
		}
		rows = append(rows, row)
	}
	return rows
}

// stripeData describes a feature file of [generateStripes] images. Set i has class i mod classCount.
type stripeData struct {
	classCount   int
	setsPerClass int
	framesPerSet int
	// groupCount, if positive, puts set j of each class in group j mod groupCount.
	groupCount int
}

// writeStripes returns the path of an .npz feature file.
func writeStripes(t *testing.T, data stripeData) string {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 1))
	var rows nn.Rows
	var labels, setNames, groupNames []string
	for setIndex := range data.classCount * data.setsPerClass {
		class := setIndex % data.classCount
		group := setIndex / data.classCount % max(data.groupCount, 1)
		rows = append(rows, generateStripes(class, data.framesPerSet, rng)...)
		for range data.framesPerSet {
			labels = append(labels, fmt.Sprint(class))
			setNames = append(setNames, fmt.Sprint(setIndex))
			groupNames = append(groupNames, fmt.Sprint(group))
		}
	}

	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	npz.WriteMatrix(writer, "features", rows)
	npz.WriteVector(writer, "shape", []int64{stripeImageSide, stripeImageSide})
	writer.WriteStrings("labels", labels)
	writer.WriteStrings("sets", setNames)
	if data.groupCount > 0 {
		writer.WriteStrings("groups", groupNames)
	}
	testenv.RequireNoError(t, writer.Close())
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), "stripes.npz"), content.Bytes())
}

// writeSolidColorImages returns a directory with three images in each of the classes "red" and "blue".
// Every pixel of red/0.png is (0.8, 0.2, 0).
func writeSolidColorImages(t *testing.T) string {
	t.Helper()
	directory := t.TempDir()
	for i := range uint8(3) {
		name := fmt.Sprint(i, ".png")
		red := color.NRGBA{R: 204, G: 51 + i, A: 255}
		blue := color.NRGBA{G: 51 + i, B: 204, A: 255}
		writeImage(t, filepath.Join(directory, "red", name), imaging.New(30+int(i), 20, red))
		writeImage(t, filepath.Join(directory, "blue", name), imaging.New(9, 40, blue))
	}
	return directory
}

// writeMeanColorNetwork returns the path of an ONNX identity model for batches of two 6×8 images. Its pooled
// features are the mean of each input channel.
func writeMeanColorNetwork(t *testing.T) string {
	t.Helper()
	var graph onnx.Graph
	input := graph.AddInput("in", onnx.Float32, 2, 8, 6, 3)
	graph.AddOutput(graph.AddNode("out", "Identity", nil, input), onnx.Float32)
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), "color.onnx"), graph.EncodeModel())
}

const (
	// pieImagesPerPerson counts the images with the room lights off, then as many with them on.
	pieImagesPerPerson = 42
	// pieFirstTestPerson starts the half of PIE's people on which no setting was tuned.
	pieFirstTestPerson = 34
)

// writePIEImages writes each frontal image of PIE into the directory that selectDirectory returns, unless that is "".
func writePIEImages(t *testing.T, selectDirectory func(personIndex, imageIndex int) string) {
	t.Helper()
	const side = 32
	data, err := dataset.ReadLabeled(testenv.GetDataPath(t, "pie/pose27.mat"))
	testenv.RequireNoError(t, err)
	for personIndex, set := range data.Sets {
		for imageIndex, row := range set.Rows {
			directory := selectDirectory(personIndex, imageIndex)
			if directory == "" {
				continue
			}
			face := image.NewGray(image.Rect(0, 0, side, side))
			for i, level := range row { // MATLAB's order is column-major.
				face.SetGray(i/side, i%side, color.Gray{Y: uint8(level)})
			}
			writeImage(t, filepath.Join(directory, fmt.Sprint(imageIndex, ".png")), face)
		}
	}
}
