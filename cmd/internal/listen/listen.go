// Package listen restricts unauthenticated servers to the loopback interface.
package listen

import (
	"fmt"
	"net"

	"github.com/setspan/setspan/internal/hint"
)

// OpenListener opens a TCP listener on address. If hasToken is false and address is not a loopback address,
// it binds nothing and returns an error that has tokenHint as its hint.
func OpenListener(address string, hasToken bool, tokenHint string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		err = fmt.Errorf("cannot listen on %q: %w", address, err)
		return nil, hint.Add(err, "specify a host and a port, such as 127.0.0.1:8080")
	}
	if !hasToken && !resolved.IP.IsLoopback() {
		err = fmt.Errorf("%s is not a loopback address, so it needs a token", address)
		return nil, hint.Add(err, "%s", tokenHint)
	}
	// Bind the address that was checked: a second lookup of the host name could return another.
	return net.Listen("tcp", resolved.String())
}
