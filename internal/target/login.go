package target

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/singleflight"

	"github.com/natslag/natslag/internal/clicontext"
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

// NATSOptions logs a client in. Calls for one target share pending, so that a lookup that hangs runs only once.
func (t Target) NATSOptions(ctx context.Context, pending *singleflight.Group) ([]nats.Option, error) {
	return lookUp(ctx, pending, t.loginOptions)
}

// loginOptions puts a URL's credentials over the options, and those over a context's.
func (t Target) loginOptions() ([]nats.Option, error) {
	access := &t.Access
	user, errUser := access.Username.Value()
	password, errPassword := access.Password.Value()
	token, errToken := access.Token.Value()
	tlsConfig, errTLS := access.TLSConfig()
	if err := errors.Join(errUser, errPassword, errToken, errTLS); err != nil {
		return nil, err
	}
	if login := t.Address.Login; login != nil {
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

func loadContext(name string) (*clicontext.Context, error) {
	named, err := clicontext.Load(name)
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
	named, err := lookUp(ctx, &singleflight.Group{}, func() (*clicontext.Context, error) { return loadContext(name) })
	if err != nil {
		return "", err
	}
	if a.Domain == "" && a.APIPrefix == "" {
		a.Domain, a.APIPrefix = named.Domain, named.APIPrefix
	}
	return named.URL, nil
}

// Authorize logs a request to a monitoring port in. A URL's credentials beat the options.
func (t Target) Authorize(request *http.Request) error {
	user, errUser := t.Access.HTTPUsername.Value()
	password, errPassword := t.Access.HTTPPassword.Value()
	token, errToken := t.Access.HTTPBearerToken.Value()
	if login := t.Address.Login; login != nil {
		user, token = login.Username(), ""
		password, _ = login.Password()
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if user != "" || password != "" {
		request.SetBasicAuth(user, password)
	}
	return errors.Join(errUser, errPassword, errToken)
}
