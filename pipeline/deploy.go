package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/hint"
)

// EmbedBackbone returns a model that holds the weights of its registered backbone, and so needs neither a download
// nor a weights directory. Any other backbone is in the model already.
func (p *Pipeline) EmbedBackbone(ctx context.Context, model *Model) (*Model, error) {
	settings := model.Extraction(Sampling{})
	if settings == nil || settings.HasWeights() {
		return model, nil
	}
	row, isRegistered := settings.LookupBackbone()
	if !isRegistered {
		return model, nil
	}
	content, err := p.options.Weights.ReadArtifact(ctx, row.Artifact)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", row.Name, err)
	}
	settings.Embedded = true
	settings.Network = content
	embedded := *model
	embedded.info.Extraction = settings
	return &embedded, nil
}

// Warm loads and runs all that the model needs for media, so that a server fails at startup, and answers its first
// request promptly.
func (p *Pipeline) Warm(ctx context.Context, model *Model) error {
	stored := model.info.Extraction
	if stored == nil {
		return errUnknownOrigin
	}
	if p.options.Precision == features.INT8 && stored.SupportsPrecision(features.INT8) && stored.Calibration == nil {
		err := errors.New("the model has no INT8 calibration")
		return hint.Add(err, "train it again, or leave Options.Precision at auto")
	}
	settings, err := p.resolvePrecision(ctx, *stored, nil)
	if err != nil {
		return err
	}
	return p.local.WarmUp(ctx, settings)
}
