package modelfile

import (
	"context"

	"github.com/setspan/setspan/pipeline/internal/head"
	"github.com/setspan/setspan/pipeline/internal/openset"
)

// migrateFormat1 supplies the open-set rule that the earliest files of format 1 lack. The other parts that they may
// lack have usable zero values: training hashes, their classes, the target sample and the INT8 calibration.
func migrateFormat1(contents Contents, stored header) (Contents, error) {
	if contents.OpenSetRule != nil {
		return contents, nil
	}
	// An adapted model's samples are of the source, by which every set of the target would be an impostor.
	if stored.Adaptation != nil {
		contents.OpenSetRule = openset.AcceptAll{}
		return contents, nil
	}
	sets, _, err := contents.Samples.DecodeGallerySets(stored.Classes, stored.Dimension)
	if err != nil {
		return Contents{}, err
	}
	contents.OpenSetRule, err = head.FitOpenSetRule(context.Background(), contents.Head, sets, openset.RuleSettings{})
	return contents, err
}
