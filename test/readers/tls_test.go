package readers_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
)

// selfSigned writes a certificate that serves as its own authority, for both ends of a connection.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "natslag test"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	write := func(kind string, der []byte) string {
		return testbed.WriteFile(t, "tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", cert), write("PRIVATE KEY", private)
}

func TestMutualTLSWithARotatedCertificate(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	server := testbed.Start(t, testbed.Spec{
		Name: "solo", Config: fmt.Sprintf("tls { cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30 }", cert, key),
	})
	addMirror(testbed.Connect(t, server.URL("app"), nats.RootCAs(cert), nats.ClientCert(cert, key)))

	// The server's own HTTPS port never asks for a client certificate, but a proxy can.
	upstream, err := url.Parse(server.MonitorURL())
	require.NoError(t, err)
	pair, err := tls.LoadX509KeyPair(cert, key)
	require.NoError(t, err)
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(upstream))
	proxy.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	proxy.TLS.ClientCAs.AddCert(pair.Leaf)
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	t.Cleanup(proxy.Close)

	for _, target := range []string{"tls" + server.URL("sys")[len("nats"):], server.URL("app"), proxy.URL} {
		require.ErrorContains(t, watch.New(t, []string{target}).Assess().Targets[0].Err, "certificate", target)

		ownCert, ownKey := selfSigned(t)
		w := watch.New(t, []string{target}, func(c *natslag.Collector) { c.TLSCA, c.TLSCert, c.TLSKey = cert, ownCert, ownKey })
		require.Error(t, w.Assess().Targets[0].Err, target)
		for to, from := range map[string]string{ownCert: cert, ownKey: key} {
			content, err := os.ReadFile(from)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(to, content, 0o600))
		}
		w.Until("COPY", watch.Fresh)
	}
}

func TestHandshakeFirst(t *testing.T) {
	t.Parallel()
	if !testbed.AtLeast(t, 10) {
		t.Skip("handshake_first came with 2.10")
	}
	cert, key := selfSigned(t)
	server := testbed.Start(t, testbed.Spec{Name: "solo", Config: fmt.Sprintf("tls { cert_file: %q, key_file: %q, handshake_first: true }", cert, key)})
	args := []string{"once", "-s", server.URL("sys"), "--tlsca", cert}
	require.Contains(t, watch.Finish(t, watch.Command(t, args...)).Stderr, "set tls_handshake_first or --tlsfirst")
	result := watch.Finish(t, watch.Command(t, append(args, "--tlsfirst")...))
	require.Zero(t, result.Code, result.Stderr)
}
