package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/cmd/internal/cluster"
	"github.com/setspan/setspan/pipeline"
)

// interruptTimeout is how long an operation that ignores its context, such as a blocked read,
// may delay the exit after SIGINT or SIGTERM.
const interruptTimeout = 3 * time.Second

// app holds the state that all commands share.
type app struct {
	console         *console
	pipelineOptions pipeline.Options
	// drainTimeout is how long the command may take to complete its work after a signal. The default is 0.
	drainTimeout time.Duration

	natsOptions   cluster.Options
	natsTokenFile string
	// isWorker is true if the command takes jobs from the NATS queue, and false if it may submit them.
	isWorker bool
}

// commandFunc is the body of a command. args holds the positional arguments.
type commandFunc func(ctx context.Context, p *pipeline.Pipeline, args []string) error

// newRunFunc returns a cobra RunE function that calls run with a pipeline that the flags configure.
// It wraps the errors of run in executionError.
func (a *app) newRunFunc(run commandFunc) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := a.pipelineOptions.Validate(); err != nil {
			return err
		}
		if a.pipelineOptions.Threads > 0 {
			// Go libraries and the garbage collector take their parallelism from GOMAXPROCS.
			runtime.GOMAXPROCS(min(a.pipelineOptions.Threads, runtime.GOMAXPROCS(0)))
		}
		ctx := command.Context()
		context.AfterFunc(ctx, a.exitAfterTimeout)

		var err error
		if a.hasRemoteWorkers() {
			err = a.runWithRemoteWorkers(ctx, run, args)
		} else {
			err = a.runWithPipeline(ctx, run, args)
		}
		if err != nil {
			return executionError{err}
		}
		return nil
	}
}

// runWithPipeline calls run with a new pipeline that reports to the console, and closes both afterwards.
func (a *app) runWithPipeline(ctx context.Context, run commandFunc, args []string) error {
	options := a.pipelineOptions
	options.Observer = pipeline.Observer{
		Progress: a.console.showProgress,
		Warning:  a.console.printWarning,
		Notice:   a.console.printMessage,
		Detail:   a.console.printVerbose,
	}
	options.Weights.Progress = a.console.showDownloadProgress
	p := pipeline.New(options)

	runErr := run(ctx, p, args)
	writeErr := a.console.Close()
	closeErr := p.Close()
	// Only the first error is returned, because it determines the exit status.
	return cmp.Or(runErr, writeErr, closeErr)
}

// exitAfterTimeout terminates a process that has not exited by itself after a signal.
func (a *app) exitAfterTimeout() {
	time.Sleep(a.drainTimeout + interruptTimeout)
	os.Exit(exitInterrupted)
}

// requireArguments returns a validator that requires one positional argument per name.
// If the last name ends in "...", it accepts any number of further arguments.
func requireArguments(names ...string) cobra.PositionalArgs {
	isVariadic := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
	return func(command *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return fmt.Errorf("%s needs %s", command.Name(), strings.Join(names, " and "))
		}
		if len(args) > len(names) && !isVariadic {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// newOptionError returns a usage error for the value of a flag.
func newOptionError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", pipeline.ErrOption, fmt.Sprintf(format, args...))
}
