// Command setspan identifies the person or object in a video or a set of images.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/pipeline"
)

// The exit statuses.
const (
	exitSuccess     = 0
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// errAlreadyReported ends a command with exitFailure and no further message: it has printed its errors itself.
var errAlreadyReported = errors.New("some inputs failed")

// executionError wraps an error that occurred while a command ran, after its command line was accepted.
// Any other error is a usage error.
type executionError struct {
	error
}

func (e executionError) Unwrap() error { return e.error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Restore the default handlers after the first signal, so that a second one terminates the process.
	context.AfterFunc(ctx, stop)
	os.Exit(runCommand(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// runCommand executes the command line args, prints any error, and returns the exit status.
func runCommand(ctx context.Context, args []string, stdout io.Writer, stderr *os.File) int {
	console := newConsole(stdout, stderr)
	root := newRootCommand(console)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return exitSuccess
	case ctx.Err() != nil:
		console.printError(errors.New("interrupted"))
		return exitInterrupted
	case errors.Is(err, errAlreadyReported):
		return exitFailure
	case isUsageError(err):
		// console.printError would escape the newlines in cobra's list of suggested commands.
		fmt.Fprintf(stderr, "setspan: error: %s\n", translateMessage(err.Error()))
		fmt.Fprintf(stderr, "setspan: hint: see `%s --help`\n", command.CommandPath())
		return exitUsage
	default:
		console.printError(err)
		return exitFailure
	}
}

func isUsageError(err error) bool {
	_, isExecutionError := errors.AsType[executionError](err)
	return !isExecutionError || errors.Is(err, pipeline.ErrOption)
}

// newRootCommand returns the command tree. Its commands print through console.
func newRootCommand(console *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "setspan",
		Short: "Identify the person or object in a video or a set of images",
		Long: `Setspan identifies the person or object in a video or a set of images. It learns from one example
per class, and adapts to a new camera without labels.`,
		Example: `  setspan train clips/ -o people.setspan
  setspan predict people.setspan new-clip.mp4`,
		Version:       getVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	a := &app{console: console}
	addCommandGroup(root, "Train and update a model",
		a.newTrainCommand(), a.newEnrollCommand(), a.newForgetCommand(), a.newAdaptCommand())
	addCommandGroup(root, "Identify",
		a.newPredictCommand(), a.newScanCommand(), a.newServeCommand())
	addCommandGroup(root, "Inspect and evaluate",
		a.newInfoCommand(), a.newEvalCommand(), a.newCompareCommand())
	addCommandGroup(root, "Extract features",
		a.newExtractCommand(), a.newWorkerCommand())
	setupGroupID := addCommandGroup(root, "Setup and help", a.newDoctorCommand())
	root.SetCompletionCommandGroupID(setupGroupID)
	root.SetHelpCommandGroupID(setupGroupID)
	installHelp(root)
	return root
}

// addCommandGroup adds commands to root under one heading of its help, and returns the group's ID.
func addCommandGroup(root *cobra.Command, title string, commands ...*cobra.Command) string {
	group := &cobra.Group{ID: title, Title: title}
	root.AddGroup(group)
	for _, command := range commands {
		command.GroupID = group.ID
		root.AddCommand(command)
	}
	return group.ID
}

func getVersion() string {
	buildInfo, ok := debug.ReadBuildInfo()
	if !ok || buildInfo.Main.Version == "" {
		return "(devel)"
	}
	return buildInfo.Main.Version
}
