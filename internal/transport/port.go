package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/target"
	"github.com/natslag/natslag/internal/wire"
)

// Port is one server's monitoring port. It is used by one goroutine at a time.
type Port struct {
	Target     target.Target
	ReplyLimit int64
	// At, if it is valid, is dialled in place of the URL's host, whose name is still what TLS checks.
	At     netip.Addr
	client *http.Client
}

// Host is the name or the address that is dialled.
func (p *Port) Host() string {
	if p.At.IsValid() {
		return p.At.String()
	}
	return p.Target.Address.URLs[0].Hostname()
}

// Close also makes the next request load the certificate files again.
func (p *Port) Close() {
	if p.client != nil {
		p.client.CloseIdleConnections()
		p.client = nil
	}
}

func (p *Port) connect() error {
	tlsConfig, err := p.Target.Access.TLSConfig()
	if err != nil {
		return err
	}
	base := p.Target.Address.URLs[0]
	transport := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		TLSClientConfig:        tlsConfig,
		IdleConnTimeout:        5 * time.Minute,
		TLSHandshakeTimeout:    30 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if p.At.IsValid() {
		// A proxy would look the name up itself.
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(p.Host(), port))
		}
	}
	p.client = &http.Client{
		Transport: transport,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if next.URL.Host != base.Host || next.URL.Scheme != base.Scheme {
				return fmt.Errorf("%w to %s://%s; give that address if it is the server", errRedirect, next.URL.Scheme, next.URL.Host)
			}
			if len(via) > 5 {
				return fmt.Errorf("%w that goes round in a loop", errRedirect)
			}
			return nil
		},
	}
	return nil
}

var errRedirect = error(snapshot.SetupError("not following a redirect"))

func (q Query) values() url.Values {
	values := url.Values{}
	for name, set := range map[string]bool{
		"streams": q.Streams, "config": q.Config, "consumers": q.Consumers, "direct-consumers": q.DirectConsumers, "details": q.Details,
	} {
		if set {
			values.Set(name, "true")
		}
	}
	if q.Limit > 0 {
		values.Set("limit", strconv.Itoa(q.Limit))
	}
	if q.Account != "" {
		values.Set("acc", q.Account)
	}
	return values
}

func (p *Port) fetch(ctx context.Context, page Page, q Query) ([]byte, error) {
	body, err := p.open(ctx, page, q)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return wire.ReadAll(body, p.ReplyLimit)
}

func (p *Port) open(ctx context.Context, page Page, q Query) (io.ReadCloser, error) {
	if p.client == nil {
		if err := p.connect(); err != nil {
			return nil, err
		}
	}
	location := p.Target.Address.URLs[0].JoinPath(string(page))
	location.RawQuery = q.values().Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	if err := p.Target.Authorize(request); err != nil {
		return nil, err
	}
	response, err := p.client.Do(request)
	if err != nil {
		p.Close()
		return nil, p.explain(ctx, err)
	}
	// An unhealthy server says why in the body.
	unhealthy := page == Healthz && response.StatusCode >= http.StatusInternalServerError
	if response.StatusCode != http.StatusOK && !unhealthy {
		defer response.Body.Close()
		return nil, &statusError{explainStatus(response), response.StatusCode}
	}
	return explainedBody{response.Body}, nil
}

// explainedBody puts a failed read into plain words.
type explainedBody struct{ io.ReadCloser }

func (b explainedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = errors.New("timed out while the reply was still arriving")
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = wire.ErrCutOff
	}
	return n, err
}

type statusError struct {
	error
	code int
}

func (e *statusError) Unwrap() error { return e.error }

// explainStatus quotes the body only for one known message, because a proxy's page can echo a secret.
func explainStatus(response *http.Response) error {
	status := fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return snapshot.LoginError(status + ": check http_username, http_password or http_bearer_token")
	case http.StatusNotFound:
		return snapshot.SetupError(status + ": check that the URL is a NATS monitoring port, with the right path prefix")
	}
	const wrongScheme = "Client sent an HTTP request to an HTTPS server"
	if start, _ := io.ReadAll(io.LimitReader(response.Body, 200)); strings.HasPrefix(string(start), wrongScheme) {
		return snapshot.SetupError(fmt.Sprintf("%s: the server says %q; use https://", status, wrongScheme))
	}
	return errors.New(status)
}

func (p *Port) explain(ctx context.Context, err error) error {
	var wrapped *url.Error
	if errors.As(err, &wrapped) {
		// Its URL may be one that a redirect chose.
		err = wrapped.Err
	}
	base := p.Target.Address.URLs[0]
	switch {
	case ctx.Err() != nil:
		return ErrNoReply
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, errRedirect):
		return err
	case strings.HasPrefix(greeting(ctx, net.JoinHostPort(p.Host(), base.Port()), ""), "INFO {"):
		return snapshot.SetupError(`this is a NATS client port: the server greets with "INFO {...}"; use nats://` + base.Host + ", or the monitoring port (often 8222)")
	case strings.Contains(err.Error(), "malformed"), strings.Contains(err.Error(), "failed to parse Location"):
		// These errors quote the peer.
		return errors.New("the reply is not valid HTTP")
	default:
		return cmp.Or(explainTLS(err), err)
	}
}
