package read

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/natslag/natslag/internal/snapshot"
)

const (
	// importLife is how long imports are trusted while their links look well. In operator mode they
	// can change without a reload.
	importLife = 5 * time.Minute
	// importRefreshes bounds the requests that one gather spends on imports that are only old.
	importRefreshes = 2
	// separateAccounts is the most accounts whose consumers are asked for one by one.
	separateAccounts = 4
)

type cachedImports struct {
	imports      []snapshot.Import
	read         time.Time
	configLoaded time.Time
}

// readImports gives the imports of the accounts asked for. One that is true has a link in trouble.
func (m *monitor) readImports(ctx context.Context, accounts map[string]bool, notes *findings) map[string][]snapshot.Import {
	kept := make(map[string]cachedImports, len(accounts))
	result := make(map[string][]snapshot.Import, len(accounts))
	refreshes := importRefreshes
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		cached, found := m.imports[account]
		due := !found || accounts[account] || !cached.configLoaded.Equal(m.varz.ConfigLoaded)
		if !due && refreshes > 0 && time.Since(cached.read) > importLife {
			due, refreshes = true, refreshes-1
		}
		if due && ctx.Err() == nil {
			var accountz wireAccountz
			err := fetchInto(ctx, m.endpoint, accountzPage, query{Account: account}, &accountz)
			if err == nil && accountz.Account == nil {
				err = errors.New("accountz: the reply has no account")
			}
			if err != nil {
				notes.warn("cannot read imports from server " + m.server.Label + ": " + err.Error())
			} else {
				cached, found = cachedImports{accountz.imports(), time.Now(), m.varz.ConfigLoaded}, true
			}
		}
		if found {
			kept[account], result[account] = cached, cached.imports
		}
	}
	m.imports = kept
	return result
}

// readConsumers adds their sync consumers to origins that this server leads.
func (m *monitor) readConsumers(ctx context.Context, origins []*snapshot.Stream, notes *findings) {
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
				origin.Consumers = snapshot.Known(snapshot.SyncConsumers{Clock: clock, All: all})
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
