package media

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/setspan/setspan/internal/media/ffmpeg"
)

const (
	// minIndexedSeekFrames is the number of frames that a forward seek must skip, according to the container's index.
	minIndexedSeekFrames = 8
	// minUnindexedSeekFrames is the distance to the target that a forward seek needs if there is no index. Decoding
	// resumes at the key frame before the target, and key frames are typically up to 250 frames apart.
	minUnindexedSeekFrames = 150
)

// moveToTime makes the decoder's current frame the one that [Video.ReadFrame] returns.
func (v *Video) moveToTime(ctx context.Context, target, tolerance time.Duration) error {
	if target < v.minTargetTime || v.isSeekFaster(target) {
		if err := v.seekBefore(ctx, target); err != nil {
			return err
		}
		if v.currentTime >= target-tolerance {
			v.minTargetTime = min(target, v.currentTime)
			return nil
		}
	}
	return v.decodeUntil(ctx, target)
}

// isSeekFaster reports whether a forward seek to target is expected to be faster than sequential decoding.
func (v *Video) isSeekFaster(target time.Duration) bool {
	distance := target - v.currentTime
	if !v.isSeekable || distance <= v.ComputeDuration(minIndexedSeekFrames) {
		return false
	}
	keyFrameTimestamp := v.decoder.FindKeyFrameBefore(v.firstTimestamp + target)
	if keyFrameTimestamp == ffmpeg.NoTimestamp || !v.header.HasContinuousTimestamps {
		return distance > v.ComputeDuration(minUnindexedSeekFrames)
	}
	keyFrameTime := keyFrameTimestamp - v.firstTimestamp
	return keyFrameTime-v.currentTime > v.ComputeDuration(minIndexedSeekFrames)
}

// seekBefore moves to a key frame at or before target. If a seek overshoots, it
// retries with margins of 1, 5, 21, ... seconds. It falls back to the first frame.
func (v *Video) seekBefore(ctx context.Context, target time.Duration) error {
	for margin := time.Duration(0); v.isSeekable && margin < target; margin = 4*margin + time.Second {
		if !v.decoder.SeekKeyFrame(v.firstTimestamp + target - margin) {
			break
		}
		timestamp, err := v.decoder.DecodeNextFrame(ctx, ffmpeg.NoTimestamp)
		if err == nil && timestamp != ffmpeg.NoTimestamp && timestamp-v.firstTimestamp <= target {
			v.currentTime = timestamp - v.firstTimestamp
			v.hasSkippedFrames = true
			return nil
		}
	}
	return v.rewindDecoder(ctx)
}

// decodeUntil decodes frames until v.currentTime is at least target.
func (v *Video) decodeUntil(ctx context.Context, target time.Duration) error {
	for v.currentTime < target {
		skipBefore := ffmpeg.NoTimestamp
		isBeyondNextFrame := target-v.currentTime > v.ComputeDuration(1.25)
		if v.header.HasContinuousTimestamps && v.isSeekable && isBeyondNextFrame {
			skipBefore = v.firstTimestamp + target
			v.hasSkippedFrames = true
		}
		timestamp, err := v.decoder.DecodeNextFrame(ctx, skipBefore)
		if err != nil {
			v.minTargetTime = math.MaxInt64 // There is no current frame, so the next read must seek.
			if errors.Is(err, io.EOF) {
				return v.handleEndOfStream(target)
			}
			return err
		}
		v.minTargetTime = target
		v.advancePosition(timestamp)
	}
	return nil
}

// handleEndOfStream lowers v.frameCount, since there is no frame at target, and returns [io.EOF].
// If a stream with corrupt packets ends before 90% of its declared duration, it returns a truncation error instead:
// an interrupted download can have its full size, filled with zeros.
func (v *Video) handleEndOfStream(target time.Duration) error {
	minEndTime := v.header.Duration*9/10 - v.ComputeDuration(2)
	if v.decoder.HasCorruptPackets() && v.header.HasContinuousTimestamps && v.currentTime < minEndTime {
		return fmt.Errorf("%w or corrupt: its last frame is at %.2f s, but its header declares %.2f s",
			errTruncated, v.currentTime.Seconds(), v.header.Duration.Seconds())
	}
	v.frameCount = min(v.frameCount, v.estimateFrameIndex(target)+1)
	return io.EOF
}

// advancePosition updates the position for a newly decoded frame.
// If timestamp is missing or does not increase, the time advances by one frame interval.
func (v *Video) advancePosition(timestamp time.Duration) {
	extrapolatedTime := v.currentTime + v.ComputeDuration(1)
	frameTime := timestamp - v.firstTimestamp + v.timestampOffset
	switch {
	case timestamp == ffmpeg.NoTimestamp:
		v.currentTime = extrapolatedTime
	case frameTime > v.currentTime:
		v.currentTime = frameTime
	case !v.header.HasContinuousTimestamps && frameTime < v.currentTime-time.Second:
		// The timestamps were reset, as in concatenated recordings, so they are no longer valid seek targets.
		v.timestampOffset += extrapolatedTime - frameTime
		v.isSeekable = false
		v.currentTime = extrapolatedTime
	default:
		v.currentTime = extrapolatedTime
	}
	v.currentIndex++
}
