package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// searchEvery spaces the costly searches for an origin that only a sync consumer can identify.
const searchEvery = time.Minute

// importsWanted lists the accounts whose imports may lead to an origin.
func (g *gather) importsWanted() map[snapshot.Scope]bool {
	wanted := map[snapshot.Scope]bool{}
	for _, l := range g.links {
		if l.key.API == "" || l.copy.stream == nil {
			continue
		}
		// A domain's prefix is seldom imported, and then the link has a delivery prefix.
		if _, isDomain := snapshot.DomainOf(l.key.API); !isDomain || l.config != nil && l.config.DeliverPrefix != "" {
			troubled := l.alarm.Severity > verdict.OK && l.alarm.TroubleSince.Known()
			for _, scope := range g.finder.Importers(l.key.Copy.Scope, l.key.API) {
				wanted[scope] = wanted[scope] || troubled
			}
		}
	}
	return wanted
}

// evidenceWanted lists the costly evidence that would tell more. A link that is proven without it asks for none.
func (g *gather) evidenceWanted() snapshot.Wants {
	wants := snapshot.Wants{Durables: g.durablesWanted()}
	asked := map[*snapshot.Stream]int{}
	askConsumers := func(origin *snapshot.Stream, own string, identified bool) {
		at, found := asked[origin]
		if !found {
			at = len(wants.Consumers)
			asked[origin], wants.Consumers = at, append(wants.Consumers, snapshot.ConsumerRequest{Origin: origin, Identified: true})
		}
		wants.Consumers[at].Identified = wants.Consumers[at].Identified && identified
		if own != "" {
			wants.Consumers[at].Own = append(wants.Consumers[at].Own, own)
		}
	}
	feeding := g.feedingReported()
	for _, l := range g.links {
		o := g.observe(l)
		if !l.reported && !feeding[l] || !o.LeaderWasRead() {
			continue
		}
		consumerNamesCopy := namesConsumers(o.Copy)
		if l.origin == nil && consumerNamesCopy && l.choice != nil && (!l.searchedAt.Known() || o.Now.Since(l.searchedAt) > searchEvery) {
			l.searchedAt = o.Now
			for i := 0; !l.choice.asked && i < len(l.choice.streams); i++ {
				askConsumers(l.choice.streams[i], "", false)
			}
			l.choice.asked = true
		}
		needs := l.memory.Needs(&o)
		ownMayBeAtFault := o.Origin != nil && o.Link != nil && o.Link.Consumer != "" && l.alarm.State != verdict.Fresh
		if needs.SyncConsumer && consumerNamesCopy || ownMayBeAtFault {
			askConsumers(o.Origin, o.Link.Consumer, l.identified)
		}
		if needs.Probe.Copy != nil && g.policy.ProbeMessages {
			wants.Probes = append(wants.Probes, needs.Probe)
		}
	}
	return wants
}

// feedingReported gives the links that are not reported, but that a reported one depends on.
func (g *gather) feedingReported() map[*link]bool {
	if !g.chained {
		return nil
	}
	feeding := map[*link]bool{}
	var visit func(*link)
	visit = func(l *link) {
		for upstream := range l.upstream {
			if !upstream.reported && !feeding[upstream] {
				feeding[upstream] = true
				visit(upstream)
			}
		}
	}
	for _, l := range g.links {
		if l.reported {
			visit(l)
		}
	}
	return feeding
}
