package main

import (
	"context"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/cmd/internal/cluster"
	"github.com/setspan/setspan/pipeline"
)

// workerDrainTimeout is how long a worker may take to complete its jobs after a signal.
const workerDrainTimeout = time.Minute

func (a *app) newWorkerCommand() *cobra.Command {
	var rootDirectory string
	command := &cobra.Command{
		Use:   "worker --nats URL",
		Short: "Extract features for commands that run on other machines",
		Long: `Process the feature extraction jobs that other commands submit to the same NATS server, until the worker
is stopped. Either --nats or --nats-listen is required.

The media must be under --root, at the same absolute path as on the machine that submits the jobs.`,
		Example: "  setspan worker --nats nats://queue:4222 --root /archive",
		Args:    requireArguments(),
		PreRun: func(*cobra.Command, []string) {
			a.pipelineOptions.NoCache = true // The NATS object store holds the results.
			a.isWorker = true
			a.drainTimeout = workerDrainTimeout
		},
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, _ []string) error {
			return a.runWorker(ctx, p, rootDirectory)
		}),
	}
	a.addDeviceFlags(command)
	a.addProcessFlags(command)
	a.addNATSFlags(command)
	command.MarkFlagsOneRequired("nats", "nats-listen")
	command.Flags().StringVar(&rootDirectory, "root", ".",
		"read files only under this `directory` (default: the working directory)")
	return command
}

func (a *app) runWorker(ctx context.Context, p *pipeline.Pipeline, rootDirectory string) error {
	if err := a.pipelineOptions.Device.Check(); err != nil {
		return err
	}
	queue, err := a.connectToQueue(ctx)
	if err != nil {
		return err
	}
	defer queue.Close()
	worker := cluster.Worker{
		Queue:     queue,
		Extractor: p.Extractor(),
		Device:    a.pipelineOptions.Device,
		Root:      rootDirectory,
		// Two jobs per core keep the cores busy while jobs wait for inference or for the NATS server.
		Concurrency: 2 * runtime.GOMAXPROCS(0),
		LogDetail:   a.console.printVerbose,
	}
	return worker.Run(ctx)
}
