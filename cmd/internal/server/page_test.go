package server_test

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/setspan/setspan/cmd/internal/server"
	"github.com/setspan/setspan/internal/testenv"
)

// dropInvalidFileScript drops an undecodable file, whose name contains HTML, on the page.
const dropInvalidFileScript = `(() => {
	const dataTransfer = new DataTransfer();
	dataTransfer.items.add(new File(["noise"], "<b>bad.mp4"));
	document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
})()`

// browser is a headless Chromium that can reach only 127.0.0.1.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func startBrowser(t *testing.T) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not installed")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	// Launch the process before startServer sets TMPDIR. Otherwise it would write its profile
	// into the test's temporary directory while that is being removed.
	testenv.RequireNoError(t, chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	return browser{t: t, ctx: ctx}
}

// evaluateScript returns the value of a JavaScript expression as a string.
func (b browser) evaluateScript(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	testenv.RequireNoError(b.t, err)
	return value
}

func (b browser) waitForText(elementID, expectedText string) {
	b.t.Helper()
	expression := fmt.Sprintf("document.getElementById(%q).innerText", elementID)
	testenv.WaitUntil(b.t, fmt.Sprintf("#%s contains %q", elementID, expectedText), func() bool {
		return strings.Contains(b.evaluateScript(expression), expectedText)
	})
}

func (b browser) typeKeys(keys string) {
	b.t.Helper()
	testenv.RequireNoError(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// openFileChooser presses Enter, and waits for the focused element to open the file chooser.
func (b browser) openFileChooser() {
	b.t.Helper()
	parameters := page.SetInterceptFileChooserDialogParams{Enabled: true}
	_, err := chromedp.Call(b.ctx, page.SetInterceptFileChooserDialog, parameters)
	testenv.RequireNoError(b.t, err)
	_, err = chromedp.Run(b.ctx, chromedp.WaitEvent(page.FileChooserOpened, nil, chromedp.KeyEvent(kb.Enter)))
	testenv.RequireNoError(b.t, err)
}

func (b browser) selectFile(path string) {
	b.t.Helper()
	testenv.RequireNoError(b.t, chromedp.Do(b.ctx, chromedp.SetUploadFiles("#files", []string{path})))
}

func TestPageWorksByKeyboardInNarrowViewport(t *testing.T) {
	b := startBrowser(t)
	s := startServer(t, nil, server.Options{Token: "secret"})
	testenv.RequireNoError(t, chromedp.Do(b.ctx,
		chromedp.EmulateViewport(320, 640),
		chromedp.Navigate("http://"+s.address),
		chromedp.WaitVisible("#token")))

	b.typeKeys(kb.Tab + "wrong" + kb.Enter)
	b.waitForText("error", "token is missing or invalid")
	b.typeKeys(strings.Repeat(kb.Backspace, len("wrong")) + "secret" + kb.Enter)
	b.waitForText("model", "3 classes")

	b.openFileChooser()
	b.selectFile(getVideoPath(htmlPerson))
	b.waitForText("result", htmlLabel)
	b.waitForText("scores", htmlLabel)
	b.waitForText("scores", labels[blackPerson])
	testenv.WaitUntil(t, "32 crops are loaded", func() bool {
		return b.evaluateScript("[...document.images].filter(image => image.naturalWidth > 0).length") == "32"
	})
	assertEqual(t, "page title", b.evaluateScript("document.title"), "Setspan")
	assertEqual(t, "image count", b.evaluateScript("document.images.length"), "32")
	assertEqual(t, "horizontal overflow",
		b.evaluateScript("document.documentElement.scrollWidth > innerWidth"), "false")

	blackImage := append([]byte("P5 64 64 255\n"), make([]byte, 64*64)...)
	b.selectFile(testenv.WriteFile(t, filepath.Join(t.TempDir(), "black.pgm"), blackImage))
	b.waitForText("result", "No face")

	b.evaluateScript(dropInvalidFileScript)
	b.waitForText("error", "<b>bad.mp4: ")
}
