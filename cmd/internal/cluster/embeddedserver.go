package cluster

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/setspan/setspan/cmd/internal/listen"
	"github.com/setspan/setspan/internal/dirs"
	"github.com/setspan/setspan/internal/hint"
)

const serverStartTimeout = 10 * time.Second

// startEmbeddedServer starts a NATS server on options.ListenAddress.
func startEmbeddedServer(options Options) (*server.Server, error) {
	address, err := checkListenAddress(options)
	if err != nil {
		return nil, err
	}
	serverOptions, err := buildServerOptions(options, address)
	if err != nil {
		return nil, fmt.Errorf("cannot configure the NATS server: %w", err)
	}
	natsServer, err := server.NewServer(serverOptions)
	if err != nil {
		return nil, fmt.Errorf("cannot start the NATS server: %w", err)
	}
	natsServer.Start()
	if !natsServer.ReadyForConnections(serverStartTimeout) {
		natsServer.Shutdown()
		err := fmt.Errorf("the NATS server did not start within %s", serverStartTimeout)
		return nil, hint.Add(err, "check that its store directory, %s, is writable", serverOptions.StoreDir)
	}
	options.LogNotice("NATS listens on " + address.String())
	return natsServer, nil
}

// checkListenAddress binds and releases options.ListenAddress, and returns the resolved address. The NATS server
// only logs a bind error, and by then it has opened a store that the process on that address may be using.
func checkListenAddress(options Options) (*net.TCPAddr, error) {
	const tokenHint = "set SETSPAN_NATS_TOKEN here and for the workers, or pass --nats-token-file"
	listener, err := listen.OpenListener(options.ListenAddress, options.Token != "", tokenHint)
	if err != nil {
		return nil, err
	}
	address := listener.Addr().(*net.TCPAddr)
	if err := listener.Close(); err != nil {
		return nil, fmt.Errorf("cannot release %s for the NATS server: %w", address, err)
	}
	return address, nil
}

// buildServerOptions creates the store directory. It is in the cache and named after address, so that a restarted
// command finds the results of the previous run.
func buildServerOptions(options Options, address *net.TCPAddr) (*server.Options, error) {
	cacheDirectory, err := dirs.GetCacheDirectory("nats")
	if err != nil {
		return nil, err
	}
	storeDirectory := filepath.Join(cacheDirectory, address.IP.String()+"-"+strconv.Itoa(address.Port))
	if err := os.MkdirAll(storeDirectory, 0o700); err != nil {
		return nil, err
	}
	serverOptions := &server.Options{
		Host:          address.IP.String(),
		Port:          address.Port,
		Authorization: options.Token,
		JetStream:     true,
		StoreDir:      storeDirectory,
		NoSigs:        true,
		NoLog:         true,
	}
	if options.CertFile == "" {
		return serverOptions, nil
	}
	serverOptions.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{
		CertFile: options.CertFile,
		KeyFile:  options.KeyFile,
		CaFile:   options.CAFile,
		Verify:   options.CAFile != "",
	})
	if err != nil {
		return nil, err
	}
	return serverOptions, nil
}
