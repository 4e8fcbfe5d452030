package readiness

import (
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// metaQuorum checks that the site would have a meta leader by itself. Without one no stream or consumer can be changed.
func metaQuorum(e *estate) []Finding {
	finding := func(severity verdict.Severity, next, format string, args ...any) []Finding {
		return []Finding{{Check: MetaQuorum, Severity: severity, Detail: fmt.Sprintf(format, args...), Next: next}}
	}
	servers := e.serversHere()
	var size, routed int
	led := false
	for _, server := range servers {
		size, routed, led = max(size, server.MetaSize), max(routed, server.Routed+1), led || server.MetaLeader != ""
	}
	alone := slices.ContainsFunc(e.Inventory.Listings, func(l snapshot.Listing) bool { return e.sites[l.From.Site] && l.Standalone }) ||
		len(servers) > 0 && !slices.ContainsFunc(servers, func(s *snapshot.Server) bool { return !s.Standalone })
	switch {
	case alone, size == 0 && slices.ContainsFunc(servers, func(s *snapshot.Server) bool { return s.StreamsListed }):
		return nil
	case size == 0:
		return finding(verdict.Unknown, "Add its monitoring ports, or a system account user.", "no target shows the meta group of %s", e.name)
	case !led:
		return finding(verdict.Critical, "Bring back a majority of the meta group.",
			"%s has no meta leader, so no mirror there can be promoted, and no consumer made", e.name)
	case 2*len(servers) > size:
		return nil
	case 2*routed > size:
		return finding(verdict.Unknown, "Add the others.", "only %d of the servers at %s are in view, and its meta group has %d", len(servers), e.name, size)
	default:
		return finding(verdict.Critical, "Give it a JetStream domain of its own, or a majority of the servers. A third site that outlives the primary also serves, though this check counts on none.",
			"%s has %s of the %d in its meta group. Alone it would have no meta leader, so no mirror there could be promoted",
			e.name, words.Count(len(servers), "server", "servers"), size)
	}
}
