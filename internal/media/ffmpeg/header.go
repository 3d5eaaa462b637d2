package ffmpeg

/*
#include <libavformat/avformat.h>

// Returns the stream's 3×3 display matrix, or NULL if it has none.
static const int32_t *get_display_matrix(const AVStream *stream) {
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
	const AVCodecParameters *parameters = stream->codecpar;
	const AVPacketSideData *side_data = av_packet_side_data_get(
		parameters->coded_side_data, parameters->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
	return side_data ? (const int32_t *)side_data->data : NULL;
#else
	return (const int32_t *)av_stream_get_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
#endif
}
*/
import "C"

import (
	"image"
	"math"
	"time"
	"unsafe"
)

// Frame rates in frames per second. A rate outside (1/maxFrameRate, maxFrameRate) is ignored.
const (
	defaultFrameRate = 25
	maxFrameRate     = 100_000
)

var nanosecondTimeBase = C.AVRational{num: 1, den: 1e9}

// Header is the container's metadata for the video stream.
type Header struct {
	// Size is the frame size as stored, before Orientation is applied.
	Size image.Point
	// FrameRate is the mean number of frames per second. It is 25 if the container has no valid rate.
	FrameRate float64
	// Duration is 0 if it is unknown.
	Duration time.Duration
	// HasContinuousTimestamps is false for formats, such as MPEG-TS, whose timestamps can reset or be absent.
	HasContinuousTimestamps bool
	Orientation             Orientation
}

// Orientation is the transformation from stored to displayed pixels. The transposition is applied before the flips.
type Orientation struct {
	Transpose bool
	// FlipX reverses the order of the columns.
	FlipX bool
	// FlipY reverses the order of the rows.
	FlipY bool
}

// GetHeader returns the metadata of the video stream.
func (d *Decoder) GetHeader() Header {
	return Header{
		Size:                    image.Pt(int(d.stream.codecpar.width), int(d.stream.codecpar.height)),
		FrameRate:               d.getFrameRate(),
		Duration:                d.getDuration(),
		HasContinuousTimestamps: d.formatContext.iformat.flags&(C.AVFMT_TS_DISCONT|C.AVFMT_NOTIMESTAMPS) == 0,
		Orientation:             d.getOrientation(),
	}
}

// getFrameRate returns the first valid value of the average rate, the base rate and defaultFrameRate.
func (d *Decoder) getFrameRate() float64 {
	for _, rational := range []C.AVRational{d.stream.avg_frame_rate, d.stream.r_frame_rate} {
		rate := float64(C.av_q2d(rational))
		if rate > 1.0/maxFrameRate && rate < maxFrameRate {
			return rate
		}
	}
	return defaultFrameRate
}

// getDuration returns the stream's duration, or else the container's. An estimate from the bit rate counts as unknown.
func (d *Decoder) getDuration() time.Duration {
	if d.formatContext.duration_estimation_method == C.AVFMT_DURATION_FROM_BITRATE {
		return 0
	}
	if duration := d.convertToDuration(d.stream.duration); duration > 0 {
		return duration
	}
	if d.formatContext.duration > 0 {
		return max(0, time.Duration(d.formatContext.duration)*time.Microsecond) // The product can overflow.
	}
	return 0
}

// getOrientation rounds the display matrix to a multiple of 90° and a reflection.
func (d *Decoder) getOrientation() Orientation {
	elements := C.get_display_matrix(d.stream)
	if elements == nil {
		return Orientation{}
	}
	// The matrix maps a stored point (x, y) to (x·matrix[0] + y·matrix[3], x·matrix[1] + y·matrix[4]).
	matrix := unsafe.Slice(elements, 9)
	if math.Abs(float64(matrix[1])) > math.Abs(float64(matrix[0])) {
		return Orientation{Transpose: true, FlipX: matrix[3] < 0, FlipY: matrix[1] < 0}
	}
	return Orientation{FlipX: matrix[0] < 0, FlipY: matrix[4] < 0}
}

// FindKeyFrameBefore returns the timestamp of the last key frame at or before timestamp.
// It returns [NoTimestamp] if the part of the container's index that has been read does not cover timestamp.
func (d *Decoder) FindKeyFrameBefore(timestamp time.Duration) time.Duration {
	ticks := d.convertToTicks(timestamp)
	if C.av_index_search_timestamp(d.stream, ticks, C.AVSEEK_FLAG_ANY) < 0 {
		return NoTimestamp
	}
	entry := C.avformat_index_get_entry_from_timestamp(d.stream, ticks, C.AVSEEK_FLAG_BACKWARD)
	if entry == nil {
		return NoTimestamp
	}
	return d.convertToDuration(entry.timestamp)
}

// convertToDuration converts from the stream's time base. It maps AV_NOPTS_VALUE to [NoTimestamp].
func (d *Decoder) convertToDuration(ticks C.int64_t) time.Duration {
	if ticks == math.MinInt64 {
		return NoTimestamp
	}
	return time.Duration(C.av_rescale_q(ticks, d.stream.time_base, nanosecondTimeBase))
}

// convertToTicks converts to the stream's time base.
func (d *Decoder) convertToTicks(timestamp time.Duration) C.int64_t {
	return C.av_rescale_q(C.int64_t(timestamp), nanosecondTimeBase, d.stream.time_base)
}
