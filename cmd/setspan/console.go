package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/setspan/setspan/pipeline"
)

// console serializes results, messages and the progress bar, so that they do not overwrite each other.
// Write goes to standard output, and all other output to standard error. It is safe for concurrent use.
type console struct {
	stdout io.Writer
	stderr io.Writer
	// isTerminal reports whether stderr is a terminal. Otherwise no progress bar is drawn.
	isTerminal bool
	isVerbose  bool

	// mutex guards both writers and the fields below.
	mutex        sync.Mutex
	bar          *progressbar.ProgressBar
	barStage     string
	isBarVisible bool
	// writeErr is the first error from stdout.
	writeErr error
}

func newConsole(stdout io.Writer, stderr *os.File) *console {
	return &console{stdout: stdout, stderr: stderr, isTerminal: term.IsTerminal(int(stderr.Fd()))}
}

// Write clears the progress bar and writes data to standard output.
func (c *console) Write(data []byte) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.clearBar()
	byteCount, err := c.stdout.Write(data)
	if c.writeErr == nil {
		c.writeErr = err
	}
	return byteCount, err
}

// Close clears the progress bar and returns the first error of Write. Messages can still be printed afterwards.
func (c *console) Close() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.clearBar()
	return c.writeErr
}

func (c *console) printError(err error) {
	c.printWithHint("error", err)
}

func (c *console) printWarning(err error) {
	c.printWithHint("warning", err)
}

func (c *console) printWithHint(severity string, err error) {
	c.printMessage(severity + ": " + err.Error())
	if hint := pipeline.Hint(err); hint != "" {
		c.printMessage("hint: " + hint)
	}
}

// printVerbose prints message only with --verbose.
func (c *console) printVerbose(message string) {
	if c.isVerbose {
		c.printMessage(message)
	}
}

// printMessage prints message as one line, with the Go options in it translated to flags.
func (c *console) printMessage(message string) {
	line := escapeControlCharacters(translateMessage(strings.TrimSpace(message)))
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.clearBar()
	fmt.Fprintf(c.stderr, "setspan: %s\n", line)
}

func (c *console) showProgress(stage string, done, total int) {
	c.updateBar(stage, int64(done), int64(total), progressbar.OptionShowCount())
}

func (c *console) showDownloadProgress(doneBytes, totalBytes int64) {
	if !c.isTerminal && doneBytes == totalBytes {
		c.printMessage(fmt.Sprintf("downloaded %d MB of weights", totalBytes/1e6))
	}
	c.updateBar("downloading weights", doneBytes, totalBytes, progressbar.OptionShowBytes(true))
}

// updateBar draws the progress bar, and starts a new one if stage has changed.
func (c *console) updateBar(stage string, done, total int64, unitOption progressbar.Option) {
	if !c.isTerminal {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.bar == nil || stage != c.barStage {
		c.clearBar()
		c.barStage = stage
		c.bar = progressbar.NewOptions64(total,
			unitOption,
			progressbar.OptionSetDescription(stage),
			progressbar.OptionSetWriter(c.stderr),
			progressbar.OptionSetWidth(24),
			progressbar.OptionThrottle(20*time.Millisecond),
			progressbar.OptionClearOnFinish(),
			progressbar.OptionSetRenderBlankState(true),
		)
	}
	_ = c.bar.Set64(done)
	c.isBarVisible = true
}

// clearBar erases the progress bar. The caller must hold c.mutex.
func (c *console) clearBar() {
	// Clearing a bar that is not visible would erase a partly written line of output.
	if c.isBarVisible {
		_ = c.bar.Clear()
		c.isBarVisible = false
	}
}
