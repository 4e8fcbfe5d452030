package transport

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/natslag/natslag/internal/snapshot"
)

// closedAfterHandshake is in an error of nats.go that has no type of its own.
const closedAfterHandshake = "closed by remote after TLS handshake"

// explainTLS adds the setting that would mend a failed handshake. It is nil for any other error.
func explainTLS(err error) error {
	advice := tlsAdvice(err)
	if advice == "" {
		return nil
	}
	return snapshot.SetupError(advice + " (" + err.Error() + ")")
}

func tlsAdvice(err error) string {
	var network *net.OpError
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "the server's certificate is from a CA that natslag does not trust: give that CA's certificate with --tlsca or tls_ca"
	case errors.As(err, new(x509.HostnameError)):
		return "the server's certificate is for another name: use that name in the URL, or set tls_server_name in a config file"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the server's certificate is not valid: check its dates, this machine's clock, and --tlsca or tls_ca"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "this port does not offer TLS: use http://"
	case errors.Is(err, nats.ErrSecureConnWanted):
		return "this port does not offer TLS: use nats://, and leave out --tlsca and the other TLS flags and tls_* options"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "this port does not begin with TLS: check the URL's scheme, and leave out --tlsfirst or tls_handshake_first"
	case errors.As(err, &network) && network.Op == "remote error", strings.Contains(err.Error(), closedAfterHandshake):
		// Which alert the server sends for a client certificate depends on its version, and it may close before that is read.
		return "the server refused the TLS handshake: if it checks clients, give a certificate that it trusts with --tlscert and --tlskey, or tls_cert and tls_key"
	default:
		return ""
	}
}
