package inference

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/augment"
	"github.com/setspan/setspan/internal/nn"
	"github.com/setspan/setspan/internal/parallel"
	"github.com/setspan/setspan/models"
)

const (
	// CalibrationFrameCount is the number of crops that [Engine.CalibrateINT8] needs. Every third is held out.
	CalibrationFrameCount = 18
	// observedImageCount is reached by adding augmented copies, which widen the ranges for other lighting.
	observedImageCount = 16
	// INT8 is accurate if its error is at most maxError, and at most maxRelativeError times the spread of the frames.
	maxError         = 0.02
	maxRelativeError = 0.125
)

// Calibration holds the activation ranges that INT8 needs, and the accuracy that they give.
type Calibration struct {
	// Ranges is little-endian float32, and SHA256 its checksum.
	Ranges []byte `json:"-"`
	SHA256 string `json:"sha256"`
	// Error is the mean cosine distance between INT8 and FP32 features, on held-out frames.
	Error float64 `json:"error"`
	// Spread is the mean cosine distance between the FP32 features of different frames.
	Spread float64 `json:"spread"`
}

// IsAccurate reports whether [features.AutoPrecision] may choose INT8. It is false for a nil calibration.
func (c *Calibration) IsAccurate() bool {
	return c != nil && c.Error <= maxError && c.Error <= maxRelativeError*c.Spread
}

// IsInaccurate reports whether there is evidence against INT8. Unlike [Calibration.IsAccurate] it ignores the spread
// if there is none, as with a single frame.
func (c *Calibration) IsInaccurate() bool {
	return c.Error > maxError || !c.IsAccurate() && c.Spread > 1e-9
}

// CalibrateINT8 measures activation ranges on crops, of which there is at least one. It keeps the ranges of previous,
// which may be nil, unless they were accurate and no longer are.
func (e *Engine) CalibrateINT8(
	ctx context.Context, network Network, crops []*image.NRGBA, previous *Calibration,
) (*Calibration, error) {
	defer e.settings.StartStage("calibrate")()
	loaded, err := e.loadQuantizable(ctx, network)
	if err != nil {
		return nil, err
	}
	observed, heldOut := splitCalibrationCrops(crops)
	realCount := len(observed)
	for i := realCount; i < observedImageCount; i++ {
		observed = append(observed, augment.TransformImage(observed[i%realCount], i))
	}

	synthetic := models.GenerateCalibrationImages(network.Spec.Size)
	outputs, err := e.runOnCPU(ctx, loaded.BuildObserverGraph(), slices.Concat(heldOut, observed, synthetic))
	if err != nil {
		return nil, err
	}
	row, _ := models.LookupBackbone(network.Spec.Name)
	var exact [][]float32
	for _, output := range outputs[:len(heldOut)+realCount] {
		exact = append(exact, output[len(output)-row.Dimension:])
	}

	if previous != nil {
		calibration, err := e.evaluateRanges(ctx, loaded, previous.Ranges, heldOut, exact)
		if err == nil && (calibration.IsAccurate() || !previous.IsAccurate()) {
			return calibration, nil
		}
	}
	outputs = outputs[len(heldOut):]
	ranges := loaded.MergeRanges(outputs[:len(observed)], outputs[len(observed):])
	encoded, _ := binary.Append(nil, binary.LittleEndian, ranges) // It fails only for other types.
	return e.evaluateRanges(ctx, loaded, encoded, heldOut, exact)
}

// splitCalibrationCrops holds out every third crop. A single crop serves as both.
func splitCalibrationCrops(crops []*image.NRGBA) (observed, heldOut []*image.NRGBA) {
	for i, crop := range crops {
		if i%3 != 1 {
			observed = append(observed, crop)
		}
		if i%3 == 1 || len(crops) == 1 {
			heldOut = append(heldOut, crop)
		}
	}
	return observed, heldOut
}

// evaluateRanges runs INT8 on heldOut. exact has the FP32 features of those crops first, and then of others.
func (e *Engine) evaluateRanges(
	ctx context.Context, network models.QuantizableNetwork, ranges []byte, heldOut []*image.NRGBA, exact [][]float32,
) (*Calibration, error) {
	graph, err := e.buildINT8Graph(network, ranges)
	if err != nil {
		return nil, err
	}
	quantized, err := e.runOnCPU(ctx, graph, heldOut)
	if err != nil {
		return nil, err
	}
	return &Calibration{
		Ranges: ranges,
		SHA256: ComputeChecksum(ranges),
		Error:  computeMeanError(quantized, exact),
		Spread: computeMeanSpread(exact),
	}, nil
}

func (e *Engine) loadQuantizable(ctx context.Context, network Network) (models.QuantizableNetwork, error) {
	loaded, err := e.LoadWeights(ctx, network)
	if err != nil {
		return nil, err
	}
	quantizable, ok := loaded.(models.QuantizableNetwork)
	if !ok {
		return nil, fmt.Errorf("%s cannot run in INT8", network.DisplayName)
	}
	return quantizable, nil
}

func (e *Engine) buildINT8Graph(network models.QuantizableNetwork, encodedRanges []byte) (models.Graph, error) {
	ranges := make([]float32, len(encodedRanges)/4)
	_, _ = binary.Decode(encodedRanges, binary.LittleEndian, ranges) // The buffer cannot be too short.
	return network.BuildINT8Graph(ranges, models.INT8Settings{
		Unsigned: !features.HasINT8Instructions(),
		Threads:  e.settings.CPULimiter.GetCapacity(),
	})
}

// runOnCPU ignores the engine's device, so that all machines calibrate alike.
func (e *Engine) runOnCPU(ctx context.Context, graph models.Graph, images []*image.NRGBA) ([][]float32, error) {
	settings := features.SessionSettings{Device: features.CPU, Threads: 1}
	session, err := features.OpenGraph(graph, images[0].Rect.Size(), settings)
	if err != nil {
		return nil, fmt.Errorf("cannot calibrate INT8: %w", err)
	}
	outputs := make([][]float32, len(images))
	err = parallel.For(len(images), e.settings.CPULimiter.GetCapacity(), func(i int) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		defer e.settings.CPULimiter.Acquire().Release()
		vectors, err := session.Embed(images[i : i+1])
		if err != nil {
			return err
		}
		outputs[i] = vectors[0]
		return nil
	})
	return outputs, errors.Join(err, session.Close())
}

// computeMeanError returns the mean cosine distance between approximate[i] and exact[i].
func computeMeanError(approximate, exact [][]float32) float64 {
	mean := 0.0
	for i, vector := range approximate {
		mean += computeCosineDistance(vector, exact[i]) / float64(len(approximate))
	}
	return mean
}

// computeMeanSpread returns the mean cosine distance over all pairs of vectors.
func computeMeanSpread(vectors [][]float32) float64 {
	pairCount := len(vectors) * (len(vectors) - 1) / 2
	mean := 0.0
	for i, vector := range vectors {
		for _, other := range vectors[:i] {
			mean += computeCosineDistance(vector, other) / float64(pairCount)
		}
	}
	return mean
}

func computeCosineDistance(a, b []float32) float64 {
	x := make([]float64, len(a))
	y := make([]float64, len(b))
	nn.ConvertValues(x, a)
	nn.ConvertValues(y, b)
	return 1 - floats.Dot(x, y)/max(floats.Norm(x, 2)*floats.Norm(y, 2), 1e-30)
}
