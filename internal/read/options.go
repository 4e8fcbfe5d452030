package read

import "crypto/tls"

// Secret gives a secret's current value, which is empty when it is not set.
type Secret func() (string, error)

func (s Secret) value() (string, error) {
	if s == nil {
		return "", nil
	}
	return s()
}

// Access is how to log in to a target. Files are read again for each new connection.
type Access struct {
	Username, Password, Token Secret
	// NKeyFile and CredentialsFile are paths. Context names a context of the nats CLI.
	NKeyFile, CredentialsFile, Context string

	Domain, APIPrefix, InboxPrefix string
	// Account, when set, is the account that an ordinary user's streams are in.
	Account string

	HTTPUsername, HTTPPassword, HTTPBearerToken Secret

	// TLS loads the TLS configuration, which is nil for the defaults.
	TLS func() (*tls.Config, error)
	// TLSHandshakeFirst starts TLS before the server's greeting.
	TLSHandshakeFirst bool
}

func (a *Access) tlsConfig() (*tls.Config, error) {
	if a.TLS == nil {
		return nil, nil //nolint:nilnil // nil is the default configuration
	}
	return a.TLS()
}

// Target is one place to read from.
type Target struct {
	Address Address
	Access  Access
}

// Options apply to all targets.
type Options struct {
	ReplyLimit int64
	// ProbeMessages allows reading single messages.
	ProbeMessages bool
	// AllowUnlistedServers takes a view for complete though a cluster has servers that no target shows.
	AllowUnlistedServers bool
	// LikelyStreams are asked for by name when JetStream cannot list an account's streams.
	LikelyStreams []string

	clock *clock
}
