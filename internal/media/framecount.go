package media

import (
	"context"
	"math"
)

// GetFrameCount returns the number of frames. It is initially estimated from the header,
// and decreases if [Video.ReadFrame] reaches the end of the stream earlier.
func (v *Video) GetFrameCount() int {
	return v.frameCount
}

// MeasureLength makes [Video.GetFrameCount] as accurate as is possible without decoding. It reports whether frame
// times are correct only with sequential decoding, as in concatenated MPEG streams, whose timestamps reset.
func (v *Video) MeasureLength(ctx context.Context) (isSequential bool, err error) {
	if !v.isSeekable {
		return true, nil
	}
	if v.header.HasContinuousTimestamps {
		return false, nil
	}
	packetCount, err := v.countAllPackets(ctx)
	if err != nil {
		return false, v.wrapError(ctx, err)
	}
	// A difference of more than one second means that the header's duration does not cover the whole file.
	if math.Abs(float64(packetCount-v.frameCount)) > v.header.FrameRate {
		v.frameCount = packetCount
		return true, nil
	}
	return false, nil
}

// countAllPackets returns the number of video packets in the file, and leaves the decoder at the first frame.
func (v *Video) countAllPackets(ctx context.Context) (int, error) {
	if err := v.reopenDecoder(); err != nil {
		return 0, err
	}
	packetCount, err := v.decoder.CountPackets(ctx)
	if err != nil {
		return 0, err
	}
	return packetCount, v.rewindDecoder(ctx)
}

// DisableSeeking forces sequential decoding, and discards the header's frame count.
// Call it for a file that [Video.MeasureLength] reported as sequential.
func (v *Video) DisableSeeking() {
	v.isSeekable = false
	v.frameCount = math.MaxInt32
}
