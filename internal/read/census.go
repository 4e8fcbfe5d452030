package read

import (
	"slices"

	"github.com/natslag/natslag/internal/groups"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// metaGroup is the clustered JetStream servers in view that belong together.
type metaGroup struct {
	members []*snapshot.Server
	// absent counts its servers that are not in view, and unlisted those of them that no target stands for.
	absent, unlisted int
	// othersAlive is true if an absent server may be running.
	othersAlive bool
}

// metaGroups gives each site's group. Its size is the only sign of a server that holds just single replicas.
func (m *merger) metaGroups() map[snapshot.Site]*metaGroup {
	joined, inCluster := groups.Of[snapshot.Site]{}, map[snapshot.Site]int{}
	for _, server := range m.view.Servers {
		inCluster[server.Site]++
		for _, name := range server.OtherClusters() {
			joined.Join(server.Site, snapshot.Site{Domain: server.Site.Domain, Cluster: name})
		}
		// A leaf can extend its hub's group.
		if leader := m.byName[server.MetaLeader]; leader != nil && leader.Site.Domain == server.Site.Domain && len(server.LeafRemotes) > 0 {
			joined.Join(server.Site, leader.Site)
		}
	}
	all := map[snapshot.Site]*metaGroup{}
	for _, server := range m.view.Servers {
		if server.MetaSize == 0 {
			continue
		}
		root := joined.Root(server.Site)
		if all[root] == nil {
			all[root] = &metaGroup{}
		}
		group := all[root]
		all[server.Site], group.members = group, append(group.members, server)
		group.othersAlive = group.othersAlive || server.Routed >= inCluster[server.Site] || slices.ContainsFunc(server.OtherClusters(), func(name string) bool {
			return inCluster[snapshot.Site{Domain: server.Site.Domain, Cluster: name}] == 0
		})
	}
	for _, group := range all {
		size := slices.MaxFunc(group.members, func(a, b *snapshot.Server) int { return a.MetaSize - b.MetaSize }).MetaSize
		group.absent = max(size-len(group.members), 0)
		group.unlisted = group.absent
	}
	return all
}

// countServers makes a monitoring port's view incomplete while its JetStream has servers that no target stands for.
func (m *merger) countServers(readings []*reading, allowUnlisted bool) {
	bySite := m.metaGroups()
	var short []*metaGroup
	for _, server := range m.view.Servers {
		if group := bySite[server.Site]; group != nil && group.absent > 0 && group.members[0] == server {
			short, m.view.ShortOfServers = append(short, group), append(m.view.ShortOfServers, server)
		}
	}

	// A port that is down stands for an absent server, and says so by itself.
	for _, reading := range readings {
		if !reading.isPort {
			continue
		}
		if reading.target.Err == nil {
			if group := bySite[reading.servers[0].server.Site]; group != nil {
				group.unlisted = max(group.unlisted-reading.silentPorts, 0)
			}
			continue
		}
		at := slices.IndexFunc(short, func(g *metaGroup) bool {
			return g.unlisted > 0 && (!reading.lastSite.Known || bySite[reading.lastSite.Value] == g)
		})
		if at >= 0 {
			short[at].unlisted--
			// A name may stand for a whole other cluster.
			reading.target.Accounted = !short[at].othersAlive && !reading.everyAddress
		}
	}
	for _, reading := range readings {
		if !reading.isPort || reading.target.Err != nil || allowUnlisted {
			continue
		}
		if group := bySite[reading.servers[0].server.Site]; group != nil && group.unlisted > 0 {
			reading.expected += group.unlisted
			reading.miss("no target shows %s of the %d in its JetStream, and copies there would go unseen: "+
				"add each server's own monitoring port to `servers`, or set allow_unlisted_servers",
				words.Count(group.unlisted, "server", "servers"), len(group.members)+group.absent)
		}
	}
}
