package readiness

import (
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// metaGroup is the site's, as its servers in view tell it.
type metaGroup struct {
	size   int
	leader string
	// clusters are those that the site reaches by gateway.
	clusters []string
	// survivors are the members in view that are not at a lost site.
	survivors []*snapshot.Server
	// unseen is true if a member that would survive may be out of view.
	unseen bool
}

func (e *estate) metaGroup(here []*snapshot.Server) metaGroup {
	var g metaGroup
	for _, server := range here {
		g.size, g.clusters = max(g.size, server.MetaSize), append(g.clusters, server.OtherClusters()...)
		if server.MetaLeader != "" {
			g.leader = server.MetaLeader
		}
	}
	seen := map[string]int{}
	for _, server := range e.Servers {
		seen[server.Site.Cluster]++
	}
	for _, server := range e.Servers {
		sameLeader := g.leader != "" && server.MetaLeader == g.leader && server.Site.Domain == here[0].Site.Domain
		member := e.sites[server.Site] || sameLeader
		if member && server.JetStream && !e.lost[server.Site] {
			g.survivors = append(g.survivors, server)
			g.unseen = g.unseen || server.Routed >= seen[server.Site.Cluster]
		}
	}
	for _, cluster := range g.clusters {
		if seen[cluster] == 0 && !e.lost[snapshot.Site{Domain: here[0].Site.Domain, Cluster: cluster}] {
			g.unseen = true
		}
	}
	return g
}

// onlyObservers reports whether every survivor is a leaf of the cluster that leads. A leaf that shares its hub's
// system account and domain votes, and never stands for election.
func (g *metaGroup) onlyObservers() bool {
	return len(g.clusters) == 0 && !slices.ContainsFunc(g.survivors, func(s *snapshot.Server) bool { return len(s.LeafRemotes) == 0 || s.Name == g.leader })
}

// metaQuorum checks that the site would have a meta leader. Without one no stream or consumer can be changed.
func metaQuorum(e *estate) (found findings) {
	const ownDomain = "Give it a JetStream domain of its own"
	here := e.serversHere()
	g := e.metaGroup(here)
	switch {
	case g.size == 0 && e.needsNoMetaGroup(here):
	case g.size == 0:
		found.add(MetaQuorum, verdict.Unknown, "Add its monitoring ports, or a system account user.", "no target shows the meta group of %s", e.name)
	case g.leader == "":
		found.add(MetaQuorum, verdict.Critical, "Bring back a majority of the meta group.",
			"%s has no meta leader, so no mirror there can be promoted, and no consumer made", e.name)
	case 2*len(g.survivors) > g.size && !g.onlyObservers():
	case g.unseen:
		found.add(MetaQuorum, verdict.Unknown, "Add the others, and those of any third site.",
			"only %d of the servers that would be left are in view, and the meta group of %s has %d", len(g.survivors), e.name, g.size)
	case g.onlyObservers():
		found.add(MetaQuorum, verdict.Critical, ownDomain+".",
			"%s is a leaf that shares its hub's JetStream, so it can never elect a meta leader, and no mirror there could be promoted", e.name)
	default:
		found.add(MetaQuorum, verdict.Critical, ownDomain+", a majority of the servers, or a third site that holds no origin.",
			"%s of the %d in the meta group would be left. With no meta leader, no mirror at %s could be promoted",
			words.Count(len(g.survivors), "server", "servers"), g.size, e.name)
	}
	return found
}

func (e *estate) needsNoMetaGroup(here []*snapshot.Server) bool {
	if slices.ContainsFunc(e.Inventory.Listings, func(l snapshot.Listing) bool { return e.sites[l.From.Site] && l.Standalone }) {
		return true
	}
	return slices.ContainsFunc(here, func(s *snapshot.Server) bool { return s.Standalone || s.StreamsListed })
}
