package transport

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/wire"
)

// Page is a kind of monitoring data.
type Page string

// The pages that are read.
const (
	Varz     Page = "varz"
	Jsz      Page = "jsz"
	Gatewayz Page = "gatewayz"
	Leafz    Page = "leafz"
	Accountz Page = "accountz"
	Healthz  Page = "healthz"
)

// Query narrows a page. Its JSON is the system account's form of the request.
type Query struct {
	Account         string `json:"account,omitempty"`
	Streams         bool   `json:"streams,omitempty"`
	Config          bool   `json:"config,omitempty"`
	Consumers       bool   `json:"consumer,omitempty"`
	DirectConsumers bool   `json:"direct_consumer,omitempty"`
	Details         bool   `json:"details,omitempty"`
	Limit           int    `json:"limit,omitempty"`
}

// Endpoint serves one server's monitoring data, over HTTP or through the system account.
type Endpoint interface {
	// open gives a reply as it arrives, and fetch gives a page whole.
	open(ctx context.Context, page Page, q Query) (io.ReadCloser, error)
	fetch(ctx context.Context, page Page, q Query) ([]byte, error)
}

// Fetch decodes a page that is small enough to hold whole.
func Fetch[T any](ctx context.Context, from Endpoint, page Page, q Query, into *T) error {
	data, err := from.fetch(ctx, page, q)
	if err == nil {
		err = wire.Decode(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", page, err)
	}
	return nil
}

// Monitor is the way to the monitoring data of a server that has just given its varz.
// It is used by one goroutine at a time.
type Monitor struct {
	Endpoint   Endpoint
	Varz       *wire.Varz
	Clock      *Clock
	ReplyLimit int64
}

// CheckID refuses a page that has another server's id.
func (m *Monitor) CheckID(id string) error {
	if id != m.Varz.ID {
		return errors.New("the reply is not from the server that answered varz; give each server's own monitoring port, not a load balancer")
	}
	return nil
}

// allAccounts asks for them in one reply. On 2.10 the pages of /jsz overlap, and miss accounts at random.
const allAccounts = 1 << 30

// ReadJsz passes /jsz to decodeBody as it arrives, and gives the server's clock.
func (m *Monitor) ReadJsz(ctx context.Context, q Query, decodeBody func(io.Reader) (*wire.Jsz, error)) (snapshot.Clock, error) {
	q.Limit = allAccounts
	window := snapshot.Window{Asked: m.Clock.Now()}
	body, err := m.Endpoint.open(ctx, Jsz, q)
	if err != nil {
		return snapshot.Clock{}, fmt.Errorf("jsz: %w", err)
	}
	defer body.Close()
	// The server has taken all its readings before it sends the first byte.
	window.Answered = m.Clock.Now()
	jsz, err := decodeBody(body)
	if err == nil {
		err = m.CheckID(jsz.ID)
	}
	if err != nil {
		return snapshot.Clock{}, fmt.Errorf("jsz: %w", err)
	}
	return snapshot.Clock{Window: window, Now: snapshot.StampOf(jsz.Now)}, nil
}
