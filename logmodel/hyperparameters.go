package logmodel

// GetHyperparameters returns settings that train an equivalent model on other sets. Dim, Anchors, BatchSize,
// LearningRate and AnchorRate are 0 if they equal their defaults, because defaults depend on the training data.
func (m *Model) GetHyperparameters() Settings {
	cleared := m.settings
	cleared.Dim = 0
	cleared.Anchors = 0
	cleared.BatchSize = 0
	cleared.LearningRate = 0
	cleared.AnchorRate = 0
	// On an error, any field that is still 0 in defaults keeps its explicit value below.
	defaults, _ := cleared.resolveDefaults(m.Width(), m.Classes())

	settings := m.settings
	clearIfDefault(&settings.Dim, defaults.Dim)
	clearIfDefault(&settings.Anchors, defaults.Anchors)
	clearIfDefault(&settings.BatchSize, defaults.BatchSize)
	clearIfDefault(&settings.LearningRate, defaults.LearningRate)
	clearIfDefault(&settings.AnchorRate, defaults.AnchorRate)
	return settings
}

// GetHyperparameters returns settings that train an equivalent model on other sets.
func (v *Vote) GetHyperparameters() Settings {
	settings := v.settings
	if v.frameLayer != nil {
		settings.FrameWidth = len(v.frameLayer.dense.Bias)
	}
	return settings
}

func clearIfDefault[T int | float64](value *T, defaultValue T) {
	if *value == defaultValue {
		*value = 0
	}
}
