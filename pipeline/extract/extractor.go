// Package extract turns media into features: it samples frames, detects and crops faces, embeds the crops, caches
// the results and assembles tracks. It knows no trained model.
package extract

import (
	"context"
	"errors"
	"fmt"
	"image"
	"iter"
	"time"
)

// ErrNoFace is the error of a set in which no face was detected.
var ErrNoFace = errors.New("no face found")

// Extractor turns sets into features.
type Extractor interface {
	// Extract yields one result per set, in order. A fault of one set is in its result. An error ends the
	// sequence, and means that no set could have succeeded.
	Extract(ctx context.Context, settings Extraction, sets []Set) iter.Seq2[Extracted, error]
}

// Set is the files that show one person or object: a video, some images, or both.
type Set struct {
	// Name stands for the set in messages.
	Name  string
	Files []string
	// Frames, if set, are the exact frames of those files to extract, with no sampling or detection.
	Frames []Frame
	// Window, if set, requests every face in a time range of the one video in Files.
	Window *Window
}

// Window is the range of a video from Start up to End, sampled once every Interval. An Interval of 0 requests
// only the video's duration.
type Window struct {
	Start    time.Duration
	End      time.Duration
	Interval time.Duration
	// IsSequential is that of the [WindowResult] that measured the video.
	IsSequential bool
}

// WindowResult is what a [Window] contains.
type WindowResult struct {
	// Duration is the video's. It is set only for an Interval of 0, and so is IsSequential.
	Duration time.Duration `json:"duration"`
	// IsSequential is set for a video whose timestamps are right only if it is read from its start.
	IsSequential bool `json:"sequential,omitempty"`
	// Tracklets are ordered by start. [Frame.Track] is an index into them.
	Tracklets []Tracklet `json:"tracklets,omitempty"`
}

// Tracklet is up to a few seconds in which one face was detected in every sampled frame, with no abrupt change.
type Tracklet struct {
	Start    time.Duration   `json:"start"`
	End      time.Duration   `json:"end"`
	FirstBox image.Rectangle `json:"first_box"`
	LastBox  image.Rectangle `json:"last_box"`
	// DetectionCount is the number of sampled frames. Only some of them are embedded.
	DetectionCount int `json:"detection_count"`
}

// Extracted is the result of one set.
type Extracted struct {
	// Features has one row for each of the Frames.
	Features [][]float32
	Frames   []Frame
	// Others holds features of other people who appear in much of a video.
	Others [][]float32
	// Window is set for a set with a [Window].
	Window *WindowResult
	// Skipped has the errors of files that could not be read, if others could.
	Skipped []error
	// Err is the reason why there are no features.
	Err error
}

// IsCacheable reports whether the same files would give this result again. A read error may be transient.
func (e Extracted) IsCacheable() bool {
	return len(e.Skipped) == 0 && (e.Err == nil || errors.Is(e.Err, ErrNoFace))
}

// Frame is the origin of a row of features. [Extraction.Crops] reads its pixels again.
type Frame struct {
	// Source is the video or image file.
	Source string `json:"-"`
	// Index numbers the frame in its video, by the mean frame rate after a seek. It is 0 for an image.
	Index int `json:"index"`
	// Time is the frame's timestamp. It is 0 for an image.
	Time time.Duration `json:"time"`
	// Box is the crop, in pixels of the upright image. It may extend past the bounds.
	Box image.Rectangle `json:"box"`
	// Track numbers the frame's group within the set: one for each video and one for all images, or in a
	// [Window] its tracklet.
	Track int `json:"track"`
	// Augmentation, if not 0, numbers a fixed change of framing and lighting that is applied to the crop.
	Augmentation int `json:"augmentation,omitempty"`
}

func newNoFaceError(setName string) error { return fmt.Errorf("%s: %w", setName, ErrNoFace) }
