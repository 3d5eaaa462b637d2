package cluster_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/setspan/setspan/cmd/internal/cluster"
	"github.com/setspan/setspan/internal/testenv"
)

// testToken must not appear in any error message.
const testToken = "secret"

// mustGet returns value, and panics if err is not nil.
func mustGet[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writePEMFile(t *testing.T, blockType string, content []byte) string {
	encoded := pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: content})
	return testenv.WriteFile(t, filepath.Join(t.TempDir(), "file.pem"), encoded)
}

// writeSelfSignedCertificate writes one certificate for the authority, the server and the client.
func writeSelfSignedCertificate(t *testing.T) (certFile, keyFile string) {
	publicKey, privateKey, err := ed25519.GenerateKey(nil)
	testenv.RequireNoError(t, err)
	template := &x509.Certificate{
		SerialNumber:          big.NewInt(1),
		NotAfter:              time.Now().Add(time.Hour),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate := mustGet(x509.CreateCertificate(nil, template, template, publicKey, privateKey))
	encodedKey := mustGet(x509.MarshalPKCS8PrivateKey(privateKey))
	return writePEMFile(t, "CERTIFICATE", certificate), writePEMFile(t, "PRIVATE KEY", encodedKey)
}

// assertConnectFails also asserts that Connect does not retry, and that its error omits the token.
func assertConnectFails(t *testing.T, options cluster.Options, expectedMessage string) {
	t.Helper()
	_, err := cluster.Connect(t.Context(), options, true)
	testenv.AssertErrorContains(t, err, expectedMessage)
	if err != nil && strings.Contains(err.Error(), testToken) {
		t.Errorf("error %q contains the token %q", err, testToken)
	}
}

func TestEmbeddedServerRequiresTokenOffLoopback(t *testing.T) {
	t.Setenv("SETSPAN_CACHE", t.TempDir())
	options := newFixture(t).options
	options.ListenAddress = "0.0.0.0:4222"
	assertConnectFails(t, options, "needs a token")
}

func TestEmbeddedServerWithTokenAndTLS(t *testing.T) {
	t.Setenv("SETSPAN_CACHE", t.TempDir())
	f := newFixture(t)
	address := testenv.FindFreeAddress(t)
	f.options.ListenAddress = address
	f.options.Token = testToken
	f.options.CertFile, f.options.KeyFile = writeSelfSignedCertificate(t)
	f.options.CAFile = f.options.CertFile
	client := f.newClient()
	assertConnectFails(t, f.options, "already in use")

	f.options.ListenAddress = ""
	f.options.URL = "tls://" + address
	wrongToken := f.options
	wrongToken.URL = "tls://wrong-" + testToken + "@" + address
	wrongToken.Token = ""
	assertConnectFails(t, wrongToken, "uthorization")

	malformedURL := f.options
	malformedURL.URL = "tls://" + testToken + "@bad host"
	assertConnectFails(t, malformedURL, "invalid")

	untrustedServer := f.options
	untrustedServer.CAFile = ""
	assertConnectFails(t, untrustedServer, "certificate")

	noClientCertificate := f.options
	noClientCertificate.CertFile = ""
	assertConnectFails(t, noClientCertificate, "cannot connect")

	f.startWorker(nil)
	f.assertExtractionSucceeds(client, f.createSets(3))
}

func TestConnectWithCredentialsFile(t *testing.T) {
	operatorKey := mustGet(nkeys.CreateOperator())
	systemAccountKey := mustGet(nkeys.CreateAccount())
	accountKey := mustGet(nkeys.CreateAccount())
	userKey := mustGet(nkeys.CreateUser())

	systemClaims := jwt.NewAccountClaims(mustGet(systemAccountKey.PublicKey()))
	accountClaims := jwt.NewAccountClaims(mustGet(accountKey.PublicKey()))
	accountClaims.Limits.DiskStorage = jwt.NoLimit
	resolver := &server.MemAccResolver{}
	for _, claims := range []*jwt.AccountClaims{systemClaims, accountClaims} {
		testenv.RequireNoError(t, resolver.Store(claims.Subject, mustGet(claims.Encode(operatorKey))))
	}
	f := newFixture(t)
	f.serverOptions.TrustedKeys = []string{mustGet(operatorKey.PublicKey())}
	f.serverOptions.AccountResolver = resolver
	f.serverOptions.SystemAccount = systemClaims.Subject
	f.startServer()
	assertConnectFails(t, f.options, "uthorization")

	userJWT := mustGet(jwt.NewUserClaims(mustGet(userKey.PublicKey())).Encode(accountKey))
	credentials := mustGet(jwt.FormatUserConfig(userJWT, mustGet(userKey.Seed())))
	f.options.CredentialsFile = testenv.WriteFile(t, filepath.Join(t.TempDir(), "user.creds"), credentials)
	f.startWorker(nil)
	f.assertExtractionSucceeds(f.newClient(), f.createSets(3))
}

func TestConnectFailsWithoutJetStream(t *testing.T) {
	f := newFixture(t)
	f.serverOptions.JetStream = false
	f.startServer()
	assertConnectFails(t, f.options, "cannot create the queue")
}
