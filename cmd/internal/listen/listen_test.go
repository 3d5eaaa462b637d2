package listen_test

import (
	"testing"

	"github.com/setspan/setspan/cmd/internal/listen"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/testenv"
)

const tokenHint = "set a token"

func TestLoopbackAddressNeedsNoToken(t *testing.T) {
	listener, err := listen.OpenListener("127.0.0.1:0", false, tokenHint)
	testenv.RequireNoError(t, err)
	testenv.RequireNoError(t, listener.Close())
}

func TestWildcardAddressNeedsToken(t *testing.T) {
	for _, address := range []string{"0.0.0.0:0", "[::]:0", ":0"} {
		listener, err := listen.OpenListener(address, false, tokenHint)
		if err == nil {
			listener.Close()
		}
		testenv.AssertErrorContains(t, err, address, "needs a token")
		if actual := hint.Get(err); actual != tokenHint {
			t.Errorf("hint for %q is %q, expected %q", address, actual, tokenHint)
		}
	}
}

func TestAddressWithoutPortIsRejected(t *testing.T) {
	_, err := listen.OpenListener("127.0.0.1", true, tokenHint)
	testenv.AssertErrorContains(t, err, `cannot listen on "127.0.0.1"`, "missing port")
}
