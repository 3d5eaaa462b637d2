package head

import (
	"reflect"
	"slices"
	"testing"

	"github.com/setspan/setspan/logmodel"
)

// listSingleFieldOptions maps the name of each hyperparameter in [Options] to options in which only it is non-zero.
func listSingleFieldOptions(t *testing.T) map[string]Options {
	t.Helper()
	nonZeroValues := map[reflect.Kind]any{
		reflect.Bool:    true,
		reflect.Int:     2,
		reflect.Float64: 0.5,
		reflect.String:  "value",
		reflect.Slice:   []int{2},
	}
	optionsByField := map[string]Options{}
	for field := range reflect.TypeFor[Options]().Fields() {
		var options Options
		value := reflect.ValueOf(nonZeroValues[field.Type.Kind()]).Convert(field.Type)
		reflect.ValueOf(&options).Elem().FieldByIndex(field.Index).Set(value)
		optionsByField[field.Name] = options
	}
	delete(optionsByField, "SkipFrameLayer") // Every head accepts it.
	return optionsByField
}

func TestFilterOptionsDropsExactlyUnlistedOptions(t *testing.T) {
	for field, options := range listSingleFieldOptions(t) {
		option := Option("TrainOptions." + field)
		filtered, dropped := Spec{}.FilterOptions(options)
		if !reflect.DeepEqual(filtered, Options{}) || !slices.Equal(dropped, []Option{option}) {
			t.Errorf("unlisted %s: filtered = %+v and dropped = %q, expected only it to be dropped",
				option, filtered, dropped)
		}

		filtered, dropped = Spec{Options: []Option{option}}.FilterOptions(options)
		if !reflect.DeepEqual(filtered, options) || dropped != nil {
			t.Errorf("listed %s: filtered = %+v and dropped = %q, expected no change", option, filtered, dropped)
		}
	}
}

func TestEveryOptionReachesLogSettings(t *testing.T) {
	for field, options := range listSingleFieldOptions(t) {
		settings := logTrainer{hasConvolutions: true}.selectHyperparameters(Request{Options: options})
		actual := reflect.ValueOf(settings).FieldByName(field)
		if !actual.IsValid() {
			actual = reflect.ValueOf(*settings.Convolutions).FieldByName(field)
		}
		expected := reflect.ValueOf(options).FieldByName(field)
		if !actual.IsValid() || !reflect.DeepEqual(actual.Interface(), expected.Interface()) {
			t.Errorf("%s in logmodel.Settings = %v, expected %v", field, actual, expected)
		}
	}
}

func TestFrameLayerCanBeDisabledByEitherOption(t *testing.T) {
	expected := logmodel.Settings{NoFrameLayer: true}
	for _, options := range []Options{{FrameWidth: NoFrameLayer}, {SkipFrameLayer: true}} {
		if actual := options.buildLogSettings(); !reflect.DeepEqual(actual, expected) {
			t.Errorf("settings for %+v = %+v, expected only NoFrameLayer to be set", options, actual)
		}
	}
}
