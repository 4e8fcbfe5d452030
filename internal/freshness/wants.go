package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// searchEvery spaces the costly searches for an origin that only a sync consumer can identify.
const searchEvery = time.Minute

// importsWanted lists the accounts whose imports may lead to an origin.
func importsWanted(links []*linkReading, finder *topology.Finder) map[snapshot.Scope]bool {
	wanted := map[snapshot.Scope]bool{}
	for _, l := range links {
		if l.copyStream == nil || !l.mayUseImports() {
			continue
		}
		troubled := l.alarm.Severity > verdict.OK && l.alarm.TroubleSince.Known()
		for _, scope := range finder.Importers(l.copy.Key.Scope, l.id.API) {
			wanted[scope] = wanted[scope] || troubled
		}
	}
	return wanted
}

func (l *link) mayUseImports() bool {
	if _, isDomain := snapshot.DomainOf(l.id.API); isDomain {
		// A domain's prefix is seldom imported, and then the link has a delivery prefix.
		return l.config != nil && l.config.DeliverPrefix != ""
	}
	return l.id.API != ""
}

// worthProving gives the links whose copy's leader was read, and that are reported or feed one that is.
func worthProving(links []*linkReading) []*linkReading {
	feeding := map[*linkReading]bool{}
	var markUpstream func(*linkReading)
	markUpstream = func(l *linkReading) {
		for upstream := range l.upstream {
			if !upstream.selected && !feeding[upstream] {
				feeding[upstream] = true
				markUpstream(upstream)
			}
		}
	}
	for _, l := range links {
		if l.selected {
			markUpstream(l)
		}
	}
	worth := make([]*linkReading, 0, len(links))
	for _, l := range links {
		wanted := l.selected || feeding[l]
		if wanted && l.leaderWasRead {
			worth = append(worth, l)
		}
	}
	return worth
}

// startSearches gives the streams whose sync consumers may identify an origin, for the links whose turn it is.
func startSearches(links []*linkReading) (candidates []*snapshot.Stream) {
	started := map[*choice]bool{}
	for _, l := range links {
		if l.origin != nil || l.choice == nil || !namesConsumers(l.copyStream) {
			continue
		}
		now := l.copyStream.Clock.Answered
		if l.searchedAt.Known() && now.Since(l.searchedAt) <= searchEvery {
			continue
		}
		l.searchedAt = now
		if !started[l.choice] {
			started[l.choice], candidates = true, append(candidates, l.choice.streams...)
		}
	}
	return candidates
}

// evidenceWanted lists the costly evidence that would tell more. A link that is proven without it asks for
// none. The sync consumers of the other streams are wanted too.
func evidenceWanted(links []*linkReading, others []*snapshot.Stream, probing bool) snapshot.Wants {
	var wants snapshot.Wants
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
	for _, stream := range others {
		askConsumers(stream, "", false)
	}
	for _, l := range links {
		o := l.observe()
		needs := l.memory.Needs(&o)
		couldProve := needs.SyncConsumer && namesConsumers(o.Copy)
		ownMayBeAtFault := o.Origin != nil && o.Link != nil && o.Link.Consumer != "" && l.alarm.State != verdict.Fresh
		if couldProve || ownMayBeAtFault {
			askConsumers(o.Origin, o.Link.Consumer, l.identified)
		}
		if needs.Probe.Copy != nil && probing {
			wants.Probes = append(wants.Probes, needs.Probe)
		}
	}
	return wants
}
