// Package doclinks tests that every relative link and anchor in the repository's Markdown files resolves.
package doclinks

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
)

// buildOutputDirectories are created by make, and hold the Markdown files of other projects.
var buildOutputDirectories = []string{"bin", "build", "lib"}

func TestRepositoryLinksResolve(t *testing.T) {
	for _, message := range findBrokenLinks(t, os.DirFS("../..")) {
		t.Error(message)
	}
}

func TestFindBrokenLinks(t *testing.T) {
	const readme = "# Title\n\n" +
		"[file](docs/page.md) [directory](docs/) [own anchor](#title) [external](https://example.com/missing.md)\n" +
		"[punctuation](docs/page.md#the-papers---flag-v1) [duplicate](docs/page.md#usage-1)\n" +
		"`[code span](missing.md)`\n\n" +
		"| Column |\n| --- |\n| [missing file](docs/missing.md) |\n\n" +
		"[wrapped\ntext](docs/page.md#comment) ![image](missing.svg) [outside](../README.md)\n"
	const page = "# The paper's `--flag` (v1)\n\n## Usage\n\n## Usage\n\n[parent](../README.md#title)\n\n" +
		"```sh\n# comment\n```\n"
	files := fstest.MapFS{
		"README.md":       {Data: []byte(readme)},
		"docs/page.md":    {Data: []byte(page)},
		"build/README.md": {Data: []byte("[ignored](missing.md)")},
	}
	expected := []string{
		`README.md: link "docs/missing.md": docs/missing.md is not in the repository`,
		`README.md: link "docs/page.md#comment": docs/page.md has no heading with the anchor "comment"`,
		`README.md: link "missing.svg": missing.svg is not in the repository`,
		`README.md: link "../README.md": ../README.md is not in the repository`,
	}
	if actual := findBrokenLinks(t, files); !slices.Equal(actual, expected) {
		t.Errorf("broken links:\n%s\nexpected:\n%s", strings.Join(actual, "\n"), strings.Join(expected, "\n"))
	}
}

// document holds the link destinations and the heading anchors of one Markdown file.
type document struct {
	destinations []string
	anchors      []string
}

// findBrokenLinks returns one message for each link that does not resolve, in order of file path.
func findBrokenLinks(t *testing.T, files fs.FS) []string {
	t.Helper()
	filePaths, err := listMarkdownFiles(files)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Contains(filePaths, "README.md") {
		t.Fatalf("the Markdown files are %q, expected README.md among them", filePaths)
	}
	documents := map[string]document{}
	for _, filePath := range filePaths {
		source, err := fs.ReadFile(files, filePath)
		if err != nil {
			t.Fatal(err)
		}
		documents[filePath] = parseDocument(source)
	}

	var messages []string
	for _, filePath := range filePaths {
		for _, destination := range documents[filePath].destinations {
			if err := checkLink(files, documents, filePath, destination); err != nil {
				messages = append(messages, fmt.Sprintf("%s: link %q: %v", filePath, destination, err))
			}
		}
	}
	return messages
}

func listMarkdownFiles(files fs.FS) ([]string, error) {
	var filePaths []string
	err := fs.WalkDir(files, ".", func(filePath string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := filePath != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (isHidden || slices.Contains(buildOutputDirectories, filePath)) {
			return fs.SkipDir
		}
		if path.Ext(filePath) == ".md" {
			filePaths = append(filePaths, filePath)
		}
		return nil
	})
	return filePaths, err
}

// checkLink resolves destination relative to sourcePath. It accepts any absolute URL.
func checkLink(files fs.FS, documents map[string]document, sourcePath, destination string) error {
	link, err := url.Parse(destination)
	if err != nil {
		return err
	}
	if link.IsAbs() {
		return nil
	}
	targetPath := sourcePath
	if link.Path != "" {
		targetPath = path.Join(path.Dir(sourcePath), link.Path)
	}
	if _, err := fs.Stat(files, targetPath); err != nil {
		return fmt.Errorf("%s is not in the repository", targetPath)
	}
	if link.Fragment != "" && !slices.Contains(documents[targetPath].anchors, link.Fragment) {
		return fmt.Errorf("%s has no heading with the anchor %q", targetPath, link.Fragment)
	}
	return nil
}

func parseDocument(source []byte) document {
	root := parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)
	var parsed document
	for _, node := range listDescendants(root) {
		switch node := node.(type) {
		case *ast.Link:
			parsed.destinations = append(parsed.destinations, node.Destination.Value(source))
		case *ast.Image:
			parsed.destinations = append(parsed.destinations, node.Destination.Value(source))
		case *ast.Heading:
			parsed.anchors = append(parsed.anchors, buildAnchor(getPlainText(node, source), parsed.anchors))
		}
	}
	return parsed
}

// listDescendants returns the nodes below parent, in document order.
func listDescendants(parent ast.Node) []ast.Node {
	var nodes []ast.Node
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		nodes = append(nodes, child)
		nodes = append(nodes, listDescendants(child)...)
	}
	return nodes
}

func getPlainText(parent ast.Node, source []byte) string {
	var text strings.Builder
	for _, node := range listDescendants(parent) {
		switch node := node.(type) {
		case *ast.Text:
			text.WriteString(node.Value.Value(source))
		case *ast.CodeSpan:
			text.WriteString(node.Value.Value(source))
		}
	}
	return text.String()
}

// buildAnchor follows GitHub: it lowercases heading, replaces spaces by hyphens, drops other punctuation, and appends
// -1, -2 and so on to an anchor that is in existingAnchors.
func buildAnchor(heading string, existingAnchors []string) string {
	var slug strings.Builder
	for _, character := range strings.ToLower(heading) {
		switch {
		case character == ' ':
			slug.WriteRune('-')
		case character == '-' || character == '_' || unicode.IsLetter(character) || unicode.IsDigit(character):
			slug.WriteRune(character)
		}
	}
	anchor := slug.String()
	for suffix := 1; slices.Contains(existingAnchors, anchor); suffix++ {
		anchor = fmt.Sprintf("%s-%d", slug.String(), suffix)
	}
	return anchor
}
