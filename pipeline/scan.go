package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/media/mediakind"
	"github.com/setspan/setspan/internal/sampling"
	"github.com/setspan/setspan/pipeline/extract"
)

const (
	// DefaultFPS is the default of [ScanOptions.FPS].
	DefaultFPS = 5
	minFPS     = 0.01
	maxFPS     = 120
	// minUnknownDuration is how long an unidentified track with one detection must last not to count as a false one.
	minUnknownDuration = 500 * time.Millisecond
)

// ScanOptions control [Pipeline.Scan]. The zero value works.
type ScanOptions struct {
	// FPS is the number of frames sampled per second, from 0.01 to 120. Times are accurate to about one sample.
	FPS float64
	// Top is as in [PredictOptions].
	Top int
	// Threshold is as in [PredictOptions].
	Threshold float64
}

// Scan yields who appears when in each video of the inputs, which are videos, or directories or manifests of them.
// A video's appearances come in order of their starts, each as soon as it and the earlier ones have ended.
//
// A video that shows nobody gives one appearance of [StatusNoFace], and a faulty one ends with one of [StatusError].
// An error ends the sequence, and means that no video could have been scanned.
func (p *Pipeline) Scan(
	ctx context.Context, model *Model, inputs []string, options ScanOptions,
) iter.Seq2[Appearance, error] {
	return func(yield func(Appearance, error) bool) {
		if err := p.scanVideos(ctx, model, inputs, options, yield); err != nil {
			yield(Appearance{}, err)
		}
	}
}

func (p *Pipeline) scanVideos(
	ctx context.Context, model *Model, inputs []string, options ScanOptions, yield func(Appearance, error) bool,
) error {
	fps := cmp.Or(options.FPS, DefaultFPS)
	if !(fps >= minFPS && fps <= maxFPS) {
		return newOptionError("ScanOptions.FPS is %v: expected %v to %v", fps, minFPS, maxFPS)
	}
	predictOptions := PredictOptions{Top: options.Top, Threshold: options.Threshold}
	if err := predictOptions.validate(); err != nil {
		return err
	}
	if model.info.Extraction == nil {
		return errUnknownOrigin
	}
	videos := listVideos(inputs)
	settings, err := p.resolvePrecision(ctx, *model.info.Extraction, videos)
	if err != nil {
		return err
	}

	defer p.reportStageTimes()
	events := extract.ReadTracks(ctx, p.options.Extractor, settings, listMediaSets(videos), extract.TrackOptions{
		Interval: time.Duration(float64(time.Second) / fps),
		Matcher:  modelMatcher{model},
		Progress: p.newProgressReporter("scanning"),
	})
	nextEvent, stop := iter.Pull2(events)
	defer stop()
	for _, video := range videos {
		identifier := trackIdentifier{model: model, options: predictOptions, input: video.Name, err: video.Err}
		for !identifier.isDone {
			appearances, err := identifier.readAppearances(nextEvent)
			if err != nil {
				return err
			}
			for _, appearance := range appearances {
				if !yield(appearance, nil) {
					return nil
				}
			}
		}
	}
	return nil
}

// listVideos returns a set for each video, and one with an error for each faulty input.
func listVideos(inputs []string) []dataset.Set {
	var videos []dataset.Set
	for _, input := range inputs {
		data, err := dataset.ReadInput(input)
		if err != nil {
			videos = append(videos, dataset.Set{Name: input, Err: err})
			continue
		}
		data.SplitByItem()
		sets := slices.DeleteFunc(data.Sets, func(set dataset.Set) bool {
			return set.Err == nil && (set.Rows != nil || mediakind.DetectKind(set.Files[0]) == mediakind.Image)
		})
		if len(sets) == 0 {
			err := fmt.Errorf("%s: it holds no video", input)
			err = hint.Add(err, "Pipeline.Predict takes images and feature files")
			sets = []dataset.Set{{Name: input, Err: err}}
		}
		videos = append(videos, sets...)
	}
	return videos
}

// modelMatcher implements [extract.IdentityMatcher] by a model's labels and its open-set metric.
type modelMatcher struct{ model *Model }

func (m modelMatcher) IdentifyTracklet(features [][]float32) string {
	return m.model.classifySet(embeddedSet{Features: features}, PredictOptions{}).Label
}

func (m modelMatcher) AreSimilar(a, b [][]float32) bool {
	return m.model.contents.OpenSetRule.AreSimilar(a, b)
}

// trackIdentifier classifies the tracks of one video as they finish, and releases them in order of their starts.
type trackIdentifier struct {
	model   *Model
	options PredictOptions
	input   string
	// err is set from the start for a video that is not read at all.
	err    error
	isDone bool

	// pending holds, by track index, those that wait for an earlier track. A dropped track is nil.
	pending       map[int]*Appearance
	nextIndex     int
	releasedCount int
}

// readAppearances consumes one event, and returns the appearances that it releases.
func (t *trackIdentifier) readAppearances(nextEvent func() (extract.TrackEvent, error, bool)) ([]Appearance, error) {
	if t.err != nil {
		return t.finishVideo(t.err), nil
	}
	event, err, ok := nextEvent()
	switch {
	case !ok:
		return nil, errors.New("the extractor ended before the last video")
	case err != nil:
		return nil, err
	case event.Track == nil:
		return t.finishVideo(event.Err), nil
	}
	if t.pending == nil {
		t.pending = map[int]*Appearance{}
	}
	t.pending[event.Track.Index] = t.identifyTrack(event.Track)
	return t.releaseAppearances(), nil
}

// identifyTrack returns nil for a track that cannot be scored, or is taken for a false detection.
func (t *trackIdentifier) identifyTrack(track *extract.Track) *Appearance {
	prediction := t.model.classifySet(embeddedSet{Features: track.Features, name: t.input}, t.options)
	isBrief := track.DetectionCount == 1 && track.End-track.Start < minUnknownDuration
	if prediction.Err != nil || prediction.Status == StatusUnknown && isBrief {
		return nil
	}
	prediction.Used = sampling.SampleUniformly(track.Frames, 1)
	return &Appearance{Prediction: prediction, Start: track.Start, End: track.End, Box: track.FirstBox}
}

func (t *trackIdentifier) releaseAppearances() []Appearance {
	var released []Appearance
	for {
		appearance, exists := t.pending[t.nextIndex]
		if !exists {
			return released
		}
		delete(t.pending, t.nextIndex)
		t.nextIndex++
		if appearance != nil {
			t.releasedCount++
			appearance.Track = t.releasedCount
			released = append(released, *appearance)
		}
	}
}

// finishVideo returns the last row of a video that failed or showed nobody.
func (t *trackIdentifier) finishVideo(err error) []Appearance {
	t.isDone = true
	if err == nil && t.releasedCount > 0 {
		return nil
	}
	if err == nil {
		err = fmt.Errorf("%s: %w", t.input, ErrNoFace)
	}
	return []Appearance{{Input: t.input, Status: getStatus(err), Err: err}}
}
