package read

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/jsm.go/api"

	"github.com/natslag/natslag/internal/snapshot"
)

// separateAccounts is the most accounts whose consumers are asked for one by one.
const separateAccounts = 4

// consumerList is what one server, or one account user, has of an origin's consumers.
type consumerList struct {
	// led leaves out those that another server leads: a follower's `num_pending` is always 0.
	led []snapshot.SyncConsumer
	// paused has every consumer that could serve a link, by name.
	paused map[string]bool
}

// addConsumers asks each replica of an origin. Without monitoring data, only a consumer that the user made can be read.
func (v *View) addConsumers(ctx context.Context, requests []snapshot.ConsumerRequest, notes *findings) {
	var mu sync.Mutex
	lists := map[*snapshot.Stream][]consumerList{}
	add := func(origin *snapshot.Stream, list consumerList) {
		mu.Lock()
		defer mu.Unlock()
		lists[origin] = append(lists[origin], list)
	}
	origins := map[*monitor][]*snapshot.Stream{}
	var byName []snapshot.ConsumerRequest
	for _, request := range requests {
		for _, holder := range request.Origin.Holders {
			origins[v.monitors[holder]] = append(origins[v.monitors[holder]], request.Origin)
		}
		if len(request.Origin.Holders) == 0 && len(request.Own) > 0 {
			byName = append(byName, request)
		}
	}
	eachConcurrently(slices.Collect(maps.Keys(origins)), concurrentServers, func(m *monitor) { m.readConsumers(ctx, origins[m], notes, add) })
	eachConcurrently(byName, concurrentProbes, func(request snapshot.ConsumerRequest) {
		if list, err := v.accounts[request.Origin.ListedBy].api.consumers(ctx, request); err == nil {
			add(request.Origin, list)
		} else {
			notes.warn("cannot read a link's own consumer: %v", err)
		}
	})
	for _, request := range requests {
		fileConsumers(request, lists[request.Origin])
	}
}

func fileConsumers(request snapshot.ConsumerRequest, lists []consumerList) {
	origin := request.Origin
	origin.Consumers = map[string][]snapshot.SyncConsumer{}
	paused := map[string]bool{}
	for _, list := range lists {
		for _, consumer := range list.led {
			origin.Consumers[consumer.CopyName] = append(origin.Consumers[consumer.CopyName], consumer)
		}
		for name, is := range list.paused {
			paused[name] = paused[name] || is
		}
	}
	everyReplica := len(lists) > 0 && (len(origin.Holders) == 0 || origin.Config != nil && len(lists) >= origin.Config.Replicas)
	for _, name := range request.Own {
		if is, exists := paused[name]; is {
			origin.PausedConsumers = append(origin.PausedConsumers, name)
		} else if !exists && everyReplica {
			origin.MissingConsumers = append(origin.MissingConsumers, name)
		}
	}
}

// consumers reads an origin's consumers by name. The replies are small enough to cross a leaf.
func (j *jetStreamAPI) consumers(ctx context.Context, request snapshot.ConsumerRequest) (consumerList, error) {
	origin, list := request.Origin, consumerList{paused: map[string]bool{}}
	for _, name := range request.Own {
		subject := fmt.Sprintf(api.JSApiConsumerInfoT, origin.Key.Name, name)
		if !j.publish.allow(j.subject(subject)) {
			return list, fmt.Errorf("%w: allow %s", errDenied, j.subject(fmt.Sprintf(api.JSApiConsumerInfoT, "*", "*")))
		}
		data, window, err := j.call(ctx, subject, nil)
		var info wireConsumerInfo
		if err == nil {
			err = decode(data, &info)
		}
		switch {
		case err != nil:
			return list, err
		case info.Error != nil && info.Error.ErrCode == codeNoConsumer:
			continue
		case info.Error != nil:
			return list, serverSays(info.Error)
		}
		list.paused[name] = info.Paused
		if c := info.Cluster; info.servesACopy() && (c == nil || c.Leader != "" && c.hearsMajority()) {
			consumer := info.syncConsumer(origin.State.FirstSeq, origin.State.LastSeq)
			consumer.Clock = snapshot.Clock{Window: window, Now: snapshot.StampOf(info.Now)}
			list.led = append(list.led, consumer)
		}
	}
	return list, nil
}

// readConsumers passes on the sync consumers that this server has of the origins.
func (m *monitor) readConsumers(ctx context.Context, origins []*snapshot.Stream, notes *findings, add func(*snapshot.Stream, consumerList)) {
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
		rows := &consumerReader{server: m.server.Name, wanted: wanted, found: map[*snapshot.Stream]consumerList{}, unowned: map[string]consumerList{}}
		_, clock, err := m.readJsz(ctx, q, rows)
		if err != nil {
			notes.warn("cannot read sync consumers from server %s: %v", m.server.Label, err)
			continue
		}
		for origin, list := range rows.found {
			for i := range list.led {
				list.led[i].Clock = clock
			}
			add(origin, list)
		}
	}
}

// consumerReader keeps the sync consumers of the origins that are wanted, as their rows arrive.
type consumerReader struct {
	server string
	wanted map[accountStream]*snapshot.Stream
	found  map[*snapshot.Stream]consumerList
	// unowned has the streams of the account under way, by name.
	unowned map[string]consumerList
}

func (c *consumerReader) stream(data []byte) {
	// Most rows are of streams that nothing copies.
	if !bytes.Contains(data, []byte(`consumer_detail"`)) {
		c.unowned[nameIn(data)] = consumerList{}
		return
	}
	var row wireStreamConsumers
	if decode(data, &row) == nil {
		c.unowned[row.Name] = row.list(c.server)
	}
}

func (c *consumerReader) account(id, _ string) {
	for name, list := range c.unowned {
		if origin := c.wanted[accountStream{id, name}]; origin != nil {
			c.found[origin] = list
		}
	}
	clear(c.unowned)
}

func (w *wireStreamConsumers) list(server string) consumerList {
	found := consumerList{paused: map[string]bool{}}
	// A copy of a work queue pulls through a durable consumer.
	for _, list := range [][]wireConsumer{w.Direct, w.Durable} {
		for i := range list {
			c := &list[i]
			if !c.servesACopy() {
				continue
			}
			if found.paused[c.Name] = c.Paused; c.Cluster == nil || c.Cluster.ledBy(server) {
				found.led = append(found.led, c.syncConsumer(w.State.FirstSeq, w.State.LastSeq))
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
