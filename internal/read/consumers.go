package read

import (
	"bytes"
	"cmp"
	"context"
	"slices"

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
		rows := &consumerReader{server: m.server.Name, wanted: wanted, found: map[*snapshot.Stream][]snapshot.SyncConsumer{}}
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
	server string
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
	c.unowned[row.Name] = row.syncConsumers(c.server)
}

func (c *consumerReader) account(id, _ string) {
	for name, all := range c.unowned {
		if origin := c.wanted[accountStream{id, name}]; origin != nil {
			c.found[origin] = all
		}
	}
	clear(c.unowned)
}

// syncConsumers leaves out those that another server leads: a follower's `num_pending` is always 0.
func (w *wireStreamConsumers) syncConsumers(server string) []snapshot.SyncConsumer {
	var found []snapshot.SyncConsumer
	// A copy of a work queue pulls through a durable consumer.
	for _, list := range [][]wireConsumer{w.Direct, w.Durable} {
		for i := range list {
			if c := &list[i]; c.servesACopy() && (c.Cluster == nil || c.Cluster.ledBy(server)) {
				found = append(found, c.syncConsumer(w.State.FirstSeq, w.State.LastSeq))
			}
		}
	}
	return found
}

const flowControlAcks = "flow_control"

func (c *wireConsumer) servesACopy() bool {
	names := &c.Config.Metadata
	return (names.MirrorName != "" || names.SourceName != "" || c.Config.AckPolicy == flowControlAcks) && c.Pending < plausible
}

func (c *wireConsumer) syncConsumer(first, head uint64) snapshot.SyncConsumer {
	names := &c.Config.Metadata
	filters := slices.Sorted(slices.Values(append(c.Config.Filters, c.Config.Filter)))
	return snapshot.SyncConsumer{
		Name: c.Name, Created: snapshot.StampOf(c.Created),
		CopyDomain:  cmp.Or(names.MirrorDomain, names.SourceDomain),
		CopyAccount: cmp.Or(names.MirrorAccount, names.SourceAccount),
		CopyName:    cmp.Or(names.MirrorName, names.SourceName),
		Filters:     slices.DeleteFunc(filters, func(f string) bool { return f == "" || f == ">" }),
		StartSeq:    c.Config.StartSeq, StartTime: snapshot.StampOf(c.Config.StartTime),
		Durable: c.Config.AckPolicy == flowControlAcks,
		Sent:    c.Delivered.Sent, Reached: c.Delivered.Reached, Pending: c.Pending, LastSent: snapshot.StampOf(c.Delivered.LastSent),
		First: first, Head: head,
	}
}
