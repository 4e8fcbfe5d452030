package probe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/wire"
)

// durables is what some replicas have of a stream's durable consumers, by name.
type durables map[string]durableReading

type durableReading struct {
	snapshot.Durable
	byLeader bool
}

// take trusts a consumer's leader. Without one it keeps the earliest position, since a replica that
// was made late can begin further on.
func (d durables) take(c *wire.Consumer, stream *snapshot.Stream, leads bool) {
	durable, ok := c.Durable(stream.State)
	// Only a leader counts what is pending.
	durable.Idle = durable.Idle && leads
	have, found := d[c.Name]
	earlier := !have.byLeader && durable.Resume < have.Resume
	better := !found || leads || earlier
	if ok && better {
		d[c.Name] = durableReading{durable, leads}
	}
}

func (d durables) list() snapshot.Maybe[[]snapshot.Durable] {
	var all []snapshot.Durable
	for _, name := range slices.Sorted(maps.Keys(d)) {
		all = append(all, d[name].Durable)
	}
	return snapshot.Known(all)
}

// addDurables needs every replica's monitoring data, since a consumer may be on any one. Failing that, it asks an account user.
func (p *Prober) addDurables(ctx context.Context, streams []*snapshot.Stream, warnings *findings.List) {
	found, replicas := map[*snapshot.Stream]durables{}, map[*snapshot.Stream]int{}
	for _, stream := range streams {
		found[stream] = durables{}
	}
	p.eachConsumerRow(ctx, streams, transport.Query{Config: true}, warnings, func(stream *snapshot.Stream, row consumerRow) {
		replicas[stream]++
		for i := range row.Durable {
			found[stream].take(&row.Durable[i], stream, row.Durable[i].LedBy(row.server))
		}
	})
	transport.EachIn(streams, func(stream *snapshot.Stream) snapshot.Site { return stream.Key.Site }, concurrentStreams, func(stream *snapshot.Stream) {
		if stream.Config != nil && replicas[stream] >= max(stream.Config.Replicas, 1) {
			stream.Durables = found[stream].list()
		} else if js := p.userFor(stream); js != nil {
			all, err := askForDurables(ctx, js, stream)
			if err != nil {
				warnings.Addf("cannot read durable consumers: %v", err)
				return
			}
			stream.Durables = all.list()
		}
	})
}

// askForDurables asks for one consumer at a time, so that no reply is too large for a leaf.
func askForDurables(ctx context.Context, js *transport.JetStream, stream *snapshot.Stream) (durables, error) {
	names, err := js.ConsumerNames(ctx, stream.Key.Name)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	all := durables{}
	transport.Each(names, concurrentProbes, func(name string) {
		info, _, failed := js.Consumer(ctx, stream.Key.Name, name)
		mu.Lock()
		defer mu.Unlock()
		err = cmp.Or(err, failed)
		if info != nil {
			all.take(&info.Consumer, stream, true)
		}
	})
	return all, err
}
