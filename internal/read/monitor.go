package read

import (
	"context"
	"errors"
	"fmt"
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
	// fetch returns a page's JSON, which is valid until the next call.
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
	endpoint endpoint
	configs  configCache
	imports  map[string]cachedImports

	// From the latest read.
	varz   *wireVarz
	server *snapshot.Server
}

// serverReading is one server and its streams, before they are merged with the others.
type serverReading struct {
	monitor *monitor
	server  *snapshot.Server
	clock   snapshot.Clock
	streams []streamRow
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

// eachJszPage reads every page of /jsz. Not all versions give a total, so a short page is the last.
func eachJszPage[Stream any](ctx context.Context, m *monitor, q query, use func(*wireJsz[Stream], snapshot.Clock)) error {
	var lastAccount string
	for q.Limit = accountsPerPage; ; q.Offset += accountsPerPage {
		asked := time.Now()
		data, err := m.endpoint.fetch(ctx, jszPage, q)
		if err != nil {
			return fmt.Errorf("jsz: %w", err)
		}
		answered := time.Now()
		jsz, err := decodeJsz[Stream](data)
		if err == nil && jsz.ID != m.varz.ID {
			err = errOtherServer
		}
		if err != nil {
			return fmt.Errorf("jsz: %w", err)
		}
		count := len(jsz.Accounts)
		if count > 0 && q.Offset > 0 && jsz.Accounts[count-1].ID == lastAccount {
			return errors.New("jsz: a page came twice; is a proxy dropping the query?")
		}
		use(jsz, snapshot.Clock{Window: snapshot.Window{Asked: asked, Answered: answered}, Now: jsz.Now})
		if count < accountsPerPage || q.Account != "" {
			return nil
		}
		lastAccount = jsz.Accounts[count-1].ID
	}
}

// readStreams reports whether the cached configs still explain the streams.
func (m *monitor) readStreams(ctx context.Context, result *serverReading, withConfig bool, notes *findings) (bool, error) {
	var rows []streamRow
	var announced int
	whole := true
	err := eachJszPage(ctx, m, query{Streams: true, Config: withConfig}, func(jsz *wireJsz[wireStream], clock snapshot.Clock) {
		result.clock, announced = clock, jsz.Streams
		if jsz.Disabled {
			whole = false
			notes.miss("server %q: JetStream is configured but not running", m.server.Label)
			return
		}
		jsz.addStats(m.server, m.varz.Version, notes)
		var usable bool
		rows, usable = m.appendRows(rows, jsz.Accounts, clock, notes)
		whole = whole && usable
	})
	if whole && err == nil && len(rows) == 0 && announced > 1 {
		whole = false
		notes.miss("server %q counts streams but lists none; is a proxy dropping the query?", m.server.Label)
	}
	if err != nil && len(rows) == 0 {
		return false, err
	} else if err != nil {
		whole = false
		notes.miss("server %q: %v", m.server.Label, err)
	}
	result.streams, m.server.StreamsListed = rows, whole

	if withConfig {
		m.configs.replace(m.varz, rows, whole, time.Now())
	}
	return m.configs.apply(rows) || withConfig, nil
}

// appendRows converts a page's streams, and reports whether all of them could be used.
func (m *monitor) appendRows(rows []streamRow, accounts []wireAccount[wireStream], clock snapshot.Clock, notes *findings) ([]streamRow, bool) {
	total := len(rows)
	for _, account := range accounts {
		total += len(account.Streams)
	}
	rows = append(make([]streamRow, 0, total), rows...)
	holders := []*snapshot.Server{m.server}
	usable := true
	for _, account := range accounts {
		for i := range account.Streams {
			wire := &account.Streams[i]
			if !wire.usable() || account.ID == "" {
				usable = false
				notes.miss("server %q: skipped a stream of account %q that could not be decoded", m.server.Label, account.ID)
				continue
			}
			rows = rows[:len(rows)+1]
			row := &rows[len(rows)-1]
			row.Key.Scope = snapshot.Scope{Site: m.server.Site, Account: account.ID}
			row.AccountName, row.Clock, row.Holders = account.Name, clock, holders
			switch {
			case m.server.Standalone || wire.Cluster.Leader == m.server.Name:
				row.Role = snapshot.Leader
			case wire.Cluster.Leader != "":
				row.Role = snapshot.Follower
			}
			wire.fill(&row.Stream, notes)
			if wire.Config != nil {
				row.Config = wire.Config.config(notes)
			}
			for _, replica := range wire.Cluster.Replicas {
				row.peers = append(row.peers, replica.Name)
			}
		}
	}
	return rows, usable
}
