package media

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"
)

var errTruncated = errors.New("the file is truncated")

// isContainerTruncated reports whether the last top-level chunk of an MP4, MOV, Matroska, WebM or AVI file, or the
// last packet of an MPEG stream, extends beyond fileSize. FFmpeg treats truncation as a normal end of the stream.
func isContainerTruncated(file io.ReaderAt, fileSize int64) bool {
	return isMPEGStreamTruncated(file, fileSize) ||
		hasTruncatedChunk(file, fileSize, parseISOBoxSize) ||
		hasTruncatedChunk(file, fileSize, parseEBMLElementSize) ||
		hasTruncatedChunk(file, fileSize, parseRIFFChunkSize)
}

// chunkSizeParser returns the total size of the chunk at offset, given its first 16 bytes as header.
// It returns 0 if the chunk's type or size is unknown.
type chunkSizeParser func(header []byte, offset int64) uint64

// hasTruncatedChunk iterates over the top-level chunks, until one has an unknown size or extends beyond fileSize.
func hasTruncatedChunk(file io.ReaderAt, fileSize int64, parseChunkSize chunkSizeParser) bool {
	var header [16]byte
	var offset int64
	for {
		if _, err := file.ReadAt(header[:], offset); err != nil {
			return false
		}
		chunkSize := parseChunkSize(header[:], offset)
		if chunkSize == 0 {
			return false
		}
		if chunkSize > uint64(fileSize-offset) {
			return true
		}
		offset += int64(chunkSize)
	}
}

// parseISOBoxSize is the [chunkSizeParser] for MP4, MOV and HEIF.
func parseISOBoxSize(header []byte, _ int64) uint64 {
	switch string(header[4:8]) {
	case "ftyp", "moov", "mdat", "moof", "free", "skip", "wide", "sidx", "styp", "uuid", "meta":
		size := binary.BigEndian.Uint32(header)
		if size == 1 { // A 64-bit size follows the box type.
			return binary.BigEndian.Uint64(header[8:])
		}
		return uint64(size)
	}
	return 0
}

// The IDs of Matroska's EBML elements.
const (
	ebmlHeaderID   = 0x1a45dfa3
	ebmlSegmentID  = 0x18538067
	ebmlSeekHeadID = 0x114d9b74
	ebmlInfoID     = 0x1549a966
	ebmlTracksID   = 0x1654ae6b
	ebmlTagsID     = 0x1254c367
	ebmlClusterID  = 0x1f43b675
	ebmlVoidID     = 0xec
)

var knownEBMLElementIDs = []uint32{
	ebmlHeaderID, ebmlSegmentID, ebmlSeekHeadID, ebmlInfoID, ebmlTracksID, ebmlTagsID, ebmlClusterID, ebmlVoidID,
}

// parseEBMLElementSize is the [chunkSizeParser] for Matroska and WebM.
func parseEBMLElementSize(header []byte, offset int64) uint64 {
	elementID := binary.BigEndian.Uint32(header)
	idBytes := 4
	if header[0] == ebmlVoidID && offset > 0 {
		elementID = ebmlVoidID
		idBytes = 1
	}
	sizeField := header[idBytes:]
	if !slices.Contains(knownEBMLElementIDs, elementID) || sizeField[0] == 0 {
		return 0
	}

	// The size is a variable-length integer of n bytes: n − 1 zero bits, a one bit, and 7n value bits.
	// If all value bits are set, the size is unknown.
	sizeBytes := bits.LeadingZeros8(sizeField[0]) + 1
	valueMask := uint64(1)<<(7*sizeBytes) - 1
	payloadBytes := (binary.BigEndian.Uint64(sizeField) >> (64 - 8*sizeBytes)) & valueMask
	headerBytes := uint64(idBytes + sizeBytes)
	switch {
	case payloadBytes != valueMask:
		return headerBytes + payloadBytes
	case elementID == ebmlSegmentID: // In a live recording only the children have sizes, so descend into them.
		return headerBytes
	}
	return 0
}

// parseRIFFChunkSize is the [chunkSizeParser] for AVI.
func parseRIFFChunkSize(header []byte, _ int64) uint64 {
	const headerBytes = 8
	payloadBytes := binary.LittleEndian.Uint32(header[4:])
	if string(header[:4]) != "RIFF" || payloadBytes == math.MaxUint32 {
		return 0
	}
	return headerBytes + uint64(payloadBytes)
}

// The constants of MPEG transport streams and program streams.
const (
	transportSyncByte    = 0x47
	transportPacketBytes = 188
	// m2tsPacketBytes includes the 4-byte timestamp that camcorders write before each transport packet.
	m2tsPacketBytes = 192

	startCodePrefix = "\x00\x00\x01"
	packStartCode   = startCodePrefix + "\xba"
	// minStreamID is the lowest start code that a packet length follows.
	minStreamID = 0xbb
	// pesHeaderBytes is the size of a packet's start code and length.
	pesHeaderBytes = 6
	// packSearchBytes is the length of the file suffix that is searched for the last pack header.
	packSearchBytes = 128 << 10
)

// isMPEGStreamTruncated reports whether file is a transport stream or a program stream that ends within a packet.
func isMPEGStreamTruncated(file io.ReaderAt, fileSize int64) bool {
	var prefix [3 * m2tsPacketBytes]byte
	if _, err := file.ReadAt(prefix[:], 0); err != nil {
		return false
	}
	for _, packetBytes := range []int{transportPacketBytes, m2tsPacketBytes} {
		if hasTransportSyncBytes(prefix[:], packetBytes) {
			return fileSize%int64(packetBytes) != 0
		}
	}
	return bytes.HasPrefix(prefix[:], []byte(packStartCode)) && isProgramStreamTruncated(file, fileSize)
}

// hasTransportSyncBytes reports whether prefix starts with three transport packets of packetBytes each.
func hasTransportSyncBytes(prefix []byte, packetBytes int) bool {
	syncOffset := packetBytes - transportPacketBytes
	for i := range 3 {
		if prefix[i*packetBytes+syncOffset] != transportSyncByte {
			return false
		}
	}
	return true
}

// isProgramStreamTruncated iterates over the packets of the last pack. It does not search
// for the last packet directly, because audio data can contain a packet start code.
func isProgramStreamTruncated(file io.ReaderAt, fileSize int64) bool {
	suffix := make([]byte, min(fileSize, packSearchBytes))
	if _, err := file.ReadAt(suffix, fileSize-int64(len(suffix))); err != nil {
		return false
	}
	packOffset := bytes.LastIndex(suffix, []byte(packStartCode))
	if packOffset < 0 {
		return false
	}
	remaining := suffix[packOffset:]
	declaredBytes := parsePackHeaderSize(remaining)
	for declaredBytes <= len(remaining) {
		remaining = remaining[declaredBytes:]
		if !hasPESHeader(remaining) {
			return false
		}
		declaredBytes = pesHeaderBytes + int(binary.BigEndian.Uint16(remaining[4:]))
	}
	return true
}

// parsePackHeaderSize returns the size of the header at the start of pack, including MPEG-2's stuffing bytes.
func parsePackHeaderSize(pack []byte) int {
	const (
		mpeg1HeaderBytes = 12
		mpeg2HeaderBytes = 14
	)
	isMPEG2 := len(pack) >= mpeg2HeaderBytes && pack[4]>>6 == 1
	if !isMPEG2 {
		return mpeg1HeaderBytes
	}
	stuffingBytes := int(pack[mpeg2HeaderBytes-1] & 7)
	return mpeg2HeaderBytes + stuffingBytes
}

// hasPESHeader reports whether data starts with the header of a packetized elementary stream (PES) packet.
func hasPESHeader(data []byte) bool {
	return len(data) >= pesHeaderBytes && bytes.HasPrefix(data, []byte(startCodePrefix)) && data[3] >= minStreamID
}
