package extract

import (
	"context"
	"math"
	"sync"

	"github.com/jackc/puddle/v2"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/detect/cascade"
)

// The names of the detectors.
const (
	wholeImageDetector = "none"
	violaJonesDetector = "viola-jones"
)

// detectorSpec is a row of the detector registry.
type detectorSpec struct {
	findsFaces bool
	// maxShortSide is the highest resolution that the detector reads, so that a large JPEG can be decoded reduced.
	maxShortSide int
	// getOverridePath, if set, returns a file of this machine that replaces the detector's own, or "".
	getOverridePath func() string
	// newConstructor is called once per extractor, and its result once per concurrent user.
	newConstructor func() detectorConstructor
}

type detectorConstructor func(ctx context.Context) (detect.Detector, error)

var detectorRegistry = map[string]detectorSpec{
	wholeImageDetector: {newConstructor: newWholeImageConstructor},
	violaJonesDetector: {
		findsFaces:      true,
		maxShortSide:    cascade.MaxShortSide,
		getOverridePath: cascade.GetOverridePath,
		newConstructor:  newCascadeConstructor,
	},
}

func (s FeatureSpec) getDetectorSpec() detectorSpec { return detectorRegistry[s.Detector] }

func newWholeImageConstructor() detectorConstructor {
	return func(context.Context) (detect.Detector, error) { return detect.WholeImage{}, nil }
}

func newCascadeConstructor() detectorConstructor {
	findFile := sync.OnceValues(cascade.FindFile)
	return func(context.Context) (detect.Detector, error) {
		file, err := findFile()
		if err != nil {
			return nil, err
		}
		return cascade.NewDetector(file)
	}
}

// detectorPools holds the idle detectors of each registry row. A detector is made when first needed, and then kept.
type detectorPools map[string]*puddle.Pool[detect.Detector]

func newDetectorPools(startStage func(name string) (end func())) detectorPools {
	pools := detectorPools{}
	for name, spec := range detectorRegistry {
		construct := spec.newConstructor()
		// NewPool fails only for a MaxSize below 1.
		pools[name], _ = puddle.NewPool(&puddle.Config[detect.Detector]{
			Constructor: func(ctx context.Context) (detect.Detector, error) {
				defer startStage("load detector")()
				return construct(ctx)
			},
			Destructor: func(detector detect.Detector) { detector.Close() },
			// A caller holds a CPU slot that the users of other detectors may be waiting for, so it must not wait.
			MaxSize: math.MaxInt32,
		})
	}
	return pools
}

func (p detectorPools) acquireDetector(
	ctx context.Context, spec FeatureSpec,
) (detector detect.Detector, release func(), err error) {
	resource, err := p[spec.Detector].Acquire(ctx)
	if err != nil {
		return nil, nil, err
	}
	return resource.Value(), resource.Release, nil
}

func (p detectorPools) closePools() {
	for _, pool := range p {
		pool.Close()
	}
}
