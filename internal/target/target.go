// Package target holds what the user configured: where to read, and how to log in there.
package target

import "crypto/tls"

// Target is one place to read from.
type Target struct {
	Address Address
	Access  Access
}

// Access is how to log in to a target. Files are read again for each new connection.
type Access struct {
	Username, Password, Token Secret
	// NKeyFile and CredentialsFile are paths. Context names a context of the nats CLI.
	NKeyFile, CredentialsFile, Context string

	Domain, APIPrefix, InboxPrefix string
	// Follow is the other domains that an ordinary user reads too.
	Follow Follow
	// Account, when set, is the account that an ordinary user's streams are in.
	Account string

	HTTPUsername, HTTPPassword, HTTPBearerToken Secret

	// TLS loads the TLS configuration, which is nil for the defaults.
	TLS func() (*tls.Config, error)
	// TLSHandshakeFirst starts TLS before the server's greeting.
	TLSHandshakeFirst bool
}

// Follow selects JetStream domains. The zero Follow selects none.
type Follow struct {
	Matches func(names ...string) bool
	// Named are those given in full. OnlyNamed is true if no other can match.
	Named     []string
	OnlyNamed bool
}

// TLSConfig loads the files anew. It is nil for the defaults.
func (a *Access) TLSConfig() (*tls.Config, error) {
	if a.TLS == nil {
		return nil, nil //nolint:nilnil // nil is the default configuration
	}
	return a.TLS()
}

// Secret gives a secret's current value, which is empty when it is not set.
type Secret func() (string, error)

// Value is empty for a nil Secret.
func (s Secret) Value() (string, error) {
	if s == nil {
		return "", nil
	}
	return s()
}
