package pipeline_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
)

func openArchive(t testing.TB, content []byte) *zip.Reader {
	t.Helper()
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	testenv.RequireNoError(t, err)
	return archive
}

func readArchiveEntry(t testing.TB, archiveContent []byte, name string) []byte {
	t.Helper()
	content, err := fs.ReadFile(openArchive(t, archiveContent), name)
	testenv.RequireNoError(t, err)
	return content
}

// unpackArchive returns the entries of a ZIP archive by name. Those of a nested .npz entry are named outer/inner.
func unpackArchive(t testing.TB, archiveContent []byte) map[string][]byte {
	t.Helper()
	entries := map[string][]byte{}
	for _, entry := range openArchive(t, archiveContent).File {
		content := readArchiveEntry(t, archiveContent, entry.Name)
		if !strings.HasSuffix(entry.Name, ".npz") {
			entries[entry.Name] = content
			continue
		}
		for innerName, innerContent := range unpackArchive(t, content) {
			entries[entry.Name+"/"+innerName] = innerContent
		}
	}
	return entries
}

// packArchive is the inverse of [unpackArchive].
func packArchive(t testing.TB, entries map[string][]byte) []byte {
	t.Helper()
	outerEntries := map[string][]byte{}
	nestedArchives := map[string]map[string][]byte{}
	for name, content := range entries {
		outerName, innerName, isNested := strings.Cut(name, "/")
		if !isNested {
			outerEntries[name] = content
			continue
		}
		if nestedArchives[outerName] == nil {
			nestedArchives[outerName] = map[string][]byte{}
		}
		nestedArchives[outerName][innerName] = content
	}
	for name, innerEntries := range nestedArchives {
		outerEntries[name] = packArchive(t, innerEntries)
	}
	return testenv.BuildZip(t, outerEntries)
}
