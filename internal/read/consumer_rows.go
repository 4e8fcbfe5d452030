package read

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

// separateAccounts is the most accounts whose consumers are asked for one by one.
const separateAccounts = 4

// consumerRow is one replica's list of a stream's consumers.
type consumerRow struct {
	wireStreamConsumers
	server string
	clock  snapshot.Clock
}

// eachConsumerRow asks every server that holds one of the streams. It calls use from one goroutine at a time.
func (v *View) eachConsumerRow(ctx context.Context, streams []*snapshot.Stream, q query, notes *findings, use func(*snapshot.Stream, consumerRow)) {
	held := map[*monitor]map[accountStream]*snapshot.Stream{}
	for _, stream := range streams {
		for _, holder := range stream.Holders {
			m := v.monitors[holder]
			if held[m] == nil {
				held[m] = map[accountStream]*snapshot.Stream{}
			}
			held[m][accountStream{stream.Key.Account, stream.Key.Name}] = stream
		}
	}
	var mu sync.Mutex
	q.Streams, q.Consumers = true, true
	eachConcurrently(slices.Collect(maps.Keys(held)), concurrentServers, func(m *monitor) {
		found := m.readConsumerRows(ctx, q, held[m], notes)
		mu.Lock()
		defer mu.Unlock()
		for stream, row := range found {
			use(stream, row)
		}
	})
}

func (m *monitor) readConsumerRows(ctx context.Context, q query, wanted map[accountStream]*snapshot.Stream, notes *findings) map[*snapshot.Stream]consumerRow {
	accounts, names := map[string]bool{}, map[string]bool{}
	for key := range wanted {
		accounts[key.account], names[key.stream] = true, true
	}
	if len(accounts) > separateAccounts {
		accounts = map[string]bool{"": true}
	}
	found := map[*snapshot.Stream]consumerRow{}
	for q.Account = range accounts {
		rows := &consumerReader{names: names, wanted: wanted, found: map[*snapshot.Stream]wireStreamConsumers{}}
		_, clock, err := m.readJsz(ctx, q, rows)
		if err != nil {
			notes.warn("cannot read consumers from server %s: %v", m.server.Label, err)
			continue
		}
		for stream, row := range rows.found {
			found[stream] = consumerRow{row, m.server.Name, clock}
		}
	}
	return found
}

// consumerReader keeps the rows of the streams that are wanted, as they arrive.
type consumerReader struct {
	names  map[string]bool
	wanted map[accountStream]*snapshot.Stream
	found  map[*snapshot.Stream]wireStreamConsumers
	// unowned has the streams of the account under way.
	unowned []wireStreamConsumers
}

func (c *consumerReader) stream(_ string, data []byte) {
	// Most rows are of other streams. A name that is escaped or clipped shows only when it is decoded.
	if name := nameIn(data); name != "" && len(name) < longestQuote && !c.names[name] && !strings.Contains(name, `\`) {
		return
	}
	var row wireStreamConsumers
	if decode(data, &row) == nil {
		c.unowned = append(c.unowned, row)
	}
}

func (c *consumerReader) account(id, _ string) {
	for _, row := range c.unowned {
		if stream := c.wanted[accountStream{id, row.Name}]; stream != nil {
			c.found[stream] = row
		}
	}
	c.unowned = nil
}

// consumer reads one by name, and gives nil if there is none. The reply is small enough to cross a leaf.
func (j *jetStreamAPI) consumer(ctx context.Context, stream, name string) (*wireConsumerInfo, snapshot.Clock, error) {
	subject := fmt.Sprintf(api.JSApiConsumerInfoT, stream, name)
	if !j.publish.allow(j.subject(subject)) {
		return nil, snapshot.Clock{}, fmt.Errorf("%w: allow %s", errDenied, j.subject(fmt.Sprintf(api.JSApiConsumerInfoT, "*", "*")))
	}
	data, window, err := j.call(ctx, subject, nil)
	info := &wireConsumerInfo{}
	if err == nil {
		err = decode(data, info)
	}
	if err == nil && info.Error != nil && info.Error.ErrCode != codeNoConsumer {
		err = serverSays(info.Error)
	}
	if err != nil || info.Error != nil {
		return nil, snapshot.Clock{}, err
	}
	return info, snapshot.Clock{Window: window, Now: snapshot.StampOf(info.Now)}, nil
}

func (c *wireConsumer) ledBy(server string) bool { return c.Cluster == nil || c.Cluster.ledBy(server) }
