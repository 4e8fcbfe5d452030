package read

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

// durableRows is what some replicas have of a stream's durable consumers, by name.
type durableRows struct {
	resume   map[string]uint64
	replicas int
}

// take trusts a consumer's leader over its followers, whose positions are only older.
func (d *durableRows) take(c *wireConsumer, leads bool) {
	if c.Config.Durable == "" || c.servesACopy() || checkNames(c.Name) != nil {
		return
	}
	if _, have := d.resume[c.Name]; have && !leads {
		return
	}
	d.resume[c.Name] = c.AckFloor.Reached + 1
	if c.Delivered.Sent == 0 {
		// It stands where it was told to start.
		d.resume[c.Name] = c.Delivered.Reached + 1
	}
}

func (d *durableRows) list() snapshot.Maybe[[]snapshot.Durable] {
	var all []snapshot.Durable
	for name, resume := range d.resume {
		all = append(all, snapshot.Durable{Name: name, Resume: resume})
	}
	slices.SortFunc(all, func(a, b snapshot.Durable) int { return cmp.Compare(a.Name, b.Name) })
	return snapshot.Known(all)
}

// addDurables needs every replica's monitoring data, since a consumer may be on any one. Failing that, it asks an account user.
func (v *View) addDurables(ctx context.Context, streams []*snapshot.Stream, notes *findings) {
	found := map[*snapshot.Stream]*durableRows{}
	for _, stream := range streams {
		found[stream] = &durableRows{resume: map[string]uint64{}}
	}
	v.eachConsumerRow(ctx, streams, query{Config: true}, notes, func(stream *snapshot.Stream, row consumerRow) {
		found[stream].replicas++
		for i := range row.Durable {
			found[stream].take(&row.Durable[i], row.Durable[i].ledBy(row.server))
		}
	})
	eachConcurrently(streams, concurrentPages, func(stream *snapshot.Stream) {
		user := v.accounts[stream.ListedBy]
		if stream.Config != nil && found[stream].replicas >= max(stream.Config.Replicas, 1) {
			stream.Durables = found[stream].list()
		} else if user != nil {
			var err error
			if stream.Durables, err = user.api.durables(ctx, stream.Key.Name); err != nil {
				notes.warn("cannot read durable consumers: %v", err)
			}
		}
	})
}

// durables asks for one consumer at a time, so that no reply is too large for a leaf.
func (j *jetStreamAPI) durables(ctx context.Context, stream string) (none snapshot.Maybe[[]snapshot.Durable], err error) {
	subject := fmt.Sprintf(api.JSApiConsumerNamesT, stream)
	if !j.publish.allow(j.subject(subject)) {
		return none, fmt.Errorf("%w: allow %s", errDenied, j.subject(fmt.Sprintf(api.JSApiConsumerNamesT, "*")))
	}
	names := map[string]bool{}
	if _, err = eachPage(ctx, j, subject, func(page *wirePage[string], _ snapshot.Window) {
		for _, name := range page.Consumers {
			names[name] = true
		}
	}); err != nil {
		return none, err
	}
	var mu sync.Mutex
	rows := durableRows{resume: map[string]uint64{}}
	eachConcurrently(slices.Collect(maps.Keys(names)), concurrentProbes, func(name string) {
		info, _, failed := j.consumer(ctx, stream, name)
		mu.Lock()
		defer mu.Unlock()
		if err = cmp.Or(err, failed); info != nil {
			rows.take(&info.wireConsumer, true)
		}
	})
	if err != nil {
		return none, err
	}
	return rows.list(), nil
}
