package server

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/setspan/setspan/pipeline"
)

// predictParameters are the server's prediction options with a request's query parameters applied.
type predictParameters struct {
	options      pipeline.PredictOptions
	includeCrops bool
}

// parseQuery applies query to defaults. Its errors name the query parameter, not the Go option that it sets.
func parseQuery(query url.Values, defaults pipeline.PredictOptions) (predictParameters, error) {
	parameters := predictParameters{options: defaults}
	for name := range query {
		if err := parameters.setParameter(name, query.Get(name)); err != nil {
			return predictParameters{}, err
		}
	}
	return parameters, nil
}

func (p *predictParameters) setParameter(name, value string) error {
	switch name {
	case "top":
		top, err := strconv.Atoi(value)
		if err != nil || top < 1 {
			return newParameterError(name, value, "an integer of at least 1")
		}
		p.options.Top = top
	case "threshold":
		threshold, err := pipeline.ParseThreshold(value)
		if err != nil {
			return newParameterError(name, value, "a number in [0, 1]")
		}
		p.options.Threshold = threshold
	case "crops":
		includeCrops, err := strconv.ParseBool(value)
		if err != nil {
			return newParameterError(name, value, "true or false")
		}
		p.includeCrops = includeCrops
	default:
		return fmt.Errorf("unknown query parameter %q: expected top, threshold or crops", name)
	}
	return nil
}

func newParameterError(name, value, expected string) error {
	return fmt.Errorf("invalid query parameter %s=%q: expected %s", name, value, expected)
}
