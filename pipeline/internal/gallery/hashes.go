package gallery

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"math"
	"slices"

	"github.com/setspan/setspan/internal/fileid"
)

// TrainingHashes maps the hash of each file and row that a model was fitted to onto its label, or onto "" if that
// is not known. With them an evaluation can tell that its data is not new.
type TrainingHashes map[uint64]string

// HashedSet is a labeled set with the files that its rows came from.
type HashedSet struct {
	Label string
	Paths []string
	Rows  [][]float32
}

// LabelConflict is a file that has two labels.
type LabelConflict struct {
	Path  string
	Label string
	// OtherPath is "" if the other copy was added by an earlier call.
	OtherPath  string
	OtherLabel string
}

// AddSets returns a copy of h that includes sets.
func (h TrainingHashes) AddSets(sets []HashedSet) (TrainingHashes, []LabelConflict) {
	merged := TrainingHashes{}
	maps.Copy(merged, h)
	paths := map[uint64]string{}
	var conflicts []LabelConflict
	for _, set := range sets {
		for _, path := range set.Paths {
			hash, err := fileid.HashSampledContent(path)
			if err != nil {
				continue
			}
			if other := merged[hash]; other != "" && other != set.Label {
				conflict := LabelConflict{Path: path, Label: set.Label, OtherPath: paths[hash], OtherLabel: other}
				conflicts = append(conflicts, conflict)
			}
			merged[hash] = set.Label
			paths[hash] = path
		}
		for _, row := range set.Rows {
			merged[hashRow(row)] = set.Label
		}
	}
	return merged, conflicts
}

// RemoveLabel returns a copy of h without the hashes that are, or may be, those of label.
func (h TrainingHashes) RemoveLabel(label string) TrainingHashes {
	remaining := maps.Clone(h)
	maps.DeleteFunc(remaining, func(_ uint64, owner string) bool { return owner == label || owner == "" })
	return remaining
}

// ContainsSet reports whether every row of set is there under its label.
func (h TrainingHashes) ContainsSet(set HashedSet) bool {
	return !slices.ContainsFunc(set.Rows, func(row []float32) bool { return h[hashRow(row)] != set.Label })
}

// OverlapsSet reports whether a file of set, or most of its rows, are there under any label. A few rows prove
// nothing: any two videos can share a black frame.
func (h TrainingHashes) OverlapsSet(set HashedSet) bool {
	for _, path := range set.Paths {
		if hash, err := fileid.HashSampledContent(path); err == nil && h.containsHash(hash) {
			return true
		}
	}
	commonCount := 0
	for _, row := range set.Rows {
		if h.containsHash(hashRow(row)) {
			commonCount++
		}
	}
	return 2*commonCount > len(set.Rows)
}

func (h TrainingHashes) containsHash(hash uint64) bool {
	_, exists := h[hash]
	return exists
}

var castagnoliTable = crc32.MakeTable(crc32.Castagnoli)

// hashRow concatenates two CRC-32s. Model files store these hashes, so the algorithm must not change.
func hashRow(row []float32) uint64 {
	encoded := make([]byte, 0, 4*len(row))
	for _, value := range row {
		encoded = binary.LittleEndian.AppendUint32(encoded, math.Float32bits(value))
	}
	return uint64(crc32.ChecksumIEEE(encoded))<<32 | uint64(crc32.Checksum(encoded, castagnoliTable))
}
