package read

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/natslag/natslag/internal/snapshot"
)

// mostByName is the most sync consumers that are read one by one, where a list of all consumers would also do.
const mostByName = 32

// consumerList is what one server, or one account user, has of an origin's consumers.
type consumerList struct {
	// led leaves out those that another server leads: a follower's `num_pending` is always 0.
	led []snapshot.SyncConsumer
	// paused has every consumer that could serve a link, by name.
	paused map[string]bool
}

// add takes a consumer as a replica with those first and last sequences shows it.
func (l *consumerList) add(c *wireConsumer, leads bool, clock snapshot.Clock, first, head uint64) {
	if !c.servesACopy() {
		return
	}
	if l.paused == nil {
		l.paused = map[string]bool{}
	}
	if l.paused[c.Name] = c.Paused; leads {
		consumer := c.syncConsumer(first, head)
		consumer.Clock = clock
		l.led = append(l.led, consumer)
	}
}

// addConsumers takes the cheapest way for each origin: by name, by a list, or by a list with configs.
func (v *View) addConsumers(ctx context.Context, requests []snapshot.ConsumerRequest, notes *findings) {
	var mu sync.Mutex
	lists := map[*snapshot.Stream][]consumerList{}
	byName := v.fewAndKnown(requests)
	eachConcurrently(requests, concurrentProbes, func(request snapshot.ConsumerRequest) {
		var list consumerList
		var read bool
		if len(request.Origin.Holders) == 0 {
			list, read = v.ownConsumers(ctx, request, notes)
		} else if byName {
			list, read = v.knownConsumers(ctx, request.Origin)
		}
		mu.Lock()
		defer mu.Unlock()
		if read {
			lists[request.Origin] = []consumerList{list}
		}
	})

	var listed []*snapshot.Stream
	withConfig := false
	for _, request := range requests {
		if origin := request.Origin; lists[origin] == nil && len(origin.Holders) > 0 {
			listed, withConfig = append(listed, origin), withConfig || !onlyDirect(request) || !v.direct.listed(origin)
		}
	}
	found, explained := v.listConsumers(ctx, listed, withConfig, notes)
	if !explained {
		found, _ = v.listConsumers(ctx, listed, true, notes)
	}
	for _, request := range requests {
		fileConsumers(request, append(lists[request.Origin], found[request.Origin]...))
	}
}

// onlyDirect reports whether the origin's links all pull through direct consumers, whose configs never change.
func onlyDirect(request snapshot.ConsumerRequest) bool {
	return len(request.Own) == 0 && request.Origin.Config != nil && !request.Origin.Config.Consumed()
}

// listConsumers reports whether the configs that are kept explain every direct consumer.
func (v *View) listConsumers(ctx context.Context, origins []*snapshot.Stream, withConfig bool, notes *findings) (_ map[*snapshot.Stream][]consumerList, explained bool) {
	lists, explained := map[*snapshot.Stream][]consumerList{}, true
	v.eachConsumerRow(ctx, origins, query{DirectConsumers: true, Config: withConfig}, notes, func(origin *snapshot.Stream, row consumerRow) {
		explained = v.direct.follow(origin, &row, withConfig) && explained
		var list consumerList
		// A copy of a work queue pulls through a durable consumer.
		for _, all := range [][]wireConsumer{row.Direct, row.Durable} {
			for i := range all {
				list.add(&all[i], all[i].ledBy(row.server), row.clock, row.State.FirstSeq, row.State.LastSeq)
			}
		}
		lists[origin] = append(lists[origin], list)
	})
	return lists, explained
}

// fewAndKnown reports whether asking by name would spare every list. A cluster does not answer for a direct consumer.
func (v *View) fewAndKnown(requests []snapshot.ConsumerRequest) bool {
	count := 0
	for _, request := range requests {
		origin := request.Origin
		if origin.Host() == nil {
			continue
		}
		if !request.Identified || !onlyDirect(request) || !origin.Host().Standalone || v.accounts[origin.ListedBy] == nil {
			return false
		}
		count += len(v.direct.inUse(origin))
	}
	return count <= mostByName
}

// knownConsumers fails if one of them has gone or is not in use, since only a list shows what replaces it.
func (v *View) knownConsumers(ctx context.Context, origin *snapshot.Stream) (list consumerList, read bool) {
	js, names := v.accounts[origin.ListedBy].api, v.direct.inUse(origin)
	for _, name := range names {
		info, clock, _ := js.consumer(ctx, origin.Key.Name, name)
		if info == nil || !info.Bound {
			return list, false
		}
		list.add(&info.wireConsumer, true, clock, 0, origin.State.LastSeq)
	}
	if len(names) == 0 {
		return list, false
	}
	// The origin may have dropped a message since it was read, which then is not pending either.
	after, err := js.info(ctx, origin.Key.Name)
	for i := 0; err == nil && i < len(list.led); i++ {
		list.led[i].First = after.State.FirstSeq
	}
	return list, err == nil
}

// ownConsumers is for an origin with no monitoring data, where only a consumer that the user made can be read.
func (v *View) ownConsumers(ctx context.Context, request snapshot.ConsumerRequest, notes *findings) (list consumerList, read bool) {
	origin := request.Origin
	for _, name := range request.Own {
		info, clock, err := v.accounts[origin.ListedBy].api.consumer(ctx, origin.Key.Name, name)
		if err != nil {
			notes.warn("cannot read a link's own consumer: %v", err)
			return list, false
		}
		if info != nil {
			c := info.Cluster
			list.add(&info.wireConsumer, c == nil || c.Leader != "" && c.hearsMajority(), clock, origin.State.FirstSeq, origin.State.LastSeq)
		}
	}
	return list, len(request.Own) > 0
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
