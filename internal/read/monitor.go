package read

import (
	"cmp"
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
	healthzPage  page = "healthz"
)

// query narrows a page. Its JSON is the system account's form of the request.
type query struct {
	Account         string `json:"account,omitempty"`
	Streams         bool   `json:"streams,omitempty"`
	Config          bool   `json:"config,omitempty"`
	Consumers       bool   `json:"consumer,omitempty"`
	DirectConsumers bool   `json:"direct_consumer,omitempty"`
	Details         bool   `json:"details,omitempty"`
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
	rows       rowTable
	recovery   recovery
	shutdown   shutdownWatch
	imports    map[string]cachedImports

	// From the latest read.
	varz   *wireVarz
	server *snapshot.Server
}

// serverReading is one server and its streams, before they are merged with the others.
type serverReading struct {
	monitor *monitor
	server  *snapshot.Server
	clock   snapshot.Clock
	streams []*streamRow
	// unloaded are the streams that the server should have, and failed to load.
	unloaded []accountStream
}

// read takes the rest of a server's data, given its varz. It fails only without JetStream's data.
func (m *monitor) read(ctx context.Context, varz *wireVarz, reachedAt string, notes *findings) (*serverReading, error) {
	m.varz, m.server = varz, varz.server(reachedAt, notes)
	result := &serverReading{monitor: m, server: m.server}
	m.readConnections(ctx, notes)
	if !m.server.JetStream {
		return result, nil
	}
	m.recovery.refresh(ctx, m.endpoint, varz.ID)
	withConfig := m.configs.due(varz, len(m.rows.sorted), time.Now())
	current, err := m.readStreams(ctx, result, withConfig, notes)
	if err == nil && !current {
		_, err = m.readStreams(ctx, result, true, notes)
	}
	result.unloaded = m.recovery.unloaded(result.streams)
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
	} else if err := fetchInto(ctx, m.endpoint, gatewayzPage, query{}, &gatewayz); fetched(cmp.Or(err, gatewayz.check()), gatewayz.ID) {
		m.server.Gateways = snapshot.Known(gatewayz.gateways())
	}
	var leafz wireLeafz
	if m.varz.LeafCount == 0 {
		m.server.Leafs.Known = true
	} else if err := fetchInto(ctx, m.endpoint, leafzPage, query{}, &leafz); fetched(err, leafz.ID) {
		if leafz.dropLongNames() {
			notes.miss("server %q: skipped a leaf connection: %v", m.server.Label, errLongName)
		}
		m.server.Leafs = snapshot.Known(leafz.leafs(m.varz.Leaf.Remotes))
	}
}

var errOtherServer = errors.New("the reply is not from the server that answered varz; " +
	"give each server's own monitoring port, not a load balancer")

const (
	// allAccounts asks for them in one reply. On 2.10 the pages of /jsz overlap, and miss accounts at random.
	allAccounts = 1 << 30
	// defaultPage is how many accounts a server gives when it is not told.
	defaultPage = 1024
)

// readJsz passes every row of /jsz to the visitor.
func (m *monitor) readJsz(ctx context.Context, q query, visitor jszVisitor) (*wireJsz, snapshot.Clock, error) {
	q.Limit = allAccounts
	clock := snapshot.Clock{Window: snapshot.Window{Asked: m.clock.now()}}
	body, err := m.endpoint.open(ctx, jszPage, q)
	if err != nil {
		return nil, clock, fmt.Errorf("jsz: %w", err)
	}
	defer body.Close()
	// The server has taken all its readings before it sends the first byte.
	clock.Answered = m.clock.now()
	jsz, err := walkJsz(body, m.replyLimit, visitor)
	switch {
	case err != nil:
		return nil, clock, fmt.Errorf("jsz: %w", err)
	case jsz.ID != m.varz.ID:
		return nil, clock, fmt.Errorf("jsz: %w", errOtherServer)
	case jsz.listed == defaultPage && jsz.Accounts > defaultPage:
		return nil, clock, errors.New("jsz: it lists only the first 1024 accounts; is a proxy dropping the query?")
	}
	clock.Now = snapshot.StampOf(jsz.Now)
	return &jsz.wireJsz, clock, nil
}

// readStreams reports whether the cached configs still explain the streams.
func (m *monitor) readStreams(ctx context.Context, result *serverReading, withConfig bool, notes *findings) (bool, error) {
	rows := &rowReader{
		server: m.server, holders: []*snapshot.Server{m.server}, notes: notes, whole: true,
		table: &m.rows, all: make([]*streamRow, 0, len(m.rows.sorted)),
		mostLinks: int(max(m.replyLimit, DefaultReplyLimit) / leastLinkBytes),
	}
	result.streams, m.server.StreamsListed, m.server.Accounts = nil, false, nil
	m.rows.begin()
	jsz, clock, err := m.readJsz(ctx, query{Streams: true, Config: withConfig}, rows)
	if err == nil && rows.links > rows.mostLinks {
		err = fmt.Errorf("jsz: the reply has more links than max_reply_size allows (%d)", rows.mostLinks)
	}
	if err != nil {
		return false, err
	}
	result.streams, result.clock = m.rows.end(rows.all), clock
	for _, row := range result.streams {
		row.Clock = clock
	}
	if jsz.Disabled {
		rows.miss("JetStream is configured but not running")
	} else {
		jsz.addStats(m.server, m.varz.Version, notes)
	}
	if rows.whole && len(result.streams) == 0 && jsz.Streams > 1 {
		rows.miss("it counts streams but lists none; is a proxy dropping the query?")
	}
	if rows.whole {
		if err := m.shutdown.check(ctx, m.endpoint, result, time.Now()); err != nil {
			rows.miss(err.Error())
		}
	}
	m.server.StreamsListed = rows.whole

	if withConfig {
		m.configs.replace(m.varz, result.streams, time.Now())
	}
	return applyConfigs(result.streams) || withConfig, nil
}
