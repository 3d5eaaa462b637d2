package main

import (
	"cmp"
	"fmt"
	"image"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/setspan/setspan/adapt"
)

const (
	// pieImageSize is the width and the height in pixels. The images are column-major.
	pieImageSize = 32
	// The first pieIlluminationCount images of each person are those with the room lights off.
	pieIlluminationCount       = 21
	pieSourceIlluminationCount = 11
	pieSubspaceDim             = 100
)

// pieDataset is the frontal images of CMU PIE, split at random by illumination.
type pieDataset struct {
	source domain
	target domain
}

func readPIE(dataDirectory string) pieDataset {
	people := readDomain(filepath.Join(dataDirectory, "pie", "pose27.mat"))
	illuminations := rand.New(rand.NewPCG(0, 0)).Perm(pieIlluminationCount)
	return pieDataset{
		source: selectIlluminations(people, illuminations[:pieSourceIlluminationCount]),
		target: selectIlluminations(people, illuminations[pieSourceIlluminationCount:]),
	}
}

func selectIlluminations(people domain, illuminations []int) domain {
	selected := make(domain, len(people))
	for person, images := range people {
		for _, illumination := range illuminations {
			selected[person] = append(selected[person], images[illumination])
		}
	}
	return selected
}

// blurKernel maps pixel offsets to weights, which need not sum to 1.
type blurKernel map[image.Point]float64

// newGaussianKernel returns exp(−(x² + y²) / 2σ²), truncated at ⌈3σ⌉ pixels.
func newGaussianKernel(sigma float64) blurKernel {
	kernel := blurKernel{}
	radius := int(math.Ceil(3 * sigma))
	for y := -radius; y <= radius; y++ {
		for x := -radius; x <= radius; x++ {
			kernel[image.Pt(x, y)] = math.Exp(-float64(x*x+y*y) / (2 * sigma * sigma))
		}
	}
	return kernel
}

// newMotionKernel returns a centered line segment at 30° counterclockwise from horizontal. length is in pixels.
func newMotionKernel(length float64) blurKernel {
	const sampleCount = 1000
	kernel := blurKernel{}
	sin, cos := math.Sincos(math.Pi / 6)
	for i := range sampleCount {
		position := length * ((float64(i)+0.5)/sampleCount - 0.5)
		offset := image.Pt(int(math.Round(position*cos)), int(math.Round(-position*sin)))
		kernel[offset]++
	}
	return kernel
}

// blurImage filters a PIE image with the normalized kernel. It replicates the border, and rounds to integers.
func (k blurKernel) blurImage(pixels []float64) []float64 {
	// A fixed order makes the floating-point sums reproducible.
	offsets := slices.SortedFunc(maps.Keys(k), func(a, b image.Point) int {
		return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y))
	})
	blurred := make([]float64, len(pixels))
	weightSum := 0.0
	for _, offset := range offsets {
		weight := k[offset]
		weightSum += weight
		for i := range blurred {
			x := clampToImage(i/pieImageSize + offset.X)
			y := clampToImage(i%pieImageSize + offset.Y)
			blurred[i] += weight * pixels[x*pieImageSize+y]
		}
	}
	for i, weightedSum := range blurred {
		blurred[i] = math.Round(weightedSum / weightSum)
	}
	return blurred
}

func clampToImage(coordinate int) int {
	return min(max(coordinate, 0), pieImageSize-1)
}

// buildBlurTask returns an unsupervised task with a sharp source and a blurred target.
func (p pieDataset) buildBlurTask(kernel blurKernel) task {
	blurredTarget := make(domain, len(p.target))
	for person, images := range p.target {
		for _, pixels := range images {
			blurredTarget[person] = append(blurredTarget[person], kernel.blurImage(pixels))
		}
	}
	return newUnsupervisedTask(p.source, blurredTarget, adapt.L2)
}

// blurTable is the paper's Table 2 or 3.
type blurTable struct {
	title         string
	parameterName string
	newKernel     func(parameter float64) blurKernel
	rows          []blurTableRow
}

type blurTableRow struct {
	parameter float64
	// paperResults is the cell in paperColumn.
	paperResults string
}

var blurTables = []blurTable{
	{
		title:         "PIE, Gaussian blur",
		parameterName: "σ",
		newKernel:     newGaussianKernel,
		rows: []blurTableRow{
			{1, "93.8, 94.9"}, {1.5, "86.8, 88.7"}, {2, "86.3, 88.2"},
			{2.5, "70.9, 74.6"}, {3, "57.5, 62.7"}, {3.5, "43.7, 47.4"},
			{4, "28.4, 31.9"}, {4.5, "21.5, 24.3"}, {5, "17.7, 19.4"},
		},
	},
	{
		title:         "PIE, motion blur",
		parameterName: "Length",
		newKernel:     newMotionKernel,
		rows: []blurTableRow{
			{1, "95.0, 95.2"}, {3, "93.4, 94.0"}, {5, "90.4, 92.1"},
			{7, "86.0, 88.2"}, {9, "77.5, 82.8"}, {11, "65.2, 70.3"},
			{13, "53.2, 58.8"}, {15, "43.4, 53.8"}, {17, "36.8, 42.7"},
		},
	},
}

func printBlurTables(pie pieDataset) {
	for _, table := range blurTables {
		printTableHeader(table.title,
			table.parameterName, "unadapted", "none", "sampled", "geodesic", "default", paperColumn)
		tasks := make([]task, len(table.rows))
		for i, row := range table.rows {
			tasks[i] = pie.buildBlurTask(table.newKernel(row.parameter))
		}
		accuracies := evaluateTasks(tasks,
			evaluateUnadapted,
			newNearestNeighborEvaluator(adapt.None, 1),
			newNearestNeighborEvaluator(adapt.Sampled, pieSubspaceDim),
			newNearestNeighborEvaluator(adapt.Geodesic, pieSubspaceDim),
			evaluateDefault,
		)
		for i, row := range table.rows {
			printPercentageRow(fmt.Sprint(row.parameter), accuracies[i], row.paperResults)
		}
	}
}
