// Package cluster distributes feature extraction over machines through a NATS JetStream work queue.
//
// A [Client] submits one job per set, and a [Worker] processes it. A job's ID is a digest of everything that its
// result depends on. The queue holds each ID at most once, and the object store holds each result under its
// job's ID, so submitting a job is idempotent.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/setspan/setspan/internal/hint"
)

const (
	// reconnectInterval is the minimum delay between two connection attempts.
	reconnectInterval = 250 * time.Millisecond
	// serverPingInterval sets how soon a connection that was dropped without a TCP reset is detected.
	serverPingInterval = 15 * time.Second
)

// urlUserInfoPattern matches the token, or the user and password, of each URL in a comma-separated list.
var urlUserInfoPattern = regexp.MustCompile(`[^/,]*@`)

// Options configure the connection to the NATS server. Either URL or ListenAddress is required.
type Options struct {
	// URL is a comma-separated list of running servers.
	URL string
	// ListenAddress starts an embedded server in this process, on that TCP address.
	ListenAddress string
	// Token is sent to the server, or required by the embedded server. The default is no token.
	Token string
	// CredentialsFile is the path of a NATS credentials file. The default is no credentials.
	CredentialsFile string
	// CAFile is the PEM file of the authority that signed the server's certificate; the default is the system's
	// authorities. With ListenAddress, clients must have a certificate that it signed; by default they need none.
	CAFile string
	// CertFile is the PEM file of the client's certificate, or with ListenAddress the server's, which enables TLS.
	// The default is no certificate.
	CertFile string
	// KeyFile is the PEM file of the private key of CertFile.
	KeyFile string
	// LogNotice is called with status changes and recoverable errors. It is required.
	LogNotice func(message string)
}

// getRedactedAddress returns the server's address for use in messages, without any password or token.
func (o Options) getRedactedAddress() string {
	return cmp.Or(o.ListenAddress, urlUserInfoPattern.ReplaceAllString(o.URL, ""))
}

// buildSecurityOptions returns the authentication and TLS options for a connection to URL.
func (o Options) buildSecurityOptions() []nats.Option {
	var natsOptions []nats.Option
	if o.Token != "" {
		natsOptions = append(natsOptions, nats.Token(o.Token))
	}
	if o.CredentialsFile != "" {
		natsOptions = append(natsOptions, nats.UserCredentials(o.CredentialsFile))
	}
	if o.CAFile != "" {
		natsOptions = append(natsOptions, nats.RootCAs(o.CAFile))
	}
	if o.CertFile != "" {
		natsOptions = append(natsOptions, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return natsOptions
}

// Connect opens the queue, and creates its stream and object store if they do not exist. If the server is
// unreachable, Connect fails, or with waitForServer retries until ctx is canceled.
func Connect(ctx context.Context, options Options, waitForServer bool) (*Queue, error) {
	queue := &Queue{options: options}
	queue.resetConnectionContext()
	natsOptions := queue.buildConnectionOptions()
	if options.ListenAddress == "" {
		natsOptions = append(natsOptions, options.buildSecurityOptions()...)
	} else {
		embeddedServer, err := startEmbeddedServer(options)
		if err != nil {
			return nil, err
		}
		queue.embeddedServer = embeddedServer
		natsOptions = append(natsOptions, nats.InProcessServer(embeddedServer), nats.Token(options.Token))
	}

	conn, err := dialServer(ctx, options, natsOptions, waitForServer)
	if err != nil {
		queue.stopEmbeddedServer()
		return nil, err
	}
	queue.conn = conn
	if err := queue.openJetStream(ctx); err != nil {
		queue.Close()
		err = fmt.Errorf("cannot create the queue at %s: %w", options.getRedactedAddress(), err)
		return nil, hint.Add(err, "the server needs JetStream: start it with `nats-server -js`")
	}
	return queue, nil
}

// buildConnectionOptions returns the options of a connection that reconnects without limit.
func (q *Queue) buildConnectionOptions() []nats.Option {
	return []nats.Option{
		nats.Name("setspan"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectInterval),
		nats.ReconnectJitter(reconnectInterval, reconnectInterval),
		nats.ReconnectBufSize(-1), // Writes fail while disconnected, and retryOperation repeats them.
		nats.PingInterval(serverPingInterval),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(*nats.Conn, error) {
			q.resetConnectionContext()
			address := q.options.getRedactedAddress()
			q.options.LogNotice("disconnected from the NATS server at " + address + "; reconnecting")
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			q.options.LogNotice("warning: " + err.Error())
		}),
	}
}

func dialServer(
	ctx context.Context, options Options, natsOptions []nats.Option, waitForServer bool,
) (*nats.Conn, error) {
	address := options.getRedactedAddress()
	for attempt := 0; ; attempt++ {
		conn, err := nats.Connect(options.URL, natsOptions...)
		if err == nil {
			return conn, nil
		}
		if !waitForServer || !isServerUnreachable(err) {
			// A parse error quotes the whole URL, including any password or token.
			redactor := strings.NewReplacer(cmp.Or(options.URL, options.ListenAddress), address)
			return nil, fmt.Errorf("cannot connect to NATS at %s: %w", address, hint.ReplaceText(err, redactor))
		}
		if attempt == 0 {
			options.LogNotice("waiting for a NATS server at " + address)
		}
		if err := sleepWithContext(ctx, reconnectInterval); err != nil {
			return nil, err
		}
	}
}

// isServerUnreachable distinguishes a server that is down from one that rejected the connection.
func isServerUnreachable(err error) bool {
	if errors.Is(err, nats.ErrNoServers) {
		return true
	}
	networkErr, ok := errors.AsType[*net.OpError](err)
	return ok && networkErr.Op == "dial"
}

// sleepWithContext blocks for duration or until ctx is canceled, and returns ctx.Err().
func sleepWithContext(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}
