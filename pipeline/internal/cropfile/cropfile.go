// Package cropfile saves the backbone's inputs as PNG files, for users to inspect.
package cropfile

import (
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// maxNameLength bounds, in characters, each part of a path that comes from a label or a file name.
const maxNameLength = 50

// Writer writes the crops of one set, and replaces no file.
type Writer struct {
	directory string
	cropCount int
}

// NewWriter creates root/<label>/<set>, and numbers the last part if that directory exists.
func NewWriter(root, label, setName string) (*Writer, error) {
	parent := filepath.Join(root, sanitizeName(label))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	name := sanitizeName(getStem(setName))
	directory := filepath.Join(parent, name)
	for suffix := 2; ; suffix++ {
		err := os.Mkdir(directory, 0o700)
		if err == nil {
			return &Writer{directory: directory}, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		directory = filepath.Join(parent, fmt.Sprintf("%s-%d", name, suffix))
	}
}

// WriteCrop writes <number>-<source>-<frameIndex>.png.
func (w *Writer) WriteCrop(crop image.Image, source string, frameIndex int) error {
	name := fmt.Sprintf("%04d-%s-%d.png", w.cropCount, sanitizeName(getStem(source)), frameIndex)
	w.cropCount++
	file, err := os.OpenFile(filepath.Join(w.directory, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return errors.Join(encoder.Encode(file, crop), file.Close())
}

func getStem(path string) string {
	path, _ = filepath.Abs(path) // For a name such as ".".
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// sanitizeName turns a user's text into one path element that is neither hidden nor "..".
func sanitizeName(text string) string {
	runes := []rune(text)
	runes = runes[:min(len(runes), maxNameLength)]
	for i, r := range runes {
		if r == '/' || unicode.IsControl(r) || i == 0 && r == '.' {
			runes[i] = '_'
		}
	}
	return string(runes)
}
