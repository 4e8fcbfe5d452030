package read

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// page is a kind of monitoring data.
type page string

const (
	varzPage     page = "varz"
	jszPage      page = "jsz"
	gatewayzPage page = "gatewayz"
	leafzPage    page = "leafz"
	accountzPage page = "accountz"
)

// query narrows a page. Its JSON is the system account's form of the request.
type query struct {
	Account         string `json:"account,omitempty"`
	Streams         bool   `json:"streams,omitempty"`
	Config          bool   `json:"config,omitempty"`
	Consumers       bool   `json:"consumer,omitempty"`
	DirectConsumers bool   `json:"direct_consumer,omitempty"`
	Offset          int    `json:"offset,omitempty"`
	Limit           int    `json:"limit,omitempty"`
}

// endpoint serves one server's monitoring data, over HTTP or through the system account.
type endpoint interface {
	// open gives a reply as it arrives, and fetch gives a page whole.
	open(ctx context.Context, page page, q query) (io.ReadCloser, error)
	fetch(ctx context.Context, page page, q query) ([]byte, error)
}

func fetchInto[T any](ctx context.Context, from endpoint, page page, q query, into *T) error {
	data, err := from.fetch(ctx, page, q)
	if err == nil {
		err = decode(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", page, err)
	}
	return nil
}

// monitor reads one server. It is used by one goroutine at a time.
type monitor struct {
	endpoint   endpoint
	replyLimit int64
	clock      *clock
	configs    configCache
	imports    map[string]cachedImports

	// From the latest read.
	varz   *wireVarz
	server *snapshot.Server
	// rows are used again by the next read, which halves a gather's garbage.
	rows []*streamRow
}

// serverReading is one server and its streams, before they are merged with the others.
type serverReading struct {
	monitor *monitor
	server  *snapshot.Server
	clock   snapshot.Clock
	streams []*streamRow
}

// streamRow is one replica's reading of a stream.
type streamRow struct {
	snapshot.Stream
	// peers names the other replicas.
	peers []string
}

// read takes the rest of a server's data, given its varz. It fails only without JetStream's data.
func (m *monitor) read(ctx context.Context, varz *wireVarz, reachedAt string, notes *findings) (*serverReading, error) {
	m.varz, m.server = varz, varz.server(reachedAt, notes)
	result := &serverReading{monitor: m, server: m.server}
	m.readConnections(ctx, notes)
	if !m.server.JetStream {
		return result, nil
	}
	withConfig := m.configs.due(varz, time.Now())
	current, err := m.readStreams(ctx, result, withConfig, notes)
	if err == nil && !current {
		_, err = m.readStreams(ctx, result, true, notes)
	}
	return result, err
}

func (m *monitor) readConnections(ctx context.Context, notes *findings) {
	fetched := func(err error, id string) bool {
		if err == nil && id != m.varz.ID {
			err = errOtherServer
		}
		if err != nil {
			notes.miss("server %q: %v", m.server.Label, err)
		}
		return err == nil
	}
	var gatewayz wireGatewayz
	if m.varz.Gateway.Name == "" {
		m.server.Gateways.Known = true
	} else if err := fetchInto(ctx, m.endpoint, gatewayzPage, query{}, &gatewayz); fetched(err, gatewayz.ID) {
		m.server.Gateways = snapshot.Known(gatewayz.gateways())
	}
	var leafz wireLeafz
	if m.varz.LeafCount == 0 {
		m.server.Leafs.Known = true
	} else if err := fetchInto(ctx, m.endpoint, leafzPage, query{}, &leafz); fetched(err, leafz.ID) {
		m.server.Leafs = snapshot.Known(leafz.leafs(m.varz.Leaf.Remotes))
	}
}

var errOtherServer = errors.New("the reply is not from the server that answered varz; " +
	"give each server's own monitoring port, not a load balancer")

// accountsPerPage is also the server's default.
const accountsPerPage = 1024

// eachJszPage reads every page of /jsz, and calls done after each. Not all versions give a total,
// so a short page is the last.
func (m *monitor) eachJszPage(ctx context.Context, q query, visitor jszVisitor, done func(*wireJsz, snapshot.Clock)) error {
	var lastAccount string
	for q.Limit = accountsPerPage; ; q.Offset += accountsPerPage {
		window := snapshot.Window{Asked: m.clock.now()}
		body, err := m.endpoint.open(ctx, jszPage, q)
		if err != nil {
			return fmt.Errorf("jsz: %w", err)
		}
		// The server has taken all its readings before it sends the first byte.
		window.Answered = m.clock.now()
		jsz, err := walkJsz(body, m.replyLimit, visitor)
		body.Close()
		switch {
		case err != nil:
			return fmt.Errorf("jsz: %w", err)
		case jsz.ID != m.varz.ID:
			return fmt.Errorf("jsz: %w", errOtherServer)
		case jsz.accounts > 0 && q.Offset > 0 && jsz.lastAccount == lastAccount:
			return errors.New("jsz: a page came twice; is a proxy dropping the query?")
		}
		done(&jsz.wireJsz, snapshot.Clock{Window: window, Now: snapshot.StampOf(jsz.Now)})
		if jsz.accounts < accountsPerPage || q.Account != "" {
			return nil
		}
		lastAccount = jsz.lastAccount
	}
}

// readStreams reports whether the cached configs still explain the streams.
func (m *monitor) readStreams(ctx context.Context, result *serverReading, withConfig bool, notes *findings) (bool, error) {
	rows := &rowReader{server: m.server, holders: []*snapshot.Server{m.server}, notes: notes, all: m.rows[:0], whole: true}
	result.streams, m.server.StreamsListed = nil, false
	var announced, paged int
	err := m.eachJszPage(ctx, query{Streams: true, Config: withConfig}, rows, func(jsz *wireJsz, clock snapshot.Clock) {
		result.clock, announced = clock, jsz.Streams
		for ; paged < len(rows.all); paged++ {
			rows.all[paged].Clock = clock
		}
		if jsz.Disabled {
			rows.miss("JetStream is configured but not running")
		} else {
			jsz.addStats(m.server, m.varz.Version, notes)
		}
	})
	// Keep no more than this reading needed.
	m.rows = rows.all[:paged]
	clear(m.rows[paged:cap(m.rows)])
	switch {
	case err != nil && paged == 0:
		return false, err
	case err != nil:
		rows.miss(err.Error())
	case rows.whole && paged == 0 && announced > 1:
		rows.miss("it counts streams but lists none; is a proxy dropping the query?")
	}
	result.streams, m.server.StreamsListed = m.rows, rows.whole

	if withConfig {
		m.configs.replace(m.varz, result.streams, rows.whole, time.Now())
	}
	return m.configs.apply(result.streams) || withConfig, nil
}
