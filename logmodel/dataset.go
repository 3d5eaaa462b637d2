package logmodel

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// dataset holds the examples of each class, indexed by class. No class is empty.
type dataset [][]example

// newDataset validates sets and normalizes their frames.
func newDataset(sets []Set, normalization Normalization) (dataset, error) {
	var data dataset
	featureDim := 0
	for i, set := range sets {
		normalized, err := newExample(set, normalization)
		if err != nil {
			return nil, fmt.Errorf("set %d: %w", i, err)
		}
		if set.Class < 0 || set.Class >= len(sets) {
			return nil, fmt.Errorf("set %d has class %d, expected consecutive class indexes from 0", i, set.Class)
		}
		if i > 0 && len(normalized.frames[0]) != featureDim {
			return nil, fmt.Errorf("set %d has %d features per frame, expected %d as in set 0",
				i, len(normalized.frames[0]), featureDim)
		}
		featureDim = len(normalized.frames[0])
		for len(data) <= set.Class {
			data = append(data, nil)
		}
		data[set.Class] = append(data[set.Class], normalized)
	}

	for class, examples := range data {
		if len(examples) == 0 {
			return nil, fmt.Errorf("class %d has no set, expected at least one", class)
		}
	}
	if len(data) < 2 {
		return nil, fmt.Errorf("training requires at least two classes, not %d", len(data))
	}
	return data, nil
}

// prepareTraining returns the dataset of sets, and settings with the defaults for that dataset filled in.
func prepareTraining(sets []Set, settings Settings) (dataset, Settings, error) {
	data, err := newDataset(sets, settings.Normalize)
	if err != nil {
		return nil, Settings{}, err
	}
	resolved, err := settings.resolveDefaults(data.getFeatureDim(), len(data))
	if err != nil {
		return nil, Settings{}, err
	}
	return data, resolved, nil
}

// mapFrames returns a dataset in which each example has only its class and the frames that transform returns.
func (d dataset) mapFrames(transform func(example) featureRows) dataset {
	mapped := make(dataset, len(d))
	for class, examples := range d {
		for _, set := range examples {
			mapped[class] = append(mapped[class], example{frames: transform(set), class: class})
		}
	}
	return mapped
}

// mergeAugmentedFrames returns a dataset in which each example's augmented frames are appended to its frames.
func (d dataset) mergeAugmentedFrames() dataset {
	return d.mapFrames(func(set example) featureRows {
		return slices.Concat(set.frames, set.augmentedFrames)
	})
}

// listExamples returns all examples, ordered by class.
func (d dataset) listExamples() []example { return slices.Concat(d...) }

func (d dataset) getFeatureDim() int { return len(d[0][0].frames[0]) }

func (d dataset) countSets() int {
	setCount := 0
	for _, examples := range d {
		setCount += len(examples)
	}
	return setCount
}

func (d dataset) countFrames() int {
	frameCount := 0
	for _, examples := range d {
		for _, set := range examples {
			frameCount += len(set.frames)
		}
	}
	return frameCount
}

// sampleExample is class-balanced sampling: it draws a class uniformly, and then one of its examples uniformly.
func (d dataset) sampleExample(rng *rand.Rand) example {
	examples := sampleElement(d, rng)
	return sampleElement(examples, rng)
}
