package media

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"time"

	"github.com/setspan/setspan/internal/media/ffmpeg"
	"github.com/setspan/setspan/internal/userfile"
)

const (
	// maxDecoderThreads bounds memory use, since each thread buffers a frame.
	maxDecoderThreads = 8
	// breakEvenPixels is the frame area at which decoding takes about as long as embedding.
	breakEvenPixels = 2e6
)

// Video provides random access to the frames of a video file. It is not safe for concurrent use.
//
// A timestamp is a value from the container. A time is relative to the first frame, and always increases.
type Video struct {
	path        string
	threadCount int
	decoder     *ffmpeg.Decoder
	header      ffmpeg.Header
	frameCount  int
	isSeekable  bool

	// A frame's time is its timestamp − firstTimestamp + timestampOffset.
	firstTimestamp time.Duration
	// timestampOffset accumulates the corrections for timestamp resets.
	timestampOffset time.Duration

	// currentTime is the time of the decoder's current frame.
	currentTime time.Duration
	// currentIndex is the index of that frame. It is valid only if hasSkippedFrames is false.
	currentIndex     int
	hasSkippedFrames bool
	// minTargetTime is the earliest target that [Video.ReadFrame] can serve without seeking backward.
	minTargetTime time.Duration
}

// OpenVideo opens a video file, checks it for truncation and decodes its first frame.
// The decoder uses up to coreCount threads, depending on the frame size. The caller must close the video.
func OpenVideo(ctx context.Context, path string, coreCount int) (*Video, error) {
	video := &Video{path: path}
	if err := video.initialize(ctx, coreCount); err != nil {
		video.Close()
		return nil, video.wrapError(ctx, err)
	}
	return video, nil
}

func (v *Video) initialize(ctx context.Context, coreCount int) error {
	if err := validateVideoFile(v.path); err != nil {
		return err
	}
	if err := v.reopenDecoder(); err != nil {
		return err
	}
	v.header = v.decoder.GetHeader()
	v.threadCount = computeThreadCount(v.header.Size.X*v.header.Size.Y, coreCount)
	v.isSeekable = v.header.Duration > 0
	v.frameCount = v.estimateFrameIndex(v.header.Duration)
	if v.frameCount > 0 {
		return v.decodeFirstFrame(ctx)
	}

	packetCount, err := v.decoder.CountPackets(ctx)
	if err != nil {
		return err
	}
	v.frameCount = packetCount
	return v.rewindDecoder(ctx)
}

// validateVideoFile returns an error unless path is a non-empty regular file with no detectable truncation.
func validateVideoFile(path string) error {
	file, size, err := userfile.OpenFile(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if isContainerTruncated(file, size) {
		return errTruncated
	}
	return nil
}

// computeThreadCount returns coreCount·pixelCount / (pixelCount + breakEvenPixels), rounded and clamped to
// [1, maxDecoderThreads]. That divides the cores so that decoding and embedding have the same throughput.
func computeThreadCount(pixelCount, coreCount int) int {
	pixels := float64(pixelCount)
	threadCount := int(math.Round(float64(coreCount) * pixels / (pixels + breakEvenPixels)))
	return min(max(1, threadCount), maxDecoderThreads)
}

// reopenDecoder replaces v.decoder with a new one at the start of the file.
func (v *Video) reopenDecoder() error {
	v.Close()
	// FFmpeg parses a relative path that contains a colon as a URL.
	absolutePath, err := filepath.Abs(v.path)
	if err != nil {
		return err
	}
	v.decoder, err = ffmpeg.Open(absolutePath, MaxPixels, validateSize)
	return err
}

// decodeFirstFrame starts a newly opened decoder, and resets the position.
func (v *Video) decodeFirstFrame(ctx context.Context) error {
	v.timestampOffset = 0
	v.currentTime = 0
	v.currentIndex = 0
	v.hasSkippedFrames = false
	v.minTargetTime = math.MinInt64

	if err := v.decoder.OpenCodec(v.threadCount); err != nil {
		return err
	}
	timestamp, err := v.decoder.DecodeNextFrame(ctx, ffmpeg.NoTimestamp)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: its video stream has no valid frame", ffmpeg.ErrUndecodable)
	}
	if err != nil {
		return err
	}
	v.firstTimestamp = timestamp
	if timestamp == ffmpeg.NoTimestamp {
		v.firstTimestamp = 0
		v.isSeekable = false
	}
	return nil
}

// rewindDecoder returns to the first frame by reopening the file, since some containers cannot seek to it.
func (v *Video) rewindDecoder(ctx context.Context) error {
	if err := v.reopenDecoder(); err != nil {
		return err
	}
	return v.decodeFirstFrame(ctx)
}

// ComputeDuration returns the duration of frameCount frames at the mean frame rate.
func (v *Video) ComputeDuration(frameCount float64) time.Duration {
	return time.Duration(frameCount / v.header.FrameRate * float64(time.Second))
}

// estimateFrameIndex returns the index nearest to frameTime at the mean frame rate.
func (v *Video) estimateFrameIndex(frameTime time.Duration) int {
	return int(min(math.Round(frameTime.Seconds()*v.header.FrameRate), math.MaxInt32))
}

// ReadFrame returns the first frame whose time is at least target, or [io.EOF] if there is none. After a seek, it may
// instead return a key frame up to tolerance earlier, which needs less decoding. Increasing targets are fastest.
// The frame is valid until the next call.
func (v *Video) ReadFrame(ctx context.Context, target, tolerance time.Duration) (Frame, error) {
	if err := v.moveToTime(ctx, target, tolerance); err != nil {
		return Frame{}, v.wrapError(ctx, err)
	}
	frame := newVideoFrame(v.decoder, v.header.Orientation)
	frame.Time = v.currentTime
	frame.Index = v.currentIndex
	if v.hasSkippedFrames {
		frame.Index = v.estimateFrameIndex(v.currentTime)
	}
	return frame, nil
}

// wrapError adds the path to err. It leaves [io.EOF] and cancellation unchanged, because callers compare them.
func (v *Video) wrapError(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return err
	}
	return userfile.WrapWithPath(v.path, err)
}

// Close frees the decoder. Repeated calls have no effect.
func (v *Video) Close() {
	if v.decoder != nil {
		v.decoder.Close()
		v.decoder = nil
	}
}
