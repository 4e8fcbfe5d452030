package freshness

import (
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// History is a Judge's memory as plain data. Its field names, and those of the types in it, are the state file's format.
type History struct {
	Copies      []SavedCopy
	Origins     []savedOrigin
	Demands     coverage.Streams
	Promotions  []*coverage.Promotion
	Topology    *topology.Map
	Connections *topology.Connections
	ShownBy     map[snapshot.Site][]string
	Durables    map[snapshot.StreamKey]*durableList
}

// SavedCopy is one copy and its links.
type SavedCopy struct {
	Key         *snapshot.StreamKey
	AccountName string
	Created     snapshot.Stamp
	Where       *topology.Whereabouts
	Config      *snapshot.Config
	LastSeen    snapshot.Instant
	Links       []savedLink
}

type savedLink struct {
	ID *snapshot.LinkID
	// Origin counts from 1 in Origins.
	Origin int
	Memory *evidence.Memory
	Alarm  *alarm
	CutAt  snapshot.Instant
}

type savedOrigin struct {
	Key         snapshot.StreamKey
	AccountName string
	Where       *topology.Whereabouts
	Config      *snapshot.Config
	Timeline    *evidence.Timeline
}

// History points into the Judge, and is valid until its next gather.
func (j *Judge) History() *History {
	h := &History{
		Copies: make([]SavedCopy, 0, len(j.copies)), Demands: j.demands, Promotions: j.promotions,
		Topology: &j.topology, Connections: &j.connections, ShownBy: j.shownBy, Durables: j.durables.Of,
	}
	numbers := make(map[*origin]int, len(j.origins))
	for key, o := range j.origins {
		h.Origins = append(h.Origins, savedOrigin{key, o.accountName, &o.where, o.config, &o.timeline})
		numbers[o] = len(h.Origins)
	}
	links := make([]savedLink, 0, len(j.links))
	for key, c := range j.eachCopy {
		from := len(links)
		for _, l := range c.links {
			links = append(links, savedLink{&l.key.LinkID, numbers[l.origin], &l.memory, &l.alarm, l.cutAt})
		}
		h.Copies = append(h.Copies, SavedCopy{key, c.accountName, c.created, &c.where, c.config, c.lastSeen, links[from:]})
	}
	return h
}

// StreamNames lists the copies and their origins.
func (h *History) StreamNames() []string {
	var names []string
	for _, c := range h.Copies {
		names = append(names, c.Key.Name)
	}
	for _, o := range h.Origins {
		names = append(names, o.Key.Name)
	}
	for _, p := range h.Promotions {
		names = append(names, p.Promoted.Key.Name)
	}
	return names
}

// Resume takes over an earlier run's History, before the first gather. To the rules of evidence, a
// restart is then no more than a long wait between two gathers.
func (j *Judge) Resume(h *History) {
	j.topology, j.connections, j.promotions, j.resumed = *h.Topology, *h.Connections, h.Promotions, true
	maps.Copy(j.demands, h.Demands)
	maps.Copy(j.shownBy, h.ShownBy)
	maps.Copy(j.durables.Of, h.Durables)
	origins := make([]*origin, 1, len(h.Origins)+1)
	for _, saved := range h.Origins {
		o := &origin{key: saved.Key, accountName: saved.AccountName, where: *saved.Where, config: saved.Config, timeline: *saved.Timeline}
		j.origins[o.key], origins = o, append(origins, o)
	}
	for _, saved := range h.Copies {
		c := &copied{accountName: saved.AccountName, created: saved.Created, where: *saved.Where, config: saved.Config, lastSeen: saved.LastSeen}
		j.copies[*saved.Key] = c
		configs := map[snapshot.LinkID]*snapshot.LinkConfig{}
		for i := 0; c.config != nil && i < len(c.config.Links); i++ {
			configs[c.config.Links[i].ID] = &c.config.Links[i]
		}
		for _, was := range saved.Links {
			l := j.addLink(c, snapshot.LinkKey{Copy: *saved.Key, LinkID: *was.ID})
			l.origin, l.config, l.memory, l.alarm, l.cutAt = origins[was.Origin], configs[*was.ID], *was.Memory, *was.Alarm, was.CutAt
		}
	}
	j.listLinks()
}

// followTargets notes which targets show each site. After a restart it forgets the sites that the
// config has ceased to name, which would otherwise be unobserved for a day.
func (g *gather) followTargets() {
	showing := map[snapshot.Site][]string{}
	for _, server := range g.snap.Servers {
		showing[server.Site] = append(showing[server.Site], server.Target)
	}
	for _, listing := range g.snap.Listings {
		for _, scope := range listing.Scopes {
			showing[scope.Site] = append(showing[scope.Site], listing.Target)
		}
	}
	if g.resumed {
		g.forgetSites(showing)
		// What the last run saw is not of the gather before.
		g.last.began, g.resumed = g.snap.Began, false
	}
	for site, targets := range showing {
		all := slices.Concat(g.shownBy[site], targets)
		slices.Sort(all)
		g.shownBy[site] = slices.Compact(all)
	}
}

func (g *gather) forgetSites(showing map[snapshot.Site][]string) {
	configured := map[string]bool{}
	for _, target := range g.snap.Targets {
		configured[target.Name] = true
	}
	dropped := map[snapshot.Site]bool{}
	for site, targets := range g.shownBy {
		if g.shownBy[site] = slices.DeleteFunc(targets, func(name string) bool { return !configured[name] }); len(g.shownBy[site]) == 0 {
			delete(g.shownBy, site)
			dropped[site] = showing[site] == nil
		}
	}
	for key, c := range g.copies {
		if dropped[key.Site] {
			g.forgetCopy(key, c, "no target is left that showed its site")
		}
	}
	g.listLinks()
}
