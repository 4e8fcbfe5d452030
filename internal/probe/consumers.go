package probe

import (
	"context"
	"sync"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/transport"
	"github.com/natslag/natslag/internal/wire"
)

// maxByName is the most sync consumers that are read one by one, where a list of all consumers would also do.
const maxByName = 32

// consumerList is what one server, or one account user, has of an origin's consumers.
type consumerList struct {
	// led leaves out those that another server leads: a follower's `num_pending` is always 0.
	led []snapshot.SyncConsumer
	// paused has every consumer that could serve a link, by name.
	paused map[string]bool
}

// add takes a consumer as a replica with those first and last sequences shows it.
func (l *consumerList) add(c *wire.Consumer, leads bool, clock snapshot.Clock, first, head uint64) {
	if !c.ServesACopy() {
		return
	}
	if l.paused == nil {
		l.paused = map[string]bool{}
	}
	l.paused[c.Name] = c.Paused
	if leads {
		consumer := c.SyncConsumer(first, head)
		consumer.Clock = clock
		l.led = append(l.led, consumer)
	}
}

// addConsumers takes the cheapest way for each origin: by name, by a list, or by a list with configs.
func (p *Prober) addConsumers(ctx context.Context, requests []snapshot.ConsumerRequest, warnings *findings.List) {
	var mu sync.Mutex
	lists := map[*snapshot.Stream][]consumerList{}
	byName := p.fewAndKnown(requests)
	originSite := func(request snapshot.ConsumerRequest) snapshot.Site { return request.Origin.Key.Site }
	transport.EachIn(requests, originSite, concurrentProbes, func(request snapshot.ConsumerRequest) {
		var list consumerList
		var answered bool
		if len(request.Origin.Holders) == 0 {
			list, answered = p.ownConsumers(ctx, request, warnings)
		} else if byName {
			list, answered = p.knownConsumers(ctx, request.Origin)
		}
		mu.Lock()
		defer mu.Unlock()
		if answered {
			lists[request.Origin] = []consumerList{list}
		}
	})

	var listed []*snapshot.Stream
	withConfig := false
	for _, request := range requests {
		if origin := request.Origin; lists[origin] == nil && len(origin.Holders) > 0 {
			listed, withConfig = append(listed, origin), withConfig || !onlyDirect(request) || !p.cache.direct.listed(origin)
		}
	}
	found, explained := p.listConsumers(ctx, listed, withConfig, warnings)
	if !explained {
		found, _ = p.listConsumers(ctx, listed, true, warnings)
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
func (p *Prober) listConsumers(ctx context.Context, origins []*snapshot.Stream, withConfig bool, warnings *findings.List) (_ map[*snapshot.Stream][]consumerList, explained bool) {
	lists, explained := map[*snapshot.Stream][]consumerList{}, true
	p.eachConsumerRow(ctx, origins, transport.Query{DirectConsumers: true, Config: withConfig}, warnings, func(origin *snapshot.Stream, row consumerRow) {
		explained = p.cache.direct.update(origin, &row, withConfig) && explained
		var list consumerList
		// A copy of a work queue pulls through a durable consumer.
		for _, all := range [][]wire.Consumer{row.Direct, row.Durable} {
			for i := range all {
				list.add(&all[i], all[i].LedBy(row.server), row.clock, row.State.FirstSeq, row.State.LastSeq)
			}
		}
		lists[origin] = append(lists[origin], list)
	})
	return lists, explained
}

// fewAndKnown reports whether asking by name would spare every list. A cluster does not answer for a direct consumer.
func (p *Prober) fewAndKnown(requests []snapshot.ConsumerRequest) bool {
	count := 0
	for _, request := range requests {
		origin := request.Origin
		if origin.Host() == nil {
			continue
		}
		if !request.Identified || !onlyDirect(request) || !origin.Host().Standalone || p.userFor(origin) == nil {
			return false
		}
		count += len(p.cache.direct.inUse(origin))
	}
	return count <= maxByName
}

// knownConsumers fails if one of them has gone or is not in use, since only a list shows what replaces it.
func (p *Prober) knownConsumers(ctx context.Context, origin *snapshot.Stream) (list consumerList, answered bool) {
	js, names := p.userFor(origin), p.cache.direct.inUse(origin)
	for _, name := range names {
		info, clock, _ := js.Consumer(ctx, origin.Key.Name, name)
		if info == nil || !info.Bound {
			return list, false
		}
		list.add(&info.Consumer, true, clock, 0, origin.State.LastSeq)
	}
	if len(names) == 0 {
		return list, false
	}
	// The origin may have dropped a message since it was read, which then is not pending either.
	after, err := js.Info(ctx, origin.Key.Name)
	for i := 0; err == nil && i < len(list.led); i++ {
		list.led[i].First = after.State.FirstSeq
	}
	return list, err == nil
}

// ownConsumers is for an origin with no monitoring data, where only a consumer that the user made can be read.
func (p *Prober) ownConsumers(ctx context.Context, request snapshot.ConsumerRequest, warnings *findings.List) (list consumerList, answered bool) {
	origin := request.Origin
	for _, name := range request.Own {
		info, clock, err := p.userFor(origin).Consumer(ctx, origin.Key.Name, name)
		if err != nil {
			warnings.Addf("cannot read a link's own consumer: %v", err)
			return list, false
		}
		if info != nil {
			list.add(&info.Consumer, info.FromLeader(), clock, origin.State.FirstSeq, origin.State.LastSeq)
		}
	}
	return list, len(request.Own) > 0
}

func fileConsumers(request snapshot.ConsumerRequest, lists []consumerList) {
	// With no list, nothing is known: an empty map would say that there are no consumers.
	if len(lists) == 0 {
		return
	}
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
	everyReplica := origin.Config != nil && len(lists) >= origin.Config.Replicas
	// An account user's one list is the leader's.
	conclusive := everyReplica || len(origin.Holders) == 0
	for _, name := range request.Own {
		if is, exists := paused[name]; is {
			origin.PausedConsumers = append(origin.PausedConsumers, name)
		} else if !exists && conclusive {
			origin.MissingConsumers = append(origin.MissingConsumers, name)
		}
	}
}
