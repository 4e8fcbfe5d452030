package view

import (
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/groups"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/words"
)

// census is the one answer to "is every server in view?". A server is in view if any target shows it,
// so the targets on the two sides of a cut add up.
type census struct {
	servers []shownServer
	known   knownServers
	inView  map[snapshot.ServerKey]bool
	// perSite counts the servers in view.
	perSite map[snapshot.Site]int
	// joined has the sites that are under one meta leader, and groups has a group for each root.
	joined groups.Of[snapshot.Site]
	groups map[snapshot.Site]*metaGroup
}

// metaGroup is the clustered JetStream servers that belong together. Its size is the only sign of an absent
// server that holds just single replicas.
type metaGroup struct {
	// first is one of those in view, which inView counts.
	first        *snapshot.Server
	inView, size int
	// othersAlive is true if an absent server may be running.
	othersAlive bool
}

func (g *metaGroup) absent() int {
	if g == nil {
		return 0
	}
	return max(g.size-g.inView, 0)
}

func takeCensus(servers []shownServer, known knownServers) *census {
	c := &census{
		servers: servers, known: known, inView: map[snapshot.ServerKey]bool{}, perSite: map[snapshot.Site]int{},
		joined: joinSites(servers, known), groups: map[snapshot.Site]*metaGroup{},
	}
	for _, server := range servers {
		c.inView[server.key()] = true
		c.perSite[server.Site]++
	}
	for _, server := range servers {
		if !server.inMetaGroup() {
			continue
		}
		group := c.groupAt(server.Site)
		if group == nil {
			group = &metaGroup{first: server.Server.Server}
			c.groups[c.joined.Root(server.Site)] = group
		}
		group.inView, group.size = group.inView+1, max(group.size, server.MetaSize)
		unseenCluster := slices.ContainsFunc(server.OtherClusters(), func(name string) bool {
			return c.perSite[snapshot.Site{Domain: server.Site.Domain, Cluster: name}] == 0
		})
		if unseenCluster || server.Routed >= c.perSite[server.Site] {
			group.othersAlive = true
		}
	}
	return c
}

// inMetaGroup allows for a member whose /jsz could not be read, and for a single leaf that extends its hub's group.
func (s *Server) inMetaGroup() bool {
	if s.Standalone {
		return s.MetaSize > 0
	}
	return s.JetStream
}

// joinSites joins the sites that share a meta group.
func joinSites(servers []shownServer, known knownServers) groups.Of[snapshot.Site] {
	type inDomain struct{ domain, name string }
	named, reached := map[inDomain]snapshot.Site{}, map[inDomain]snapshot.Site{}
	for _, server := range servers {
		named[inDomain{server.Site.Domain, server.Name}] = server.Site
	}
	joined := groups.Of[snapshot.Site]{}
	for _, server := range servers {
		domain := server.Site.Domain
		for _, name := range server.OtherClusters() {
			joined.Join(server.Site, snapshot.Site{Domain: domain, Cluster: name})
		}
		// A leaf can extend its hub's group.
		if hub, ok := named[inDomain{domain, server.MetaLeader}]; ok && len(server.LeafRemotes) > 0 {
			joined.Join(server.Site, hub)
		}
	}
	// Clusters that share both the system account and a domain are one JetStream.
	for key, server := range known {
		if !server.inMetaGroup {
			continue
		}
		for _, user := range server.reachedBy {
			if other, ok := reached[inDomain{key.Site.Domain, user}]; ok {
				joined.Join(key.Site, other)
			}
			reached[inDomain{key.Site.Domain, user}] = key.Site
		}
	}
	return joined
}

// groupAt is nil for a site with no clustered JetStream in view.
func (c *census) groupAt(site snapshot.Site) *metaGroup { return c.groups[c.joined.Root(site)] }

// shortOfServers gives one member of each group that has servers out of view.
func (c *census) shortOfServers() (members []*snapshot.Server) {
	for _, server := range c.servers {
		if group := c.groupAt(server.Site); group.absent() > 0 && group.first == server.Server.Server {
			members = append(members, group.first)
		}
	}
	return members
}

// checkSystemUsers marks each incomplete that should reach a server which no target shows.
func (c *census) checkSystemUsers(up []*target, staleIDs map[string]int) {
	for _, user := range up {
		if user.Kind != System {
			continue
		}
		inView, fromGroups, clusters := c.reachOf(user)
		vanished, domains := c.vanished(user)
		user.vanishedFrom = domains
		// The clusters that are out of view may be where the groups' absent servers are.
		absent := max(fromGroups, len(clusters)) + len(vanished)
		user.lacking = max(absent, user.ActiveServers-staleIDs[user.Target]-inView)

		why := &user.missed
		switch user.lacking {
		case fromGroups:
			why = &user.absent
		case len(vanished):
			why = &user.vanished
		}
		if user.lacking > 0 {
			why.Addf("only %d of %d servers answered", len(user.Servers), len(user.Servers)+user.lacking)
		}
		for _, name := range clusters {
			user.markIncomplete("cluster %q did not answer", name)
		}
		for _, label := range vanished {
			user.vanished.Addf("server %q did not answer", label)
		}
	}
}

// reachOf looks at the servers that a system user would reach if nothing were cut. It counts those in view and
// those that their meta groups lack, and names the clusters that have none in view.
func (c *census) reachOf(user *target) (inView, absent int, absentClusters []string) {
	roots, named := map[snapshot.Site]bool{}, map[string]bool{}
	for _, server := range user.Servers {
		roots[c.joined.Root(server.Site)] = true
		for _, name := range server.GatewayNames {
			named[name] = true
		}
	}
	for _, server := range c.servers {
		if roots[c.joined.Root(server.Site)] || slices.Contains(c.known[server.key()].reachedBy, user.Target) {
			inView++
			delete(named, server.Site.Cluster)
		}
	}
	for root := range roots {
		absent += c.groups[root].absent()
	}
	return max(inView, len(user.Servers)), absent, slices.Sorted(maps.Keys(named))
}

// vanished gives the labels and domains of the JetStream servers that a system user has shown, and that are out of view with
// no meta group left to count them.
func (c *census) vanished(user *target) (labels, domains []string) {
	for key, server := range c.known {
		groupGone := server.inMetaGroup && c.groupAt(key.Site) == nil
		uncounted := server.alone || groupGone
		if uncounted && !c.inView[key] && slices.Contains(server.reachedBy, user.Target) {
			labels, domains = append(labels, server.label), append(domains, key.Site.Domain)
		}
	}
	slices.Sort(labels)
	slices.Sort(domains)
	return labels, slices.Compact(domains)
}

// checkPorts marks a monitoring port incomplete while its JetStream has servers that no target stands for.
// A port that does not answer stands for one, and says so by itself.
func (c *census) checkPorts(all []*target, lastSites map[string]snapshot.Site, allowUnlisted bool) {
	short := c.shortOfServers()
	unlisted := map[*metaGroup]int{}
	for _, member := range short {
		unlisted[c.groupAt(member.Site)] = c.groupAt(member.Site).absent()
	}
	var up, down []*target
	for _, port := range all {
		if port.isPort() && port.Err == nil {
			up = append(up, port)
			unlisted[c.groupAt(port.Servers[0].Site)] -= port.SilentPorts
		} else if port.isPort() {
			down = append(down, port)
		}
	}
	for _, port := range down {
		site, placed := lastSites[port.Target]
		for _, member := range short {
			group := c.groupAt(member.Site)
			mayBeIn := !placed || c.groupAt(site) == group
			if mayBeIn && unlisted[group] > 0 {
				unlisted[group]--
				// A name may stand for a whole other cluster.
				port.standsForAbsent = port.Kind == Port && !group.othersAlive
				break
			}
		}
	}
	for _, port := range up {
		group := c.groupAt(port.Servers[0].Site)
		if unlisted[group] > 0 && !allowUnlisted {
			port.lacking = unlisted[group]
			port.markIncomplete("no target shows %s of the %d in its JetStream, and copies there would go unseen: "+
				"add each server's own monitoring port to `servers`, or set allow_unlisted_servers",
				words.Count(port.lacking, "server", "servers"), group.size)
		}
	}
}

func nextPortSites(before map[string]snapshot.Site, up []*target) map[string]snapshot.Site {
	sites := map[string]snapshot.Site{}
	maps.Copy(sites, before)
	for _, port := range up {
		if port.Kind == Port {
			sites[port.Target] = port.Servers[0].Site
		}
	}
	return sites
}

// checkLeaders finds each stream whose leader is a server that no target has ever shown.
func (c *census) checkLeaders(up []*target, merged snapshot.Streams, allowUnlisted bool) {
	for _, by := range up {
		for _, server := range by.Servers {
			for _, row := range server.Streams {
				if row.Role != snapshot.Follower {
					continue
				}
				stream := merged.Find(row.Key)
				_, known := c.known[snapshot.ServerKey{Site: row.Key.Site, Name: row.LeaderName}]
				if known || stream == nil || stream.Role != snapshot.Follower {
					continue
				}
				stream.LeaderElsewhere = true
				if stream.IsCopy() && !allowUnlisted {
					by.markIncomplete("server %q leads copies in cluster %q and is not a target: add it to `servers`", row.LeaderName, row.Key.Cluster)
				}
			}
		}
	}
}
