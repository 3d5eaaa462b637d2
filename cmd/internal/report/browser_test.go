package report_test

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
)

// Viewport widths in CSS pixels.
const (
	desktopWidth = 1200
	phoneWidth   = 375
)

// harnessFormat is a page that loads the report in a frame of the given width, and prints a renderedPage as JSON.
// The report's content security policy forbids scripts in the report itself.
const harnessFormat = `<!DOCTYPE html>
<link rel="icon" href="data:,">
<pre id="output"></pre>
<iframe src="report" width="%d" height="800" onload="
	const page = this.contentDocument;
	const images = [...page.images];
	output.textContent = JSON.stringify({
		Text: page.body.textContent,
		ImageAltTexts: images.map(image => image.alt),
		BrokenImageCount: images.filter(image => !image.naturalWidth).length,
		OverflowWidth: page.documentElement.scrollWidth - page.documentElement.clientWidth,
		Height: page.documentElement.scrollHeight,
		MatrixCellCount: page.querySelectorAll('.matrix td').length,
	});
"></iframe>`

var harnessOutputPattern = regexp.MustCompile(`(?s)<pre id="output">(.+?)</pre>`)

// renderedPage is what the harness measures in the browser.
type renderedPage struct {
	Text             string
	ImageAltTexts    []string
	BrokenImageCount int
	OverflowWidth    int
	Height           int
	MatrixCellCount  int
}

// renderInChromium loads the report at path. It asserts that the report logs nothing to the console, requests no
// other resource, has no broken image and fits viewportWidth.
func renderInChromium(t *testing.T, path string, viewportWidth int) renderedPage {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		switch request.URL.Path {
		case "/":
			fmt.Fprintf(writer, harnessFormat, viewportWidth)
		case "/report":
			http.ServeFile(writer, request, path)
		default:
			t.Errorf("the report requested %s, expected no requests", request.URL.Path)
			http.NotFound(writer, request)
		}
	}))
	defer server.Close()

	output := runChromium(t, server.URL)
	if strings.Contains(output, ":CONSOLE") {
		t.Fatalf("the page logged to the console, expected no messages:\n%s", output)
	}
	match := harnessOutputPattern.FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("chromium's output has no match for %s:\n%s", harnessOutputPattern, output)
	}
	var page renderedPage
	testenv.RequireNoError(t, json.Unmarshal([]byte(html.UnescapeString(match[1])), &page))
	if page.BrokenImageCount > 0 {
		t.Errorf("broken image count is %d, expected 0", page.BrokenImageCount)
	}
	if page.OverflowWidth > 0 {
		t.Errorf("horizontal overflow at width %d is %d pixels, expected 0", viewportWidth, page.OverflowWidth)
	}
	return page
}

// runChromium returns the DOM of the page at url, and the browser's log.
func runChromium(t *testing.T, url string) string {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip("chromium is not installed")
	}
	args := []string{
		"--headless",
		"--disable-gpu",
		"--no-first-run",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--enable-logging=stderr",
		"--user-data-dir=" + t.TempDir(),
		"--dump-dom",
		url,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	output, err := exec.CommandContext(t.Context(), "chromium", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("chromium failed: %v\n%s", err, output)
	}
	return string(output)
}

// assertImages asserts that each of expectedSubstrings is in the alt text of an image.
func (p renderedPage) assertImages(t *testing.T, expectedSubstrings ...string) {
	t.Helper()
	for _, expected := range expectedSubstrings {
		containsExpected := func(altText string) bool { return strings.Contains(altText, expected) }
		if !slices.ContainsFunc(p.ImageAltTexts, containsExpected) {
			t.Errorf("image alt texts are %q, expected one to contain %q", p.ImageAltTexts, expected)
		}
	}
}

func (p renderedPage) assertMarkupIsEscaped(t *testing.T) {
	t.Helper()
	if !strings.Contains(p.Text, markupLabel) {
		t.Errorf("page text is %q, expected it to contain %q", p.Text, markupLabel)
	}
}
