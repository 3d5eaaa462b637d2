package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/setspan/setspan/pipeline"
)

// In the library's options, zero selects the default. The parsers in this file store an explicit 0 on the
// command line as the value that the library has for it.

// explicitZero is stored for a floating-point flag that is set to 0. It is too small to differ from 0 in effect.
const explicitZero = 1e-300

// newCountParser returns a flag parser that stores a non-negative integer in target, and zeroSentinel for 0.
func newCountParser(target *int, zeroSentinel int) func(string) error {
	return func(text string) error {
		count, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return errors.New("expected a non-negative integer")
		}
		*target = int(count)
		if count == 0 {
			*target = zeroSentinel
		}
		return nil
	}
}

// newFloatParser returns a flag parser that stores a number in target, and explicitZero for 0.
func newFloatParser(target *float64) func(string) error {
	return func(text string) error {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("expected a number")
		}
		*target = value
		if value == 0 {
			*target = explicitZero
		}
		return nil
	}
}

// newThresholdParser returns a flag parser that stores a score in target, and pipeline.NoThreshold for 0.
func newThresholdParser(target *float64) func(string) error {
	return func(text string) error {
		threshold, err := pipeline.ParseThreshold(text)
		if err != nil {
			return errors.New("expected a number in [0, 1]")
		}
		*target = threshold
		return nil
	}
}

// newChannelOrderParser returns a flag parser that accepts rgb and bgr, in any case.
func newChannelOrderParser(isBGR *bool) func(string) error {
	return func(text string) error {
		switch strings.ToLower(text) {
		case "rgb":
			*isBGR = false
		case "bgr":
			*isBGR = true
		default:
			return errors.New("expected rgb or bgr")
		}
		return nil
	}
}
