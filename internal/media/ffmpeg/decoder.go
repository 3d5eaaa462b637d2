// Package ffmpeg decodes video with libavformat and libavcodec. Unlike OpenCV's VideoCapture,
// it converts pixels only on demand, exposes the key frame index and takes a thread count.
package ffmpeg

/*
#cgo pkg-config: libavformat libavcodec libavutil
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"
	"unsafe"
)

// demuxerOptions restricts FFmpeg to local files in self-contained formats.
// Playlist formats are excluded, because FFmpeg would open the paths and URLs in them.
const demuxerOptions = "protocol_whitelist=file;" +
	"format_whitelist=mov,matroska,avi,mpeg,mpegts,mpegvideo,flv,asf,ogg,mxf,dv,h264,hevc,yuv4mpegpipe"

// NoTimestamp represents a missing timestamp, like AV_NOPTS_VALUE.
const NoTimestamp = time.Duration(math.MinInt64)

// ErrUndecodable is wrapped by the errors for a file with no decodable video.
var ErrUndecodable = errors.New("not a video that can be decoded")

// disableLogging turns off FFmpeg's log for the process, since failures are returned as errors.
var disableLogging = sync.OnceFunc(func() { C.av_log_set_level(C.AV_LOG_QUIET) })

// GetVersion returns the version of the linked FFmpeg libraries.
func GetVersion() string {
	return C.GoString(C.av_version_info())
}

// Decoder decodes the first video stream of a file. It is not safe for concurrent use.
type Decoder struct {
	formatContext *C.AVFormatContext
	stream        *C.AVStream
	codecContext  *C.AVCodecContext
	packet        *C.AVPacket
	// frame is the current frame: the result of the last [Decoder.DecodeNextFrame].
	frame     *C.AVFrame
	converter colorConverter

	maxPixels int
	// isAwaitingKeyFrame is true from a seek until the first key frame packet.
	isAwaitingKeyFrame bool
	hasCorruptPackets  bool
}

// Open reads the header of the file at absolutePath. If the frame size is known, Open calls validateSize and returns
// its error. Frames larger than maxPixels are never decoded. Call [Decoder.OpenCodec] before decoding.
func Open(absolutePath string, maxPixels int, validateSize func(width, height int) error) (*Decoder, error) {
	disableLogging()
	formatContext, err := openInput(absolutePath)
	if err != nil {
		return nil, err
	}
	decoder := &Decoder{
		formatContext: formatContext,
		packet:        C.av_packet_alloc(),
		frame:         C.av_frame_alloc(),
		maxPixels:     maxPixels,
	}
	if err := decoder.selectVideoStream(validateSize); err != nil {
		decoder.Close()
		return nil, err
	}
	for _, stream := range decoder.listStreams() {
		if stream != decoder.stream {
			stream.discard = C.AVDISCARD_ALL
		}
	}
	return decoder, nil
}

func openInput(path string) (*C.AVFormatContext, error) {
	cPath := C.CString(path)
	cOptions := C.CString(demuxerOptions)
	valueSeparator := C.CString("=")
	pairSeparator := C.CString(";")
	for _, cString := range []*C.char{cPath, cOptions, valueSeparator, pairSeparator} {
		defer C.free(unsafe.Pointer(cString))
	}

	var options *C.AVDictionary
	defer C.av_dict_free(&options)
	if C.av_dict_parse_string(&options, cOptions, valueSeparator, pairSeparator, 0) < 0 {
		return nil, fmt.Errorf("FFmpeg cannot parse the demuxer options %q", demuxerOptions)
	}
	var formatContext *C.AVFormatContext
	if C.avformat_open_input(&formatContext, cPath, nil, &options) < 0 {
		return nil, fmt.Errorf("%w: the file is corrupt or its format is unsupported", ErrUndecodable)
	}
	return formatContext, nil
}

// selectVideoStream sets d.stream. It validates the frame size in the header before probing, which decodes frames.
func (d *Decoder) selectVideoStream(validateSize func(width, height int) error) error {
	d.stream = d.findVideoStream()
	if d.stream != nil {
		if err := d.validateFrameSize(validateSize); err != nil {
			return err
		}
		if d.hasCompleteHeader() {
			return nil
		}
	}
	d.probeStreams()
	d.stream = d.findVideoStream()
	if d.stream == nil {
		return fmt.Errorf("%w: the file has no video stream", ErrUndecodable)
	}
	return d.validateFrameSize(validateSize)
}

// findVideoStream returns the first video stream that is not cover art, or nil.
func (d *Decoder) findVideoStream() *C.AVStream {
	for _, stream := range d.listStreams() {
		isCoverArt := stream.disposition&C.AV_DISPOSITION_ATTACHED_PIC != 0
		if stream.codecpar.codec_type == C.AVMEDIA_TYPE_VIDEO && !isCoverArt {
			return stream
		}
	}
	return nil
}

func (d *Decoder) listStreams() []*C.AVStream {
	return unsafe.Slice(d.formatContext.streams, d.formatContext.nb_streams)
}

// validateFrameSize calls validateSize, unless the frame size is still unknown.
func (d *Decoder) validateFrameSize(validateSize func(width, height int) error) error {
	parameters := d.stream.codecpar
	if parameters.width <= 0 {
		return nil
	}
	return validateSize(int(parameters.width), int(parameters.height))
}

// hasCompleteHeader reports whether the file is an MP4 or MOV with a frame count, which needs no probing.
func (d *Decoder) hasCompleteHeader() bool {
	return d.stream.nb_frames != 0 && C.GoString(d.formatContext.iformat.long_name) == "QuickTime / MOV"
}

// probeStreams decodes the start of each stream to find the parameters that the header omits.
func (d *Decoder) probeStreams() {
	optionName := C.CString("max_pixels")
	defer C.free(unsafe.Pointer(optionName))
	streamOptions := make([]*C.AVDictionary, d.formatContext.nb_streams)
	for i := range streamOptions {
		C.av_dict_set_int(&streamOptions[i], optionName, C.int64_t(d.maxPixels), 0)
		defer C.av_dict_free(&streamOptions[i])
	}
	C.avformat_find_stream_info(d.formatContext, unsafe.SliceData(streamOptions))
}

// OpenCodec initializes the codec with threadCount decoding threads. It must be called only once.
func (d *Decoder) OpenCodec(threadCount int) error {
	codecID := d.stream.codecpar.codec_id
	codecName := C.GoString(C.avcodec_get_name(codecID))
	codec := C.avcodec_find_decoder(codecID)
	if codec == nil {
		return fmt.Errorf("%w: FFmpeg has no decoder for the codec %q", ErrUndecodable, codecName)
	}
	d.codecContext = C.avcodec_alloc_context3(codec)
	if C.avcodec_parameters_to_context(d.codecContext, d.stream.codecpar) < 0 {
		return fmt.Errorf("%w: FFmpeg cannot copy the parameters of the %s stream", ErrUndecodable, codecName)
	}
	d.codecContext.thread_count = C.int(threadCount)
	d.codecContext.max_pixels = C.int64_t(d.maxPixels)
	d.codecContext.pkt_timebase = d.stream.time_base
	if C.avcodec_open2(d.codecContext, codec, nil) < 0 {
		return fmt.Errorf("%w: FFmpeg cannot open the %s decoder for this stream", ErrUndecodable, codecName)
	}
	return nil
}

// DecodeNextFrame decodes one frame and returns its timestamp, or [io.EOF] at the end of the stream. It may skip
// non-reference frames with timestamps below skipBefore; [NoTimestamp] disables that. It skips corrupt packets.
func (d *Decoder) DecodeNextFrame(ctx context.Context, skipBefore time.Duration) (time.Duration, error) {
	isDraining := false
	for ctx.Err() == nil {
		status := C.avcodec_receive_frame(d.codecContext, d.frame)
		if status == 0 {
			return d.convertToDuration(d.frame.best_effort_timestamp), nil
		}
		if isDraining || status == C.AVERROR_EOF {
			return 0, io.EOF
		}
		if d.readPacket() {
			d.sendPacket(skipBefore)
		} else {
			isDraining = true
			C.avcodec_send_packet(d.codecContext, nil)
		}
	}
	return 0, ctx.Err()
}

// readPacket reads the next packet of the video stream into d.packet. It returns false at the end or on an error.
func (d *Decoder) readPacket() bool {
	for {
		C.av_packet_unref(d.packet)
		if C.av_read_frame(d.formatContext, d.packet) < 0 {
			return false
		}
		if d.packet.stream_index == d.stream.index {
			return true
		}
	}
}

// sendPacket passes d.packet to the codec. It drops the packets between a seek and the next key frame.
func (d *Decoder) sendPacket(skipBefore time.Duration) {
	isKeyFrame := d.packet.flags&C.AV_PKT_FLAG_KEY != 0
	if d.isAwaitingKeyFrame && !isKeyFrame {
		return
	}
	d.isAwaitingKeyFrame = false

	// Only H.264 frames are skipped: in HEVC, a higher temporal layer can depend on a non-reference frame.
	d.codecContext.skip_frame = C.AVDISCARD_DEFAULT
	timestamp := d.convertToDuration(d.packet.pts)
	if timestamp != NoTimestamp && timestamp < skipBefore && d.codecContext.codec_id == C.AV_CODEC_ID_H264 {
		d.codecContext.skip_frame = C.AVDISCARD_NONREF
	}
	if C.avcodec_send_packet(d.codecContext, d.packet) < 0 {
		d.hasCorruptPackets = true
	}
}

// HasCorruptPackets reports whether the codec has rejected a packet.
func (d *Decoder) HasCorruptPackets() bool {
	return d.hasCorruptPackets
}

// CountPackets reads the remaining video packets without decoding them. Their count approximates the frame count.
func (d *Decoder) CountPackets(ctx context.Context) (int, error) {
	packetCount := 0
	for ctx.Err() == nil && d.readPacket() {
		packetCount++
	}
	return packetCount, ctx.Err()
}

// SeekKeyFrame seeks to the last key frame at or before timestamp, and reports whether it succeeded.
// In a container with no index, the new position can be after timestamp.
func (d *Decoder) SeekKeyFrame(timestamp time.Duration) bool {
	if C.av_seek_frame(d.formatContext, d.stream.index, d.convertToTicks(timestamp), C.AVSEEK_FLAG_BACKWARD) < 0 {
		return false
	}
	C.avcodec_flush_buffers(d.codecContext)
	d.isAwaitingKeyFrame = true
	return true
}

// Close frees the decoder's native memory.
func (d *Decoder) Close() {
	formatContext := d.formatContext
	C.avformat_close_input(&formatContext)
	codecContext := d.codecContext
	C.avcodec_free_context(&codecContext)
	packet := d.packet
	C.av_packet_free(&packet)
	frame := d.frame
	C.av_frame_free(&frame)
	d.converter.freeScalers()
}
