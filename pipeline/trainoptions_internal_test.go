package pipeline

import (
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/logmodel"
	"github.com/setspan/setspan/pipeline/internal/head"
)

// nonHyperparameterFields lists the fields of [TrainOptions] that are not passed to the head under their own name.
var nonHyperparameterFields = []string{
	"FeatureOptions", "Head", "Variants", "Seed", "Finetune", "FinetuneEpochs", "FinetuneRate",
}

// allHyperparameters has a valid, non-zero value in every other field.
var allHyperparameters = TrainOptions{
	Normalize:    logmodel.L1,
	FrameWidth:   32,
	Dim:          2,
	Cutoff:       0.25,
	PlainPCA:     true,
	WholeSets:    true,
	Anchors:      3,
	Start:        logmodel.Random,
	Tether:       true,
	Hidden:       []int{16},
	PlainLayers:  true,
	Filters:      []int{4, 4, 4},
	Pooling:      []int{1, 2, 1},
	Epochs:       5,
	AllEpochs:    true,
	BatchSize:    8,
	LearningRate: 0.01,
	AnchorRate:   0.2,
}

// listSingleHyperparameterOptions maps the name of each hyperparameter to options that set only that field.
func listSingleHyperparameterOptions(t *testing.T) map[string]TrainOptions {
	t.Helper()
	optionsByField := map[string]TrainOptions{}
	for field, value := range reflect.ValueOf(allHyperparameters).Fields() {
		if slices.Contains(nonHyperparameterFields, field.Name) {
			continue
		}
		if value.IsZero() {
			t.Fatalf("TrainOptions.%s is in neither allHyperparameters nor nonHyperparameterFields", field.Name)
		}
		var options TrainOptions
		reflect.ValueOf(&options).Elem().FieldByIndex(field.Index).Set(value)
		optionsByField[field.Name] = options
	}
	return optionsByField
}

func TestEveryHyperparameterReachesHeadOptions(t *testing.T) {
	for name, options := range listSingleHyperparameterOptions(t) {
		var expected head.Options
		field := reflect.ValueOf(&expected).Elem().FieldByName(name)
		if !field.IsValid() {
			t.Errorf("head.Options has no field %s", name)
			continue
		}
		field.Set(reflect.ValueOf(options).FieldByName(name))
		if actual := options.getHeadOptions(); !reflect.DeepEqual(actual, expected) {
			t.Errorf("head options for TrainOptions.%s = %+v, expected %+v", name, actual, expected)
		}
	}
}

func TestFinetuneNoneSkipsFrameLayer(t *testing.T) {
	for _, finetune := range []Finetune{"", FinetuneNone, FinetuneHead, FinetuneLastStage, FinetuneAll} {
		actual := TrainOptions{Finetune: finetune}.getHeadOptions().SkipFrameLayer
		if expected := finetune == FinetuneNone; actual != expected {
			t.Errorf("SkipFrameLayer with Finetune %q = %v, expected %v", finetune, actual, expected)
		}
	}
}

func TestEachHeadRefusesExactlyItsUnusedOptions(t *testing.T) {
	anchorFields := []string{"Anchors", "Start", "AnchorRate", "Tether"}
	convolutionFields := []string{"Filters", "Pooling"}
	logFields := slices.Concat(anchorFields, []string{
		"Hidden", "PlainPCA", "WholeSets", "PlainLayers", "Epochs", "AllEpochs", "BatchSize", "LearningRate",
	})
	unusedFieldsByHead := map[string][]string{
		"log":      convolutionFields,
		"karcher":  slices.Concat(convolutionFields, anchorFields),
		"conv-log": {"FrameWidth"},
		"vote":     slices.Concat(convolutionFields, logFields, []string{"Dim", "Cutoff"}),
		"msm":      slices.Concat(convolutionFields, logFields, []string{"FrameWidth", "Normalize"}),
		"gda":      slices.Concat(convolutionFields, logFields, []string{"FrameWidth", "Normalize"}),
	}
	if len(ListHeads()) != len(unusedFieldsByHead) {
		t.Errorf("ListHeads = %q, expected the %d heads of this test", ListHeads(), len(unusedFieldsByHead))
	}

	p := New(Options{NoCache: true})
	t.Cleanup(func() { testenv.RequireNoError(t, p.Close()) })
	// Train validates the options first, so an error about this path means that it accepted them.
	missingPath := filepath.Join(t.TempDir(), "missing")
	for headName, unusedFields := range unusedFieldsByHead {
		for field, options := range listSingleHyperparameterOptions(t) {
			options.Head = headName
			_, err := p.Train(t.Context(), missingPath, options)
			expectedMessage := "the head " + headName + " does not use TrainOptions." + field
			isRefused := errors.Is(err, ErrOption) && strings.HasSuffix(err.Error(), expectedMessage)
			isUnused := slices.Contains(unusedFields, field)
			if isUnused && !isRefused {
				t.Errorf("error = %v, expected ErrOption with %q", err, expectedMessage)
			}
			if !isUnused && !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("head %s with TrainOptions.%s: error = %v, expected %v", headName, field, err, fs.ErrNotExist)
			}
		}
	}
}

func TestTrainRefusesHeadsWithoutTrainer(t *testing.T) {
	p := New(Options{NoCache: true})
	t.Cleanup(func() { testenv.RequireNoError(t, p.Close()) })
	for _, name := range []string{"nonexistent", head.AdaptedName} {
		_, err := p.Train(t.Context(), t.TempDir(), TrainOptions{Head: name})
		testenv.AssertErrorContains(t, err, ErrOption.Error(), name, strings.Join(ListHeads(), ", "))
	}
}
