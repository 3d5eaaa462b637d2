package modelfile

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/setspan/setspan/pipeline/internal/gallery"
)

// encodeHashes returns the sorted hashes as uint64, and for each its class index plus 1, or 0 for none, as uint32.
func encodeHashes(trainingHashes gallery.TrainingHashes, classes []gallery.Class) (hashes, hashClasses []byte) {
	classIndexes := gallery.MapClassIndexes(classes)
	for _, hash := range slices.Sorted(maps.Keys(trainingHashes)) {
		classNumber := 0
		if index, exists := classIndexes[trainingHashes[hash]]; exists {
			classNumber = index + 1
		}
		hashes = binary.LittleEndian.AppendUint64(hashes, hash)
		hashClasses = binary.LittleEndian.AppendUint32(hashClasses, uint32(classNumber))
	}
	return hashes, hashClasses
}

// decodeHashes gives the label "" to a hash that has no valid entry in hashClasses.
func decodeHashes(hashes, hashClasses []byte, classes []gallery.Class) gallery.TrainingHashes {
	trainingHashes := make(gallery.TrainingHashes, len(hashes)/8)
	for i := range len(hashes) / 8 {
		classNumber := 0
		if 4*i+4 <= len(hashClasses) {
			classNumber = int(binary.LittleEndian.Uint32(hashClasses[4*i:]))
		}
		label := ""
		if classNumber > 0 && classNumber <= len(classes) {
			label = classes[classNumber-1].Label
		}
		trainingHashes[binary.LittleEndian.Uint64(hashes[8*i:])] = label
	}
	return trainingHashes
}
