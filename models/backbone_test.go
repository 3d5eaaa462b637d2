package models_test

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/models"
)

// encodeSafetensors returns a safetensors file with the given JSON header and dataByteCount zero bytes.
func encodeSafetensors(header string, dataByteCount int) []byte {
	content := binary.LittleEndian.AppendUint64(nil, uint64(len(header)))
	content = append(content, header...)
	return append(content, make([]byte, dataByteCount)...)
}

func TestLoadNetworkNamesUnusableTensor(t *testing.T) {
	backbone, _ := models.LookupBackbone("resnet18")
	for _, testCase := range []struct{ header, expected string }{
		{
			header:   `{"other":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}`,
			expected: "no tensor conv1.weight",
		},
		{
			header:   `{"conv1.weight":{"dtype":"F16","shape":[4],"data_offsets":[0,8]}}`,
			expected: "conv1.weight has type F16, expected F32",
		},
		{
			header:   `{"conv1.weight":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}`,
			expected: "conv1.weight has shape [2], expected [64 3 7 7]",
		},
	} {
		_, err := backbone.LoadNetwork(encodeSafetensors(testCase.header, 8))
		testenv.AssertErrorContains(t, err, "resnet18", testCase.expected)
	}
}

func TestLoadTunedNetworkRejectsWrongLength(t *testing.T) {
	backbone, _ := models.LookupBackbone("resnet18")
	network, err := backbone.LoadTunedNetwork(make([]byte, 12))
	testenv.AssertErrorContains(t, err, "resnet18", "12 bytes")
	if network != nil {
		t.Errorf("network has type %T, expected nil", network)
	}
}

func TestUnknownBackboneCannotBeLoaded(t *testing.T) {
	backbone, ok := models.LookupBackbone("unknown")
	if ok || backbone.IsTunable() {
		t.Errorf("found = %v and IsTunable = %v, expected false for both", ok, backbone.IsTunable())
	}
	_, err := backbone.LoadNetwork(nil)
	testenv.AssertErrorContains(t, err, "not from the registry")
	_, err = backbone.LoadTunedNetwork(nil)
	testenv.AssertErrorContains(t, err, "does not support fine-tuning")
}

// Callers choose a precision from the registry row before they load the network, so the two must agree.
func TestNetworksSupportTheirDeclaredPrecisions(t *testing.T) {
	for _, backbone := range models.ListBackbones() {
		t.Run(backbone.Name, func(t *testing.T) {
			_, network := testenv.LoadNetwork(t, backbone.Name)
			_, isQuantizable := network.(models.QuantizableNetwork)
			if expected := backbone.SupportsPrecision(models.INT8); isQuantizable != expected {
				t.Errorf("implements QuantizableNetwork = %v, expected %v", isQuantizable, expected)
			}
			for _, precision := range []models.Precision{models.FP32, models.FP16} {
				if !backbone.SupportsPrecision(precision) {
					continue
				}
				graph, err := network.BuildGraph(precision)
				testenv.RequireNoError(t, err)
				if expected := precision == models.FP16; graph.ChannelsLast != expected {
					t.Errorf("ChannelsLast in %s = %v, expected %v", precision, graph.ChannelsLast, expected)
				}
			}
			_, err := network.BuildGraph(models.INT8)
			testenv.AssertErrorContains(t, err, `precision "int8"`)
		})
	}
}

func TestBuildINT8GraphRejectsInvalidRanges(t *testing.T) {
	network := models.NewRandomNetwork().(models.QuantizableNetwork)
	for expected, value := range map[string]float64{"NaN": math.NaN(), "+Inf": math.Inf(1), "-1e+09": -1e9} {
		ranges := network.MergeRanges(nil, nil)
		ranges[7] = float32(value)
		_, err := network.BuildINT8Graph(ranges, models.INT8Settings{})
		testenv.AssertErrorContains(t, err, expected+" at index 7")
	}
}
