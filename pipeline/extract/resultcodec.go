package extract

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/hint"
)

const (
	resultEntry   = "result.json"
	featuresArray = "features"
)

// resultHeader is the part of an [Extracted] that is not arrays.
type resultHeader struct {
	Frames  []portableFrame `json:"frames"`
	Window  *WindowResult   `json:"window,omitempty"`
	NoFace  bool            `json:"no_face,omitempty"`
	Err     string          `json:"error,omitempty"`
	Hint    string          `json:"hint,omitempty"`
	Skipped []string        `json:"skipped,omitempty"`
}

// portableFrame refers to its source by index in the set, since files may be renamed.
type portableFrame struct {
	Frame
	FileIndex int `json:"file"`
}

func makeFramesPortable(set Set, frames []Frame) []portableFrame {
	fileIndexes := make(map[string]int, len(set.Files))
	for i, file := range set.Files {
		fileIndexes[file] = i
	}
	portable := make([]portableFrame, len(frames))
	for i, frame := range frames {
		portable[i] = portableFrame{Frame: frame, FileIndex: fileIndexes[frame.Source]}
	}
	return portable
}

// Encode returns the result of set as an .npz archive. Errors keep only their messages.
func (e Extracted) Encode(set Set) ([]byte, error) {
	header := resultHeader{
		Frames: makeFramesPortable(set, e.Frames),
		Window: e.Window,
		NoFace: errors.Is(e.Err, ErrNoFace),
	}
	if e.Err != nil && !header.NoFace {
		header.Err = e.Err.Error()
		header.Hint = hint.Get(e.Err)
	}
	for _, err := range e.Skipped {
		header.Skipped = append(header.Skipped, err.Error())
	}

	var content bytes.Buffer
	writer := npz.NewWriter(&content)
	writer.WriteJSON(resultEntry, header)
	if len(e.Features) > 0 {
		npz.WriteMatrix(writer, featuresArray, slices.Concat(e.Features, e.Others))
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// DecodeExtracted reads what [Extracted.Encode] wrote for the same set, whose files may have other names.
func DecodeExtracted(content []byte, set Set) (Extracted, error) {
	header, rows, err := readResultArchive(content)
	if err != nil {
		return Extracted{}, err
	}
	if err := header.validate(set, len(rows)); err != nil {
		return Extracted{}, fmt.Errorf("the result is not that of this set: %w", err)
	}

	frameCount := len(header.Frames)
	result := Extracted{Features: rows[:frameCount:frameCount], Window: header.Window}
	if len(rows) > frameCount {
		result.Others = rows[frameCount:]
	}
	for _, frame := range header.Frames {
		frame.Source = set.Files[frame.FileIndex]
		result.Frames = append(result.Frames, frame.Frame)
	}
	for _, message := range header.Skipped {
		result.Skipped = append(result.Skipped, errors.New(message))
	}
	if header.NoFace {
		result.Err = newNoFaceError(set.Name)
	} else if header.Err != "" {
		result.Err = hint.Add(errors.New(header.Err), "%s", header.Hint)
	}
	return result, nil
}

func readResultArchive(content []byte) (header resultHeader, rows [][]float32, err error) {
	reader, err := npz.NewReader(content)
	if err != nil {
		return header, nil, err
	}
	if err := reader.ReadJSON(resultEntry, &header); err != nil {
		return header, nil, err
	}
	if len(header.Frames) == 0 {
		return header, nil, nil
	}
	rows, err = npz.ReadMatrix[float32](reader, featuresArray)
	return header, rows, err
}

func (h resultHeader) validate(set Set, rowCount int) error {
	if rowCount < len(h.Frames) {
		return fmt.Errorf("it has %d rows for %d frames", rowCount, len(h.Frames))
	}
	if h.Err == "" && (h.Window != nil) != (set.Window != nil) {
		return errors.New("only one of them is a window")
	}
	for _, frame := range h.Frames {
		if frame.FileIndex < 0 || frame.FileIndex >= len(set.Files) {
			return fmt.Errorf("a frame has file index %d of %d", frame.FileIndex, len(set.Files))
		}
		if h.Window != nil && (frame.Track < 0 || frame.Track >= len(h.Window.Tracklets)) {
			return fmt.Errorf("a frame has tracklet index %d of %d", frame.Track, len(h.Window.Tracklets))
		}
	}
	return nil
}
