// Package layering has no code, only the tests of the module's package structure.
package layering

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	modulePath = "github.com/setspan/setspan"
	// moduleRoot is relative to this package's directory, in which `go test` runs the test.
	moduleRoot = "../.."

	onnxRuntimeBinding = "github.com/yalue/onnxruntime_go"
	onnxRuntimeWrapper = "internal/onnxrt"
	testSupportPackage = "internal/testenv"

	maxPipelineFileCount = 25
)

// layers lists the packages from the top layer to the bottom one. A package may import only packages of its own layer
// or of a lower one. As in the go command, "x/..." matches x and every package below it.
var layers = [][]string{
	{"cmd/setspan"},
	{"cmd/internal/..."},
	{"pipeline"},
	{"pipeline/index"},
	{"pipeline/extract"},
	{"pipeline/internal/evaluation"},
	{"pipeline/internal/modelfile", "pipeline/internal/cropfile"},
	{"pipeline/internal/head", "pipeline/internal/gallery", "pipeline/internal/openset"},
	{"pipeline/internal/inference", "pipeline/internal/finetune"},
	{"detect/..."},
	{"features"},
	{"models/..."},
	{"logmodel", "adapt", "subspace/..."},
	{"internal/..."},
}

// buildOutputDirectories are the Makefile's, in the module root.
var buildOutputDirectories = []string{"bin", "build", "lib"}

func matchesPattern(packagePath, pattern string) bool {
	prefix, isRecursive := strings.CutSuffix(pattern, "/...")
	return packagePath == prefix || isRecursive && strings.HasPrefix(packagePath, prefix+"/")
}

// findLayer returns the index in layers of a package, given relative to the module root, or -1 if it is in none.
func findLayer(packagePath string) int {
	return slices.IndexFunc(layers, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return matchesPattern(packagePath, pattern) })
	})
}

// validateImport returns an error if non-test code in importer, relative to the module root, may not import importPath.
func validateImport(importer, importPath string) error {
	if matchesPattern(importPath, onnxRuntimeBinding+"/...") && importer != onnxRuntimeWrapper {
		return fmt.Errorf("only %s may import %s", onnxRuntimeWrapper, importPath)
	}
	imported, isInModule := strings.CutPrefix(importPath, modulePath+"/")
	switch {
	case !isInModule || importer == testSupportPackage:
		return nil
	case imported == testSupportPackage: // It is exempt from the layers, so it would be a way around them.
		return fmt.Errorf("only tests may import %s", imported)
	case findLayer(imported) < findLayer(importer):
		return fmt.Errorf("%s imports %s, which is not in the same or a lower layer", importer, imported)
	}
	return nil
}

// listSourceFiles returns the module's non-test Go files, under any build constraints, relative to its root.
// It reads the directories in this process, and not through `go list`, so that they are inputs of the test cache.
func listSourceFiles(t *testing.T) []string {
	t.Helper()
	var filePaths []string
	err := fs.WalkDir(os.DirFS(moduleRoot), ".", func(entryPath string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isIgnoredDirectory(entryPath):
			return fs.SkipDir
		case strings.HasSuffix(entryPath, ".go") && !strings.HasSuffix(entryPath, "_test.go"):
			filePaths = append(filePaths, entryPath)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(filePaths, "cmd/setspan/main.go") {
		t.Fatalf("%s has no cmd/setspan/main.go, expected it to be the module root", moduleRoot)
	}
	return filePaths
}

func isIgnoredDirectory(directory string) bool {
	name := path.Base(directory)
	isHidden := strings.HasPrefix(name, ".") && directory != "."
	return isHidden || name == "testdata" || slices.Contains(buildOutputDirectories, directory)
}

func readImportPaths(t *testing.T, filePath string) []string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path.Join(moduleRoot, filePath), nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	var importPaths []string
	for _, spec := range file.Imports {
		importPath, err := strconv.Unquote(spec.Path.Value)
		if err != nil {
			t.Fatalf("%s: %v", filePath, err)
		}
		importPaths = append(importPaths, importPath)
	}
	return importPaths
}

func TestImportsFollowLayers(t *testing.T) {
	for _, filePath := range listSourceFiles(t) {
		packagePath := path.Dir(filePath)
		if findLayer(packagePath) < 0 {
			t.Errorf("%s: the package %s is in no layer; add it to the variable layers", filePath, packagePath)
			continue
		}
		for _, importPath := range readImportPaths(t, filePath) {
			if err := validateImport(packagePath, importPath); err != nil {
				t.Errorf("%s: %v", filePath, err)
			}
		}
	}
}

func TestPipelineFileCountIsBounded(t *testing.T) {
	fileCount := 0
	for _, filePath := range listSourceFiles(t) {
		if path.Dir(filePath) == "pipeline" {
			fileCount++
		}
	}
	if fileCount > maxPipelineFileCount {
		t.Errorf("pipeline has %d non-test source files, expected at most %d", fileCount, maxPipelineFileCount)
	}
}

func TestValidateImport(t *testing.T) {
	for _, testCase := range []struct {
		importer   string
		importPath string
		isAllowed  bool
	}{
		{"pipeline", modulePath + "/features", true},
		{"adapt", modulePath + "/subspace", true},
		{"features", modulePath + "/detect/track", false},
		{"pipeline/extract", modulePath + "/pipeline", false},
		{"pipeline", modulePath + "/pipeline/internal/unlisted", false},
		{"internal/media", modulePath + "/internal/opencv", true},
		{"internal/media", modulePath + "/subspace", false},
		{"internal/testenv", modulePath + "/models", true},
		{"logmodel", modulePath + "/internal/testenv", false},
		{"internal/onnxrt", onnxRuntimeBinding, true},
		{"features", onnxRuntimeBinding, false},
		{"internal/nn", "gonum.org/v1/gonum/mat", true},
	} {
		err := validateImport(testCase.importer, testCase.importPath)
		if (err == nil) != testCase.isAllowed {
			t.Errorf("%s imports %s: error = %v, expected allowed = %v",
				testCase.importer, testCase.importPath, err, testCase.isAllowed)
		}
	}
}
