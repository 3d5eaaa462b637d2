package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/setspan/setspan/features"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/pipeline"
)

// extractFeatures runs the extractor on the job's set. The returned error is retryable: another attempt or
// another worker may succeed. A permanent error is returned in the result's Err.
func (w *Worker) extractFeatures(ctx context.Context, request job) (pipeline.Extracted, error) {
	localSet, clientPathReplacer, err := resolveSetPaths(request, w.Root)
	if err != nil {
		return pipeline.Extracted{Err: err}, nil
	}
	settings, err := w.settingsCache.getSettings(ctx, request.SettingsName)
	if err != nil {
		return pipeline.Extracted{}, err
	}
	if request.AutoPrecision {
		settings.Precision = settings.ResolveAutoPrecision(w.Device)
	} else if settings.Precision == features.INT8 && w.Device.IsCUDA() {
		return pipeline.Extracted{}, fmt.Errorf("int8 runs only on the CPU, and this worker's device is %s", w.Device)
	}

	var result pipeline.Extracted
	for result, err = range w.Extractor.Extract(ctx, settings, []pipeline.Set{localSet}) {
		break // One set yields one result.
	}

	// The client expects its paths in the result, not the absolute paths that were read.
	clientPaths := make(map[string]string, len(localSet.Files))
	for i, localPath := range localSet.Files {
		clientPaths[localPath] = request.Set.Files[i]
	}
	for i, frame := range result.Frames {
		result.Frames[i].Source = clientPaths[frame.Source]
	}
	result.Err = hint.ReplaceText(result.Err, clientPathReplacer)
	for i, skipErr := range result.Skipped {
		result.Skipped[i] = hint.ReplaceText(skipErr, clientPathReplacer)
	}
	return result, err
}

// resolveSetPaths returns a copy of the job's set with absolute paths, and a replacer that restores the client's
// paths in messages. It fails if any path is outside root, which must be absolute and free of symbolic links.
func resolveSetPaths(request job, root string) (pipeline.Set, *strings.Replacer, error) {
	set := request.Set
	set.Files = slices.Clone(set.Files)
	set.Frames = slices.Clone(set.Frames)
	var paths []*string
	for i := range set.Files {
		paths = append(paths, &set.Files[i])
	}
	for i := range set.Frames {
		paths = append(paths, &set.Frames[i].Source)
	}

	var replacements []string
	for _, path := range paths {
		clientPath := *path
		localPath := filepath.Clean(clientPath)
		if !filepath.IsAbs(localPath) {
			localPath = filepath.Join(request.WorkingDirectory, clientPath)
		}
		if !isUnderRoot(localPath, root) {
			err := fmt.Errorf("%s: the path is outside the worker's root directory, %s", clientPath, root)
			const rootHint = "start the workers with a --root that contains it, at the same path as on this machine"
			return pipeline.Set{}, nil, hint.Add(err, rootHint)
		}
		*path = localPath
		replacements = append(replacements, localPath, clientPath)
	}
	return set, strings.NewReplacer(replacements...), nil
}

func isUnderRoot(path, root string) bool {
	relativePath, err := filepath.Rel(root, resolveSymlinks(path))
	return err == nil && filepath.IsLocal(relativePath)
}

// resolveSymlinks evaluates the symbolic links in the longest prefix of path that exists.
func resolveSymlinks(path string) string {
	resolvedPath, err := filepath.EvalSymlinks(path)
	parent := filepath.Dir(path)
	if err != nil && parent != path {
		return filepath.Join(resolveSymlinks(parent), filepath.Base(path))
	}
	return resolvedPath
}
