// Package modelfile reads and writes the stored formats: model files, and the feature tables inside and beside them.
// Entry names and layouts are part of the format, and must not change.
package modelfile

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/setspan/setspan/internal/atomicfile"
	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/pipeline/internal/gallery"
	"github.com/setspan/setspan/pipeline/internal/head"
	"github.com/setspan/setspan/pipeline/internal/openset"
)

// FormatVersion is the format that [WriteModel] writes.
const FormatVersion = 1

// The entries of a model file.
const (
	infoEntry        = "model.json"
	headEntry        = "head.npz"
	samplesEntry     = "samples.npz"
	hashesEntry      = "seen.bin"
	hashClassesEntry = "seen-classes.bin"
	openSetEntry     = "gate.npz"
	targetEntry      = "target.npz"
	// PublishedWeightsEntry holds an embedded backbone.
	PublishedWeightsEntry = "backbone.safetensors"
)

// privateMode is for files that can hold biometric data.
const privateMode = 0o600

// Contents is a model file apart from its metadata and attachments.
type Contents struct {
	Head        head.Head
	OpenSetRule openset.Rule
	// Samples stay encoded, since prediction does not use them.
	Samples Samples
	// TargetSamples is an adapted model's pseudo-labeled sample of its target, or nil.
	TargetSamples  Samples
	TrainingHashes gallery.TrainingHashes
}

// header is the part of the metadata that the other entries depend on.
type header struct {
	Classes    []gallery.Class `json:"classes"`
	Dimension  int             `json:"width"`
	HeadName   string          `json:"head"`
	Adaptation *struct{}       `json:"adaptation"`
}

// WriteModel replaces the file at path, whole or not at all. metadata is written as JSON, and lists classes.
func WriteModel(
	path string, metadata any, classes []gallery.Class, contents Contents, attachments map[string][]byte,
) error {
	encodedHead, err := contents.Head.MarshalBinary()
	if err != nil {
		return err
	}
	encodedRule, err := contents.OpenSetRule.Encode()
	if err != nil {
		return err
	}
	hashes, hashClasses := encodeHashes(contents.TrainingHashes, classes)

	return WriteArchive(path, attachments, func(writer *npz.Writer) {
		writer.WriteJSON(infoEntry, metadata)
		writer.WriteBytes(headEntry, encodedHead)
		writer.WriteBytes(samplesEntry, contents.Samples)
		writer.WriteBytes(hashesEntry, hashes)
		writer.WriteBytes(hashClassesEntry, hashClasses)
		if encodedRule != nil {
			writer.WriteBytes(openSetEntry, encodedRule)
		}
		if contents.TargetSamples != nil {
			writer.WriteBytes(targetEntry, contents.TargetSamples)
		}
	})
}

// WriteArchive writes a model or a feature file that only its owner can read.
func WriteArchive(path string, attachments map[string][]byte, writeEntries func(*npz.Writer)) error {
	return atomicfile.WriteFile(path, privateMode, func(file io.Writer) error {
		writer := npz.NewWriter(file)
		writeEntries(writer)
		WriteAttachments(writer, attachments)
		if err := writer.Close(); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
		return nil
	})
}

// WriteAttachments adds weights and calibration ranges, in order of their entry names.
func WriteAttachments(writer *npz.Writer, attachments map[string][]byte) {
	for _, name := range slices.Sorted(maps.Keys(attachments)) {
		writer.WriteBytes(name, attachments[name])
	}
}

// ReadAttachments returns the entries that [WriteAttachments] wrote.
func ReadAttachments(reader *npz.Reader) (map[string][]byte, error) {
	return readOptionalEntries(
		reader, dataset.NetworkEntry, dataset.TunedEntry, dataset.RangesEntry, PublishedWeightsEntry,
	)
}

func readOptionalEntries(reader *npz.Reader, names ...string) (map[string][]byte, error) {
	entries := map[string][]byte{}
	for _, name := range names {
		if !reader.HasEntry(name) {
			continue
		}
		content, err := reader.ReadBytes(name)
		if err != nil {
			return nil, err
		}
		entries[name] = content
	}
	return entries, nil
}

// ReadModel decodes the JSON of a model into metadata, and returns the rest, migrated to the current format.
func ReadModel(reader *npz.Reader, metadata any) (Contents, error) {
	if err := checkVersion(reader); err != nil {
		return Contents{}, err
	}
	var stored header
	if err := reader.ReadJSON(infoEntry, metadata); err != nil {
		return Contents{}, err
	}
	if err := reader.ReadJSON(infoEntry, &stored); err != nil {
		return Contents{}, err
	}
	contents, err := readContents(reader, stored)
	if err != nil {
		return Contents{}, err
	}
	return migrateFormat1(contents, stored)
}

// checkVersion reads the version alone, since a later format may change everything else.
func checkVersion(reader *npz.Reader) error {
	if !reader.HasEntry(infoEntry) {
		return errors.New("not a Setspan model, or a truncated one")
	}
	var version struct{ Format int }
	if err := reader.ReadJSON(infoEntry, &version); err != nil {
		return err
	}
	if version.Format != FormatVersion {
		err := fmt.Errorf("it has format %d, and this release reads format %d", version.Format, FormatVersion)
		return hint.Add(err, "upgrade Setspan")
	}
	return nil
}

// readContents leaves a part nil if the file lacks it.
func readContents(reader *npz.Reader, stored header) (Contents, error) {
	classifier, err := readHead(reader, stored)
	if err != nil {
		return Contents{}, err
	}
	samples, err := reader.ReadBytes(samplesEntry)
	if err != nil {
		return Contents{}, err
	}
	optional, err := readOptionalEntries(reader, hashesEntry, hashClassesEntry, openSetEntry, targetEntry)
	if err != nil {
		return Contents{}, err
	}
	contents := Contents{
		Head:           classifier,
		Samples:        samples,
		TargetSamples:  optional[targetEntry],
		TrainingHashes: decodeHashes(optional[hashesEntry], optional[hashClassesEntry], stored.Classes),
	}
	if encodedRule := optional[openSetEntry]; encodedRule != nil {
		contents.OpenSetRule, err = openset.DecodeRule(encodedRule, len(stored.Classes), stored.Dimension)
	}
	return contents, err
}

func readHead(reader *npz.Reader, stored header) (head.Head, error) {
	spec, exists := head.LookupSpec(stored.HeadName)
	if !exists {
		return nil, hint.Add(fmt.Errorf("this release has no head %q", stored.HeadName), "upgrade Setspan")
	}
	if spec.IsAdapted != (stored.Adaptation != nil) {
		return nil, fmt.Errorf("the adaptation record in %s does not fit the head %q", infoEntry, stored.HeadName)
	}
	content, err := reader.ReadBytes(headEntry)
	if err != nil {
		return nil, err
	}
	classifier, err := spec.DecodeHead(content)
	if err != nil {
		return nil, err
	}
	if classifier.Classes() != len(stored.Classes) || classifier.Width() != stored.Dimension {
		return nil, fmt.Errorf("%s has %d classes and feature dimension %d, but %s declares %d and %d",
			headEntry, classifier.Classes(), classifier.Width(), infoEntry, len(stored.Classes), stored.Dimension)
	}
	return classifier, nil
}
