package logmodel

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/nn"
)

// UnmarshalBinary decodes the output of [Model.MarshalBinary], and checks that the shapes of the layers
// are consistent. On an error, m is unchanged.
func (m *Model) UnmarshalBinary(content []byte) error {
	model, reader, err := decodeMember(content)
	if err != nil {
		return err
	}
	if model.settings.Ensemble {
		model.secondMember, err = readSecondMember(reader, model)
		if err != nil {
			return err
		}
	}
	*m = *model
	return nil
}

// applyLegacyDefaults supplies what older stored heads lack, so that they score as they did when they were
// written. It returns the completed settings, and whether the archive has a frame classifier to read.
func applyLegacyDefaults(stored Settings, reader *npz.Reader) (settings Settings, hasFrameClassifier bool) {
	settings = stored
	// A head without "temper" weights its subspaces by the unmodified eigenvalues.
	if settings.EigenvalueExponent == 0 {
		settings.EigenvalueExponent = 1
	}
	// A head can have a frame layer without its classifier. It then scores with the log layer alone.
	hasFrameClassifier = !settings.NoFrameLayer && reader.HasEntry(frameClassifierName+biasSuffix)
	return settings, hasFrameClassifier
}

// decodeMember decodes one model, without its second ensemble member. It also returns the archive's reader.
func decodeMember(content []byte) (*Model, *npz.Reader, error) {
	var stored header
	reader, err := npz.OpenVersioned(content, headerEntry, encodingVersion, &stored)
	if err != nil {
		return nil, nil, err
	}
	settings, hasFrameClassifier := applyLegacyDefaults(stored.Settings, reader)
	model := &Model{settings: settings, report: stored.Report}

	model.logLayer, err = readAnchors(reader, settings)
	if err != nil {
		return nil, nil, err
	}
	featureDim, _ := model.logLayer.getAnchorShape()
	model.frameLayer, err = readFrameLayer(reader, settings, featureDim)
	if err != nil {
		return nil, nil, err
	}
	model.convolutions, err = readConvolutions(reader, settings.Convolutions, featureDim)
	if err != nil {
		return nil, nil, err
	}
	model.denseLayers, err = readDenseLayers(reader, len(settings.Hidden)+1, model.logLayer)
	if err != nil {
		return nil, nil, err
	}
	if hasFrameClassifier {
		model.frameLayer.classifier, err = readFrameClassifier(reader, settings, model.Classes(), featureDim)
		if err != nil {
			return nil, nil, err
		}
	}
	return model, reader, nil
}

// readSecondMember reads the second member of an ensemble, which must have the classes and input width of first.
func readSecondMember(reader *npz.Reader, first *Model) (*Model, error) {
	content, err := reader.ReadBytes(secondMemberEntry)
	if err != nil {
		return nil, err
	}
	second, _, err := decodeMember(content)
	if err != nil {
		return nil, err
	}
	if second.Classes() != first.Classes() || second.Width() != first.Width() {
		return nil, fmt.Errorf("%s has %d classes and feature dimension %d, expected %d and %d",
			secondMemberEntry, second.Classes(), second.Width(), first.Classes(), first.Width())
	}
	return second, nil
}

func readAnchors(reader *npz.Reader, settings Settings) (*Layer, error) {
	var anchors []*mat.Dense
	for q := range settings.Anchors {
		name := fmt.Sprint(anchorPrefix, q)
		rows, err := npz.ReadMatrix[float64](reader, name)
		if err != nil {
			return nil, err
		}
		if len(rows[0]) != settings.Dim {
			return nil, fmt.Errorf("array %s has %d columns, but %s declares subspace dimension %d",
				name, len(rows[0]), headerEntry, settings.Dim)
		}
		anchors = append(anchors, mat.NewDense(len(rows), settings.Dim, slices.Concat(rows...)))
	}
	// NewLayer only validates here: its orthonormalization would change the stored values by rounding.
	if _, err := NewLayer(anchors...); err != nil {
		return nil, err
	}
	return &Layer{anchors: anchors}, nil
}

// readFrameLayer reads a frame layer with outputDim outputs. It returns nil if settings.NoFrameLayer is set.
func readFrameLayer(reader *npz.Reader, settings Settings, outputDim int) (*frameLayer, error) {
	if settings.NoFrameLayer {
		return nil, nil
	}
	dense, err := readAffine(reader, frameLayerName)
	if err != nil {
		return nil, err
	}
	if err := checkWeightShape(frameLayerName, dense, outputDim, dense.Weights.Cols); err != nil {
		return nil, err
	}
	return &frameLayer{dense: dense}, nil
}

func readFrameClassifier(reader *npz.Reader, settings Settings, classCount, inputDim int) (*nn.Affine[float32], error) {
	if settings.PlainPCA {
		return nil, fmt.Errorf("unexpected layer %s: %s declares plain_pca", frameClassifierName, headerEntry)
	}
	classifier, err := readAffine(reader, frameClassifierName)
	if err != nil {
		return nil, err
	}
	if err := checkWeightShape(frameClassifierName, classifier, classCount, inputDim); err != nil {
		return nil, err
	}
	return &classifier, nil
}

// readConvolutions reads convolutions with outputDim output features. It returns nil if architecture is nil.
func readConvolutions(reader *npz.Reader, architecture *Convolutions, outputDim int) (*convolutionStack, error) {
	if architecture == nil {
		return nil, nil
	}
	if err := architecture.validateBlocks(); err != nil {
		return nil, err
	}
	architecture = architecture.resolveDefaults()
	featureDim, err := architecture.computeFeatureDim(architecture.Size.X * architecture.Size.Y)
	if err != nil {
		return nil, err
	}
	if featureDim != outputDim {
		return nil, fmt.Errorf("the convolutions output %d features, but the anchors have %d", featureDim, outputDim)
	}

	stack := &convolutionStack{architecture: architecture}
	inputChannels := 1
	for i, filterCount := range architecture.Filters {
		name := fmt.Sprint(convolutionPrefix, i)
		filters, err := readAffine(reader, name)
		if err != nil {
			return nil, err
		}
		if err := checkWeightShape(name, filters, filterCount, kernelSize*kernelSize*inputChannels); err != nil {
			return nil, err
		}
		stack.filters = append(stack.filters, filters)
		inputChannels = filterCount
	}
	return stack, nil
}

// readDenseLayers reads the layerCount layers that follow logLayer.
func readDenseLayers(reader *npz.Reader, layerCount int, logLayer *Layer) ([]nn.Affine[float32], error) {
	var layers []nn.Affine[float32]
	inputDim := logLayer.Width()
	for i := range layerCount {
		name := fmt.Sprint(densePrefix, i)
		layer, err := readAffine(reader, name)
		if err != nil {
			return nil, err
		}
		if err := checkWeightShape(name, layer, layer.Weights.Rows, inputDim); err != nil {
			return nil, err
		}
		layers = append(layers, layer)
		inputDim = layer.Weights.Rows
	}
	// The stored weights are for d×m tangents, and inference uses m×d tangents.
	featureDim, subspaceDim := logLayer.getAnchorShape()
	layers[0].Weights = transposeBlocks(layers[0].Weights, featureDim, subspaceDim)
	return layers, nil
}

// readAffine reads the arrays that writeAffine wrote.
func readAffine(reader *npz.Reader, name string) (nn.Affine[float32], error) {
	weights, err := npz.ReadMatrix[float32](reader, name+weightsSuffix)
	if err != nil {
		return nn.Affine[float32]{}, err
	}
	biasRows, err := npz.ReadMatrix[float32](reader, name+biasSuffix)
	if err != nil {
		return nn.Affine[float32]{}, err
	}
	bias := biasRows[0]
	if len(bias) != len(weights) {
		return nn.Affine[float32]{}, fmt.Errorf("array %s has %d columns, expected %d, the row count of %s",
			name+biasSuffix, len(bias), len(weights), name+weightsSuffix)
	}
	return nn.Affine[float32]{Weights: nn.NewMatrixFromRows(weights), Bias: bias}, nil
}

// checkWeightShape returns an error unless the weights of the stored layer name are rows×cols.
func checkWeightShape(name string, layer nn.Affine[float32], rows, cols int) error {
	if layer.Weights.Rows != rows || layer.Weights.Cols != cols {
		return fmt.Errorf("array %s has shape %d×%d, expected %d×%d",
			name+weightsSuffix, layer.Weights.Rows, layer.Weights.Cols, rows, cols)
	}
	return nil
}
