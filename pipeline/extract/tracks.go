package extract

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"time"
)

const (
	// A video is divided into about minWindowCount windows, so that cores can share it. Each begins with a seek.
	minWindowCount    = 4
	minWindowDuration = 10 * time.Second
	maxWindowDuration = time.Minute
	// maxVideoDuration bounds the windows that a header can ask for.
	maxVideoDuration = 30 * 24 * time.Hour
	// videoBatchSize is the number of videos that are measured before any of them is read.
	videoBatchSize = 64
)

// errStopped ends the work when the consumer wants no more events.
var errStopped = errors.New("the consumer stopped")

// TrackOptions control [ReadTracks].
type TrackOptions struct {
	// Interval is the time between sampled frames. It must be positive.
	Interval time.Duration
	// Matcher, if set, decides which tracklets may be linked. Otherwise their positions and times alone do.
	Matcher IdentityMatcher
	// Progress, if set, is told that done of total windows are finished.
	Progress func(done, total int)
}

// TrackEvent is a finished track or, if Track is nil, the end of a video.
type TrackEvent struct {
	Track *Track
	// Err, at the end of a video, is its first read error.
	Err error
}

// ReadTracks yields, for each video in order, its tracks as they finish and then its end. Each set has one file.
// An error ends the sequence, and means that no video could have been read.
func ReadTracks(
	ctx context.Context, extractor Extractor, settings Extraction, videos []Set, options TrackOptions,
) iter.Seq2[TrackEvent, error] {
	return func(yield func(TrackEvent, error) bool) {
		reader := trackReader{extractor: extractor, settings: settings, options: options, yield: yield}
		for batch := range slices.Chunk(videos, videoBatchSize) {
			err := reader.readVideos(ctx, batch)
			if errors.Is(err, errStopped) {
				return
			}
			if err != nil {
				yield(TrackEvent{}, err)
				return
			}
		}
	}
}

type trackReader struct {
	extractor Extractor
	settings  Extraction
	options   TrackOptions
	yield     func(TrackEvent, error) bool
}

// videoPlan has the windows of one video, or the reason why it cannot be read.
type videoPlan struct {
	windows []Set
	err     error
}

func (r trackReader) readVideos(ctx context.Context, videos []Set) error {
	plans, err := r.planVideos(ctx, videos)
	if err != nil {
		return err
	}
	var windows []Set
	for _, plan := range plans {
		windows = append(windows, plan.windows...)
	}
	next, stop := iter.Pull2(r.extractor.Extract(ctx, r.settings, windows))
	defer stop()

	doneCount := 0
	readWindow := func() (Extracted, error) {
		if r.options.Progress != nil {
			r.options.Progress(doneCount, len(windows))
		}
		doneCount++
		result, err, ok := next()
		if !ok {
			return Extracted{}, errors.New("the extractor ended before the last window")
		}
		return result, err
	}
	for _, plan := range plans {
		if err := r.linkVideo(plan, readWindow); err != nil {
			return err
		}
	}
	return nil
}

func (r trackReader) linkVideo(plan videoPlan, readWindow func() (Extracted, error)) error {
	linker := newTrackletLinker(r.options)
	videoError := plan.err
	for _, window := range plan.windows {
		result, err := readWindow()
		if err != nil {
			return err
		}
		if result.Err == nil {
			if err := r.yieldTracks(linker.addWindow(result, window.Window.End)); err != nil {
				return err
			}
		} else if videoError == nil {
			videoError = result.Err
		}
	}
	if err := r.yieldTracks(linker.finishTracks(math.MaxInt64)); err != nil {
		return err
	}
	if !r.yield(TrackEvent{Err: videoError}, nil) {
		return errStopped
	}
	return nil
}

func (r trackReader) yieldTracks(tracks []*Track) error {
	for _, finished := range tracks {
		if !r.yield(TrackEvent{Track: finished}, nil) {
			return errStopped
		}
	}
	return nil
}

func (r trackReader) planVideos(ctx context.Context, videos []Set) ([]videoPlan, error) {
	requests := make([]Set, len(videos))
	for i, video := range videos {
		requests[i] = Set{Name: video.Name, Files: video.Files, Window: &Window{}}
	}
	var plans []videoPlan
	for result, err := range r.extractor.Extract(ctx, r.settings, requests) {
		if err != nil {
			return nil, err
		}
		plans = append(plans, planWindows(videos[len(plans)], result, r.options.Interval))
	}
	return plans, nil
}

func planWindows(video Set, measured Extracted, interval time.Duration) videoPlan {
	if measured.Err != nil {
		return videoPlan{err: measured.Err}
	}
	duration := measured.Window.Duration
	if duration > maxVideoDuration || duration < 0 {
		return videoPlan{err: fmt.Errorf("%s: it claims to be longer than the limit of 30 days", video.Name)}
	}
	targetDuration := min(max(duration/minWindowCount, minWindowDuration), maxWindowDuration)
	windowCount := max(1, (duration+targetDuration/2)/targetDuration)
	windowDuration := (duration/windowCount/interval + 1) * interval

	var windows []Set
	for start := time.Duration(0); start == 0 || start < duration-interval; start += windowDuration {
		windows = append(windows, Set{Name: video.Name, Files: video.Files, Window: &Window{
			Start:        start,
			End:          start + windowDuration,
			Interval:     interval,
			IsSequential: measured.Window.IsSequential,
		}})
	}
	windows[len(windows)-1].Window.End = math.MaxInt64 // The header's duration can be too low.
	return videoPlan{windows: windows}
}
