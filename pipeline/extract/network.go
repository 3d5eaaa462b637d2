package extract

import (
	"context"

	"github.com/setspan/setspan/models"
)

// LoadWeights returns the network of a registered backbone, for fine-tuning. It downloads the weights if necessary.
func (l *Local) LoadWeights(ctx context.Context, settings Extraction) (models.Network, error) {
	return l.engine.LoadWeights(ctx, settings.getNetwork())
}

// WarmUp loads the backbone and the detector of settings, and runs the backbone once.
func (l *Local) WarmUp(ctx context.Context, settings Extraction) error {
	if err := l.validateRequest(settings); err != nil {
		return err
	}
	batcher, releaseBatcher, err := l.engine.AcquireBatcher(ctx, settings.getNetwork())
	if err != nil {
		return err
	}
	defer releaseBatcher()

	size := settings.GetInputSize()
	crop := unresizedCrop{region: models.GenerateCalibrationImages(size)[0], inputSize: size}
	slot := l.cpuLimiter.Acquire()
	request := batcher.EnqueueCrop(ctx, slot, crop)
	slot.Release()
	if _, err := request.WaitForFeatures(); err != nil {
		return err
	}

	_, releaseDetector, err := l.detectors.acquireDetector(ctx, settings.GetFeatureSpec())
	if err != nil {
		return err
	}
	releaseDetector()
	return nil
}
