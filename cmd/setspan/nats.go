package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/cmd/internal/cluster"
	"github.com/setspan/setspan/features"
)

func (a *app) addNATSFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&a.natsOptions.URL, "nats", "", "`URL` of the NATS server that queues the workers' jobs")
	flags.StringVar(&a.natsOptions.ListenAddress, "nats-listen", "",
		"run an embedded NATS server on this `address`; a non-loopback address needs a token")
	flags.StringVar(&a.natsTokenFile, "nats-token-file", "",
		"`file` that contains the NATS token (default: $SETSPAN_NATS_TOKEN)")
	flags.StringVar(&a.natsOptions.CredentialsFile, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&a.natsOptions.CAFile, "nats-ca", "", "PEM `file` of the CA that verifies the peer")
	flags.StringVar(&a.natsOptions.CertFile, "nats-cert", "", "PEM `file` of this process's TLS certificate")
	flags.StringVar(&a.natsOptions.KeyFile, "nats-key", "", "PEM `file` of the certificate's private key")
	command.MarkFlagsMutuallyExclusive("nats", "nats-listen")
	command.MarkFlagsMutuallyExclusive("nats-creds", "nats-listen")
	command.MarkFlagsRequiredTogether("nats-cert", "nats-key")
}

// hasRemoteWorkers reports whether the command submits its feature extraction to a NATS queue.
func (a *app) hasRemoteWorkers() bool {
	hasQueue := a.natsOptions.URL != "" || a.natsOptions.ListenAddress != ""
	return hasQueue && !a.isWorker
}

// connectToQueue opens the NATS queue. A worker waits for a server that is not up yet; any other command fails.
func (a *app) connectToQueue(ctx context.Context) (*cluster.Queue, error) {
	token, err := readToken(a.natsTokenFile, "SETSPAN_NATS_TOKEN")
	if err != nil {
		return nil, err
	}
	options := a.natsOptions
	options.Token = token
	options.LogNotice = a.console.printMessage
	return cluster.Connect(ctx, options, a.isWorker)
}

// runWithRemoteWorkers is runWithPipeline with the workers as the pipeline's extractor.
func (a *app) runWithRemoteWorkers(ctx context.Context, run commandFunc, args []string) error {
	queue, err := a.connectToQueue(ctx)
	if err != nil {
		return err
	}
	defer queue.Close()
	client := &cluster.Client{
		Queue:         queue,
		AutoPrecision: a.pipelineOptions.Precision == features.AutoPrecision,
		DeleteResults: a.pipelineOptions.NoCache,
	}
	a.pipelineOptions.Extractor = client

	runErr := a.runWithPipeline(ctx, run, args)
	if ctx.Err() != nil {
		return runErr // An interrupted command keeps its results, so that the next run resumes from them.
	}
	if err := client.DeleteConsumedResults(ctx); err != nil {
		return err
	}
	return runErr
}
