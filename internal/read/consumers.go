package read

import (
	"bytes"
	"context"

	"github.com/goccy/go-json"

	"github.com/natslag/natslag/internal/snapshot"
)

// separateAccounts is the most accounts whose consumers are asked for one by one.
const separateAccounts = 4

// readConsumers passes on the sync consumers that this server has of the origins.
func (m *monitor) readConsumers(ctx context.Context, origins []*snapshot.Stream, notes *findings, add func(*snapshot.Stream, []snapshot.SyncConsumer)) {
	wanted := map[accountStream]*snapshot.Stream{}
	accounts := map[string]bool{}
	for _, origin := range origins {
		wanted[accountStream{origin.Key.Account, origin.Key.Name}] = origin
		accounts[origin.Key.Account] = true
	}
	if len(accounts) > separateAccounts {
		accounts = map[string]bool{"": true}
	}
	for account := range accounts {
		// A consumer's metadata is in its config.
		q := query{Account: account, Streams: true, Consumers: true, DirectConsumers: true, Config: true}
		rows := &consumerReader{wanted: wanted, found: map[*snapshot.Stream][]snapshot.SyncConsumer{}}
		err := m.eachJszPage(ctx, q, rows, func(_ *wireJsz, clock snapshot.Clock) {
			for origin, all := range rows.found {
				for i := range all {
					all[i].Clock = clock
				}
				add(origin, all)
			}
			clear(rows.found)
		})
		if err != nil {
			notes.warn("cannot read sync consumers from server " + m.server.Label + ": " + err.Error())
		}
	}
}

// consumerReader keeps the sync consumers of the origins that are wanted, as their rows arrive.
type consumerReader struct {
	wanted map[accountStream]*snapshot.Stream
	found  map[*snapshot.Stream][]snapshot.SyncConsumer
	// unowned has the streams of the account under way, by name.
	unowned map[string][]snapshot.SyncConsumer
}

func (c *consumerReader) stream(data []byte) {
	// Most rows are of streams that nothing copies.
	var row wireStreamConsumers
	if !bytes.Contains(data, []byte(`consumer_detail"`)) || json.Unmarshal(data, &row) != nil {
		return
	}
	if c.unowned == nil {
		c.unowned = map[string][]snapshot.SyncConsumer{}
	}
	c.unowned[row.Name] = row.syncConsumers()
}

func (c *consumerReader) account(id, _ string) {
	for name, all := range c.unowned {
		if origin := c.wanted[accountStream{id, name}]; origin != nil {
			c.found[origin] = all
		}
	}
	clear(c.unowned)
}
