package read

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/jsm.go/natscontext"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"
)

var errLookupHangs = errors.New("timed out while looking up its credentials: is a vault locked?")

// lookUp keeps to the deadline, though the programs that a context runs for its secrets have none.
// One that hangs is waited for again, and not started again.
func lookUp[T any](ctx context.Context, pending *singleflight.Group, find func() (T, error)) (found T, err error) {
	select {
	case result := <-pending.DoChan("", func() (any, error) { return find() }):
		found, _ = result.Val.(T)
		return found, result.Err
	case <-ctx.Done():
		return found, errLookupHangs
	}
}

// loginOptions puts a URL's credentials over the options, and those over a context's.
func loginOptions(target Target) ([]nats.Option, error) {
	access := &target.Access
	user, errUser := access.Username.value()
	password, errPassword := access.Password.value()
	token, errToken := access.Token.value()
	tlsConfig, errTLS := access.tlsConfig()
	if err := errors.Join(errUser, errPassword, errToken, errTLS); err != nil {
		return nil, err
	}
	if login := target.Address.login; login != nil {
		if inURL, found := login.Password(); found {
			user, password, token = login.Username(), inURL, ""
		} else if password != "" {
			user = login.Username()
		} else {
			user, token = "", login.Username()
		}
	}

	var options []nats.Option
	if access.Context != "" {
		named, err := loadContext(access.Context)
		if err != nil {
			return nil, err
		}
		if options, err = named.NATSOptions(); err != nil {
			return nil, fmt.Errorf("context %q: %w", access.Context, err)
		}
	}
	if user != "" {
		options = append(options, nats.UserInfo(user, password))
	}
	if token != "" {
		options = append(options, nats.Token(token))
	}
	if access.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(access.CredentialsFile))
	}
	if access.NKeyFile != "" {
		option, err := nats.NkeyOptionFromSeed(access.NKeyFile)
		if err != nil {
			return nil, fmt.Errorf("nkey_seed: %w", err)
		}
		options = append(options, option)
	}
	if access.InboxPrefix != "" {
		options = append(options, nats.CustomInboxPrefix(access.InboxPrefix))
	}
	if tlsConfig != nil {
		options = append(options, nats.Secure(tlsConfig))
	}
	if access.TLSHandshakeFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	return options, nil
}

func loadContext(name string) (*natscontext.Context, error) {
	load := func() (*natscontext.Context, error) { return natscontext.New(name, true) }
	if strings.HasSuffix(name, ".json") {
		load = func() (*natscontext.Context, error) { return natscontext.NewFromFile(name) }
	}
	named, err := load()
	if err != nil {
		return nil, fmt.Errorf("context %q: %w", name, err)
	}
	return named, nil
}

// ApplyContext takes the JetStream domain or prefix of the named context, unless one is set
// already, and returns the context's server URL.
func (a *Access) ApplyContext(timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	name := a.Context
	named, err := lookUp(ctx, &singleflight.Group{}, func() (*natscontext.Context, error) { return loadContext(name) })
	if err != nil {
		return "", err
	}
	if a.Domain == "" && a.APIPrefix == "" {
		a.Domain, a.APIPrefix = named.JSDomain(), named.JSAPIPrefix()
	}
	return named.ServerURL(), nil
}
