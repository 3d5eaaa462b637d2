package pipeline

import "github.com/setspan/setspan/pipeline/extract"

// The types of package [extract] that this package's options and results use.
type (
	// Extractor turns sets into features.
	Extractor = extract.Extractor
	// Extraction is every setting that features depend on.
	Extraction = extract.Extraction
	// Extracted is the features of one set.
	Extracted = extract.Extracted
	// Set is the files that show one person or object.
	Set = extract.Set
	// Frame is the origin of a row of features.
	Frame = extract.Frame
	// Detection says what part of an image the backbone sees.
	Detection = extract.Detection
	// Finetune says how much is trained on single frames.
	Finetune = extract.Finetune
)

// The values of [Detection] and [Finetune], and the name of the backbone whose features are gray levels.
const (
	DetectAuto = extract.DetectAuto
	DetectFace = extract.DetectFace
	DetectNone = extract.DetectNone

	FinetuneNone      = extract.FinetuneNone
	FinetuneHead      = extract.FinetuneHead
	FinetuneLastStage = extract.FinetuneLastStage
	FinetuneAll       = extract.FinetuneAll

	PixelsBackbone = extract.PixelsBackbone
)

// ErrNoFace is the error of a set in which no face was detected.
var ErrNoFace = extract.ErrNoFace

// DecodeExtraction reads what [extract.Extraction.Encode] wrote.
func DecodeExtraction(content []byte) (Extraction, error) { return extract.DecodeExtraction(content) }

// DecodeExtracted reads what [extract.Extracted.Encode] wrote for the same set.
func DecodeExtracted(content []byte, set Set) (Extracted, error) {
	return extract.DecodeExtracted(content, set)
}
