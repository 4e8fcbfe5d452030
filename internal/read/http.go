package read

import (
	"bufio"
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
)

// portReader reads one server through its monitoring port.
type portReader struct {
	address Address
	access  Access
	// at, if it is valid, is dialled in place of the URL's host, whose name is still what TLS checks.
	at      netip.Addr
	client  *http.Client
	monitor monitor
}

func newPortReader(target Target, options Options) *portReader {
	reader := &portReader{address: target.Address, access: target.Access}
	reader.monitor = monitor{endpoint: reader, replyLimit: options.ReplyLimit, clock: options.clock}
	return reader
}

func (p *portReader) read(ctx context.Context, result *reading) error {
	if result.isPort = true; p.monitor.server != nil {
		result.lastSite = snapshot.Known(p.monitor.server.Site)
	}
	var varz wireVarz
	err := fetchInto(ctx, p, varzPage, query{}, &varz)
	if err != nil {
		return err
	}
	if err := varz.check(); err != nil {
		return fmt.Errorf("varz: %w", err)
	}
	server, err := p.monitor.read(ctx, &varz, p.host(), &result.findings)
	if err != nil {
		return err
	}
	result.servers, result.expected = []*serverReading{server}, 1
	return nil
}

func (p *portReader) host() string {
	if p.at.IsValid() {
		return p.at.String()
	}
	return p.address.URLs[0].Hostname()
}

// close also makes the next request load the certificate files again.
func (p *portReader) close() {
	if p.client != nil {
		p.client.CloseIdleConnections()
		p.client = nil
	}
}

func (p *portReader) connect() error {
	tlsConfig, err := p.access.tlsConfig()
	if err != nil {
		return err
	}
	base := p.address.URLs[0]
	transport := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		TLSClientConfig:        tlsConfig,
		IdleConnTimeout:        5 * time.Minute,
		TLSHandshakeTimeout:    30 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
	if p.at.IsValid() {
		// A proxy would look the name up itself.
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(p.host(), port))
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

var errRedirect = errors.New("not following a redirect")

func (q query) values() url.Values {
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

func (p *portReader) fetch(ctx context.Context, page page, q query) ([]byte, error) {
	body, err := p.open(ctx, page, q)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return readReply(body, p.monitor.replyLimit)
}

func (p *portReader) open(ctx context.Context, page page, q query) (io.ReadCloser, error) {
	if p.client == nil {
		if err := p.connect(); err != nil {
			return nil, err
		}
	}
	location := p.address.URLs[0].JoinPath(string(page))
	location.RawQuery = q.values().Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	if err := p.authorize(request); err != nil {
		return nil, err
	}
	response, err := p.client.Do(request)
	if err != nil {
		p.close()
		return nil, p.explain(ctx, err)
	}
	// An unhealthy server says why in the body.
	if response.StatusCode != http.StatusOK && (page != healthzPage || response.StatusCode < http.StatusInternalServerError) {
		defer response.Body.Close()
		return nil, statusError(response)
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
		err = errCutOff
	}
	return n, err
}

func (p *portReader) authorize(request *http.Request) error {
	user, errUser := p.access.HTTPUsername.value()
	password, errPassword := p.access.HTTPPassword.value()
	token, errToken := p.access.HTTPBearerToken.value()
	if login := p.address.login; login != nil {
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

// statusError quotes the body only for one known message, because a proxy's page can echo a secret.
func statusError(response *http.Response) error {
	status := fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s: check http_username, http_password or http_bearer_token", status)
	case http.StatusNotFound:
		return fmt.Errorf("%s: check that the URL is a NATS monitoring port, with the right path prefix", status)
	}
	const wrongScheme = "Client sent an HTTP request to an HTTPS server"
	if start, _ := io.ReadAll(io.LimitReader(response.Body, 200)); strings.HasPrefix(string(start), wrongScheme) {
		return fmt.Errorf("%s: the server says %q; use https://", status, wrongScheme)
	}
	return errors.New(status)
}

func (p *portReader) explain(ctx context.Context, err error) error {
	var wrapped *url.Error
	if errors.As(err, &wrapped) {
		// Its URL may be one that a redirect chose.
		err = wrapped.Err
	}
	base := p.address.URLs[0]
	switch {
	case ctx.Err() != nil:
		return errNoReply
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, errRedirect):
		return err
	case strings.HasPrefix(greeting(ctx, net.JoinHostPort(p.host(), base.Port()), ""), "INFO {"):
		return fmt.Errorf(`this is a NATS client port: the server greets with "INFO {...}"; use nats://%s, or the monitoring port (often 8222)`, base.Host)
	case strings.Contains(err.Error(), "malformed"), strings.Contains(err.Error(), "failed to parse Location"):
		// These errors quote the peer.
		return errors.New("the reply is not valid HTTP")
	default:
		return err
	}
}

var errNoReply = errors.New("timed out with no reply")

// greeting returns the first line that a port sends, to tell what kind of port it is.
func greeting(ctx context.Context, address, prompt string) string {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return ""
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, prompt); err != nil {
		return ""
	}
	line, _ := bufio.NewReader(io.LimitReader(conn, 64)).ReadString('\n')
	return strings.TrimSpace(line)
}
