package pipeline

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/setspan/setspan/internal/atomicfile"
	"github.com/setspan/setspan/internal/dataset/npz"
	"github.com/setspan/setspan/internal/userfile"
	"github.com/setspan/setspan/pipeline/internal/modelfile"
)

// Save writes the model to one file that only its owner can read. An existing file is replaced whole or not at all.
// A model with an entry too large for [Load] is refused.
func (m *Model) Save(path string) error {
	var attachments map[string][]byte
	if m.info.Extraction != nil {
		attachments = m.info.Extraction.ListAttachments()
	}
	return modelfile.WriteModel(path, m.info, m.info.Classes, m.contents, attachments)
}

// Load reads and validates a model. It loads no network.
func Load(path string) (*Model, error) {
	model := &Model{}
	if err := npz.ReadFile(path, model.readArchive); err != nil {
		return nil, fmt.Errorf("cannot load the model %w", err)
	}
	return model, nil
}

func (m *Model) readArchive(reader *npz.Reader) error {
	contents, err := modelfile.ReadModel(reader, &m.info)
	if err != nil {
		return err
	}
	m.contents = contents
	if m.info.Extraction == nil {
		return nil
	}
	attachments, err := modelfile.ReadAttachments(reader)
	if err != nil {
		return err
	}
	settings, err := m.info.Extraction.RestoreAttachments(attachments)
	m.info.Extraction = &settings
	return err
}

// Update replaces the model at path, whole or not at all, by what change makes of it. Updates of one file wait for
// each other, in any number of processes, so none is lost.
func Update(ctx context.Context, path string, change func(*Model) (*Model, error)) (*Model, error) {
	// Replacing a link would leave the old model behind it.
	resolvedPath, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, fmt.Errorf("cannot load the model %w", userfile.WrapWithPath(path, err))
	}
	if err := atomicfile.CheckWritable(resolvedPath); err != nil {
		return nil, err
	}
	unlock, err := atomicfile.LockFile(ctx, resolvedPath)
	if err != nil {
		return nil, err
	}
	defer unlock()

	previous, err := Load(resolvedPath)
	if err != nil {
		return nil, err
	}
	model, err := change(previous)
	if err != nil || model == previous {
		return model, err
	}
	return model, model.Save(resolvedPath)
}
