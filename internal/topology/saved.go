package topology

import (
	"cmp"
	"maps"
	"slices"

	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Save makes the stream's record.
func (r *Remembered) Save() record.Stream {
	return record.Stream{
		Key: record.KeyOf(r.Key), AccountName: r.AccountName, Created: record.Stamp(r.Created),
		Seen: record.Time(r.SeenAt), Reported: record.Time(r.ReportedAt), Settings: record.SettingsOf(r.Config),
		ListedBy: r.Where.ListedBy,
		Servers:  record.Each(r.Where.Holders, func(h Holder) record.Server { return record.Server{Name: h.Label, ID: h.ID} }),
	}
}

// Restore undoes Save.
func Restore(saved *record.Stream) Remembered {
	return Remembered{
		Key: saved.Live(), AccountName: saved.AccountName, Created: saved.Created.Live(),
		SeenAt: saved.Seen.Live(), ReportedAt: saved.Reported.Live(), Config: saved.Settings.Live(),
		Where: Whereabouts{
			ListedBy: saved.ListedBy,
			Holders:  record.Each(saved.Servers, func(s record.Server) Holder { return Holder{ID: s.ID, Label: s.Name} }),
		},
	}
}

// KnowsMoreThan chooses between two collectors' memories of one stream. The one that reported it had all the evidence.
func (r *Remembered) KnowsMoreThan(other *Remembered) bool {
	return cmp.Or(cmp.Compare(r.ReportedAt, other.ReportedAt), cmp.Compare(r.SeenAt, other.SeenAt)) > 0
}

// SaveTargets gives those that have shown each site.
func (m *Map) SaveTargets() map[snapshot.Site][]record.Target {
	targets := map[snapshot.Site][]record.Target{}
	for key, shown := range m.shown {
		targets[key.site] = append(targets[key.site], record.Target{Name: key.target, Shown: record.Time(shown)})
	}
	for _, list := range targets {
		slices.SortFunc(list, func(a, b record.Target) int { return cmp.Compare(a.Name, b.Name) })
	}
	return targets
}

// RestoreTargets undoes SaveTargets, for one site.
func (m *Map) RestoreTargets(saved *record.Site) {
	for _, target := range saved.Targets {
		keepLater(m.shown, siteTarget{saved.Live(), target.Name}, target.Shown)
	}
}

// SaveJoins gives the ways that lead from each site.
func (m *Map) SaveJoins() map[snapshot.Site][]record.Join {
	joins := map[snapshot.Site][]record.Join{}
	for pair, seen := range m.sameJetStream {
		joins[pair[0]] = append(joins[pair[0]], record.Join{By: record.ByJetStream, To: record.PlaceOf(pair[1]), Seen: record.Time(seen)})
	}
	for end, seen := range m.leafs {
		from := end.Scope.Site
		joins[from] = append(joins[from], record.Join{By: record.ByLeaf, Account: end.Scope.Account, To: record.PlaceOf(end.Far), Seen: record.Time(seen)})
	}
	for r, seen := range m.routes {
		joins[r.From.Site] = append(joins[r.From.Site], record.Join{
			By: record.ByPrefix, Account: r.From.Account, API: r.API, To: record.PlaceOf(r.To.Site), ToAccount: r.To.Account, Seen: record.Time(seen),
		})
	}
	for _, list := range joins {
		slices.SortFunc(list, func(a, b record.Join) int {
			return cmp.Or(
				cmp.Compare(a.By, b.By), CompareSites(a.To.Live(), b.To.Live()),
				cmp.Compare(a.Account, b.Account), cmp.Compare(a.API, b.API), cmp.Compare(a.ToAccount, b.ToAccount))
		})
	}
	return joins
}

// RestoreJoin undoes SaveJoins, for one.
func (m *Map) RestoreJoin(site snapshot.Site, saved *record.Join) {
	from, to := snapshot.Scope{Site: site, Account: saved.Account}, snapshot.Scope{Site: saved.To.Live(), Account: saved.ToAccount}
	switch saved.By {
	case record.ByJetStream:
		keepLater(m.sameJetStream, [2]snapshot.Site{site, to.Site}, saved.Seen)
	case record.ByLeaf:
		keepLater(m.leafs, leafEnd{from, to.Site}, saved.Seen)
	case record.ByPrefix:
		keepLater(m.routes, route{from, saved.API, to}, saved.Seen)
	}
}

func keepLater[K comparable](seen map[K]snapshot.Instant, key K, saved record.Time) {
	seen[key] = max(seen[key], saved.Live())
}

// Save gives each site's servers. It leaves out their counters, which one gather replaces.
func (c *Connections) Save() map[snapshot.Site][]record.Connections {
	servers := map[snapshot.Site][]record.Connections{}
	for key, history := range c.servers {
		servers[key.Site] = append(servers[key.Site], history.save(key.Label))
	}
	for _, list := range servers {
		slices.SortFunc(list, func(a, b record.Connections) int { return cmp.Compare(a.Server, b.Server) })
	}
	return servers
}

func (h *serverHistory) save(label string) record.Connections {
	saved := record.Connections{Server: label, Seen: record.Time(h.Seen)}
	for _, cluster := range slices.Sorted(maps.Keys(h.Gateways)) {
		saved.Gateways = append(saved.Gateways, record.Gateway{Cluster: cluster, DownSince: record.Time(h.Gateways[cluster])})
	}
	for key, leaf := range h.Leafs {
		one := record.Leaf{
			Account: key.Account, Remote: key.Remote,
			Expected: record.Time(leaf.Expected), WasConnected: leaf.WasConnected, DownSince: record.Time(leaf.DownSince),
		}
		if leaf.Far.Known {
			one.Far = new(record.PlaceOf(leaf.Far.Value))
		}
		saved.Leafs = append(saved.Leafs, one)
	}
	slices.SortFunc(saved.Leafs, func(a, b record.Leaf) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Remote, b.Remote))
	})
	return saved
}

// Restore undoes Save, for one server of which nothing later is known.
func (c *Connections) Restore(site snapshot.Site, saved *record.Connections) {
	key := siteLabel{site, saved.Server}
	if have := c.servers[key]; have != nil && have.Seen >= saved.Seen.Live() {
		return
	}
	history := &serverHistory{Seen: saved.Seen.Live(), Gateways: map[string]snapshot.Instant{}, Leafs: map[leafKey]leafHistory{}}
	for _, gateway := range saved.Gateways {
		history.Gateways[gateway.Cluster] = gateway.DownSince.Live()
	}
	for _, leaf := range saved.Leafs {
		past := verdict.LeafPast{WasConnected: leaf.WasConnected, DownSince: leaf.DownSince.Live()}
		if leaf.Far != nil {
			past.Far = snapshot.Known(leaf.Far.Live())
		}
		history.Leafs[leafKey{leaf.Account, leaf.Remote}] = leafHistory{Expected: leaf.Expected.Live(), LeafPast: past, seenDownFor: history.Seen.Since(past.DownSince)}
	}
	c.servers[key] = history
}
