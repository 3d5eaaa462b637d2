package logmodel

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/nn"
)

const encodingVersion = 1

// These names are part of the stored format. A prefix is followed by a zero-based index.
// Each layer is stored as two arrays, with weightsSuffix and biasSuffix after its name.
const (
	headerEntry         = "log.json"
	secondMemberEntry   = "companion.npz"
	frameLayerName      = "frame"
	frameClassifierName = "frame.output"
	convolutionPrefix   = "convolution"
	anchorPrefix        = "anchor"
	densePrefix         = "dense"
	voteHeaderEntry     = "vote.json"
	voteClassifierName  = "output"
	weightsSuffix       = ".weights"
	biasSuffix          = ".bias"
)

// header is the JSON entry of a stored [Model] or [Vote].
type header struct {
	Version  int      `json:"version"`
	Settings Settings `json:"settings"`
	Report   Report   `json:"report,omitzero"`
}

// MarshalBinary encodes the model as an .npz archive, without loss of precision.
func (m *Model) MarshalBinary() ([]byte, error) {
	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	writer.WriteJSON(headerEntry, header{Version: encodingVersion, Settings: m.settings, Report: m.report})
	m.writeLayers(writer)
	if m.secondMember != nil {
		encoded, err := m.secondMember.MarshalBinary()
		if err != nil {
			return nil, err
		}
		writer.WriteBytes(secondMemberEntry, encoded)
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

func (m *Model) writeLayers(writer *npz.Writer) {
	if m.frameLayer != nil {
		writeAffine(writer, frameLayerName, m.frameLayer.dense)
		if m.frameLayer.classifier != nil {
			writeAffine(writer, frameClassifierName, *m.frameLayer.classifier)
		}
	}
	if m.convolutions != nil {
		for i, filters := range m.convolutions.filters {
			writeAffine(writer, fmt.Sprint(convolutionPrefix, i), filters)
		}
	}
	featureDim, subspaceDim := m.logLayer.getAnchorShape()
	for q, anchor := range m.logLayer.anchors {
		rows := slices.Collect(slices.Chunk(anchor.RawMatrix().Data, subspaceDim))
		npz.WriteMatrix(writer, fmt.Sprint(anchorPrefix, q), rows)
	}
	for i, layer := range m.denseLayers {
		if i == 0 {
			// Inference uses m×d tangents, and the stored weights are for d×m tangents.
			layer.Weights = transposeBlocks(layer.Weights, subspaceDim, featureDim)
		}
		writeAffine(writer, fmt.Sprint(densePrefix, i), layer)
	}
}

// writeAffine writes the weights as an outputs×inputs array, and the bias as a 1×outputs array.
func writeAffine(writer *npz.Writer, name string, layer nn.Affine[float32]) {
	npz.WriteMatrix(writer, name+weightsSuffix, layer.Weights.ListRows())
	npz.WriteMatrix(writer, name+biasSuffix, [][]float32{layer.Bias})
}
