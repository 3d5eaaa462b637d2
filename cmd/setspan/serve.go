package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/cmd/internal/listen"
	"github.com/setspan/setspan/cmd/internal/server"
	"github.com/setspan/setspan/pipeline"
)

const bytesPerMiB = 1 << 20

type serveFlags struct {
	options    server.Options
	address    string
	tokenFile  string
	maxBodyMiB uint32
}

func (a *app) newServeCommand() *cobra.Command {
	var values serveFlags
	command := &cobra.Command{
		Use:   "serve MODEL",
		Short: "Serve predictions over HTTP, with a web page",
		Long: `Serve POST /v1/predict, which takes one video or several images in the multipart field "file". The web
page is at /, and the OpenAPI document at /openapi.json.

If MODEL is replaced, the next request uses the new file. On SIGTERM, the server completes the requests in flight
and exits.`,
		Example: `  setspan serve people.setspan
  curl -F file=@clip.mp4 http://127.0.0.1:8080/v1/predict`,
		Args: requireArguments("MODEL"),
		PreRunE: func(*cobra.Command, []string) error {
			a.pipelineOptions.NoCache = true // No data of an upload may outlive its request.
			a.drainTimeout = values.options.Timeout
			return values.validateLimits()
		},
		RunE: a.newRunFunc(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			return a.runServe(ctx, p, args[0], values)
		}),
	}
	a.addInferenceFlags(command)
	addThresholdFlag(command, &values.options.Predict.Threshold)
	addTopFlag(command, &values.options.Predict.Top)
	addFramesFlag(command, &values.options.Predict.Sampling, modelDefault)
	flags := command.Flags()
	flags.StringVar(&values.address, "listen", "127.0.0.1:8080",
		"`address` to listen on; a non-loopback address needs a token")
	flags.StringVar(&values.tokenFile, "token-file", "",
		"`file` that contains the bearer token that clients must send (default: $SETSPAN_TOKEN)")
	flags.Uint32Var(&values.maxBodyMiB, "max-size", server.DefaultMaxBodyBytes/bytesPerMiB,
		"reject requests that are larger than `N` MiB")
	flags.DurationVar(&values.options.Timeout, "timeout", server.DefaultTimeout,
		"maximum `duration` of a request, including its upload")
	flags.IntVar(&values.options.QueueSize, "queue", server.DefaultQueueSize,
		"accept at most `N` requests at a time, whether uploading, waiting or running")
	return command
}

func (f serveFlags) validateLimits() error {
	switch {
	case f.maxBodyMiB == 0:
		return newOptionError("--max-size is 0, expected at least 1")
	case f.options.Timeout <= 0:
		return newOptionError("--timeout is %v, expected a positive duration", f.options.Timeout)
	case f.options.QueueSize <= 0:
		return newOptionError("--queue is %d, expected at least 1", f.options.QueueSize)
	case f.options.Predict.Top < 0:
		return newOptionError("--top is %d, expected at least 1", f.options.Predict.Top)
	}
	return nil
}

func (a *app) runServe(ctx context.Context, p *pipeline.Pipeline, modelPath string, flags serveFlags) error {
	token, err := readToken(flags.tokenFile, "SETSPAN_TOKEN")
	if err != nil {
		return err
	}
	listener, err := listen.OpenListener(flags.address, token != "", "set SETSPAN_TOKEN, or pass --token-file")
	if err != nil {
		return err
	}
	defer listener.Close()

	options := flags.options
	options.Token = token
	options.MaxBodyBytes = int64(flags.maxBodyMiB) * bytesPerMiB
	options.Log = a.console.printMessage
	httpServer, err := server.New(ctx, p, modelPath, options)
	if err != nil {
		return err
	}
	// bench/service.py waits for the word "serving".
	a.console.printMessage(fmt.Sprintf("serving %s on http://%s", modelPath, listener.Addr()))
	return httpServer.Serve(ctx, listener)
}
