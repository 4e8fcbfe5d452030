package probe

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/wire"
)

// separateAccounts is the most accounts whose consumers are asked for one by one.
const separateAccounts = 4

// consumerRow is one replica's list of a stream's consumers.
type consumerRow struct {
	wire.StreamConsumers
	server string
	clock  snapshot.Clock
}

// eachConsumerRow asks every server that holds one of the streams. It calls use from one goroutine at a time.
func (p *Prober) eachConsumerRow(ctx context.Context, streams []*snapshot.Stream, q transport.Query, warnings *findings.List, use func(*snapshot.Stream, consumerRow)) {
	held := map[*snapshot.Server][]*snapshot.Stream{}
	for _, stream := range streams {
		for _, holder := range stream.Holders {
			held[holder] = append(held[holder], stream)
		}
	}
	var mu sync.Mutex
	q.Streams, q.Consumers = true, true
	transport.EachIn(slices.Collect(maps.Keys(held)), siteOfServer, concurrentServers, func(server *snapshot.Server) {
		for account, wanted := range byAccount(held[server]) {
			rows, clock, err := readConsumers(ctx, p.monitors[server], q, account, wanted)
			if err != nil {
				warnings.Addf("cannot read consumers from server %s: %v", server.Label, err)
				continue
			}
			mu.Lock()
			for _, stream := range wanted {
				if row, ok := rows[stream.Key.InAccount()]; ok {
					use(stream, consumerRow{row, server.Name, clock})
				}
			}
			mu.Unlock()
		}
	})
}

// byAccount groups the streams into requests. The account "" stands for all.
func byAccount(streams []*snapshot.Stream) map[string][]*snapshot.Stream {
	requests := map[string][]*snapshot.Stream{}
	for _, stream := range streams {
		requests[stream.Key.Account] = append(requests[stream.Key.Account], stream)
	}
	if len(requests) > separateAccounts {
		return map[string][]*snapshot.Stream{"": streams}
	}
	return requests
}

func readConsumers(ctx context.Context, monitor *transport.Monitor, q transport.Query, account string, streams []*snapshot.Stream) (rows map[snapshot.AccountStream]wire.StreamConsumers, clock snapshot.Clock, err error) {
	names := map[string]bool{}
	for _, stream := range streams {
		names[stream.Key.Name] = true
	}
	q.Account = account
	clock, err = monitor.ReadJsz(ctx, q, func(body io.Reader) (jsz *wire.Jsz, err error) {
		jsz, rows, err = wire.ReadConsumers(body, monitor.ReplyLimit, names)
		return jsz, err
	})
	return rows, clock, err
}
