package read

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

type siteServer struct {
	site snapshot.Site
	name string
}

// merger reduces all readings to one reading of each server and stream.
type merger struct {
	view   *View
	byName map[string]*snapshot.Server
	// replicated has the rows chosen for streams that have peers.
	replicated map[snapshot.StreamKey]*streamRow
}

func (r *Reader) merge(began time.Time, instant snapshot.Instant, readings []*reading) *View {
	up := slices.DeleteFunc(slices.Clone(readings), func(one *reading) bool { return one.target.Err != nil })
	clear(r.streams)
	m := merger{
		view: &View{
			Snapshot: &snapshot.Snapshot{
				Time: began, Began: instant, SavedAt: r.savedAt, UnsureBefore: r.unsureBefore,
				Streams: r.streams,
			},
			clocks:   map[siteServer]snapshot.Clock{},
			direct:   r.direct,
			monitors: map[*snapshot.Server]*monitor{},
			accounts: map[string]*accountReading{},
			users:    map[snapshot.StreamKey][]*accountReading{},
		},
		byName:     map[string]*snapshot.Server{},
		replicated: map[snapshot.StreamKey]*streamRow{},
	}
	m.addServers(up)
	for _, reading := range up {
		if reading.account != nil {
			m.addAccount(reading, r.options.ProbeMessages)
		}
	}
	m.addPeerClocks()
	m.addUnloaded(up)
	m.countServers(readings, r.options.AllowUnlistedServers)

	r.direct.expire(began)
	maps.DeleteFunc(r.seen, func(_ siteServer, at time.Time) bool { return began.Sub(at) > serverMemory })
	for _, server := range m.view.Servers {
		r.seen[siteServer{server.Site, server.Name}] = began
	}
	for _, reading := range readings {
		m.findAbsentLeaders(reading, r.seen, r.options.AllowUnlistedServers)
		m.addTarget(reading)
	}
	return m.view
}

func (m *merger) addServers(readings []*reading) {
	type owned struct {
		*serverReading
		owner *reading
	}
	best := map[string]owned{}
	for _, reading := range readings {
		for _, server := range reading.servers {
			if have, found := best[server.server.ID]; !found || !have.server.StreamsListed && server.server.StreamsListed {
				best[server.server.ID] = owned{server, reading}
			}
		}
	}
	byLabel := func(a, b owned) int {
		return cmp.Or(cmp.Compare(a.server.Label, b.server.Label), cmp.Compare(a.server.ID, b.server.ID))
	}
	for _, one := range slices.SortedFunc(maps.Values(best), byLabel) {
		server := one.server
		if twin := m.byName[server.Name]; twin != nil && twin.Site == server.Site {
			// Their streams would pass for each other's.
			one.owner.miss("two servers are both called %q at the same site, so one is left out; give each its own server_name", server.Label)
			continue
		}
		server.Target, m.view.Servers = one.owner.target.Name, append(m.view.Servers, server)
		m.view.monitors[server], m.byName[server.Name] = one.monitor, server
		m.view.clocks[siteServer{server.Site, server.Name}] = one.clock
		for _, row := range one.streams {
			m.addStream(row, one.owner)
		}
	}
}

// addStream keeps the row with the most authority, and returns the stream as merged.
func (m *merger) addStream(row *streamRow, owner *reading) *snapshot.Stream {
	m.view.BoundsSources = m.view.BoundsSources || row.Config != nil && row.Config.BoundsSources()
	have := m.view.Streams[row.Key]
	if have != nil && !outranks(&row.Stream, have) {
		if have.Role == snapshot.Leader && row.Role == snapshot.Leader && !sameStream(have, &row.Stream) {
			owner.miss("two different streams are both %q in account %q of %q, so one is left out; "+
				"give each cluster its own name, or set `account` for a target with an api_prefix", row.Key.Name, row.Key.Account, row.Key.Cluster)
			return nil
		}
		have.Holders = slices.Concat(have.Holders, row.Holders)
		have.Config = cmp.Or(have.Config, row.Config)
		return have
	}
	if have != nil {
		row.Holders = slices.Concat(row.Holders, have.Holders)
		row.Config, row.ListedBy = cmp.Or(row.Config, have.Config), have.ListedBy
	}
	m.view.Streams[row.Key] = &row.Stream
	if len(row.peers) > 0 {
		m.replicated[row.Key] = row
	}
	return &row.Stream
}

// outranks prefers the leader. In an election two can claim the role, and the one that is further on wins.
func outranks(row, have *snapshot.Stream) bool {
	if row.Role != have.Role {
		return row.Role > have.Role
	}
	return row.Host() != nil && row.Replicated && sameStream(row, have) &&
		cmp.Or(cmp.Compare(row.State.LastSeq, have.State.LastSeq), cmp.Compare(row.LeaderSince, have.LeaderSince)) > 0
}

// sameStream allows for replicas, which do not all agree on `created` to the nanosecond.
func sameStream(a, b *snapshot.Stream) bool {
	return a.Created.Sub(b.Created).Abs() < time.Second || a.Replicated && b.Replicated && a.LeaderName != "" &&
		slices.ContainsFunc(a.Holders, func(s *snapshot.Server) bool {
			return s.MetaLeader != "" && b.Host() != nil && s.MetaLeader == b.Host().MetaLeader
		})
}

func (m *merger) addAccount(reading *reading, probes bool) {
	account := reading.account
	listing := &account.listing
	listing.Target, m.view.accounts[reading.target.Name] = reading.target.Name, account
	listing.From.Site = m.siteOf(listing.From.Site, account.api.conn.peer.name, account)

	// Behind a prefix the account can have another name, and 2.9 does not tell it at all.
	var aliases map[streamBirth]*snapshot.Stream
	if account.api.way < sameGroup || listing.API != snapshot.LocalAPI || listing.From.Account == "" {
		aliases = make(map[streamBirth]*snapshot.Stream, len(m.view.Streams))
		for _, stream := range m.view.Streams {
			aliases[birthOf(stream)] = stream
		}
	}
	list := func(stream *snapshot.Stream) {
		if stream == nil {
			return
		}
		stream.ListedBy = listing.Target
		if probes {
			m.view.users[stream.Key] = append(m.view.users[stream.Key], account)
		}
		if !slices.Contains(listing.Scopes, stream.Key.Scope) {
			listing.Scopes = append(listing.Scopes, stream.Key.Scope)
		}
	}
	for _, row := range account.shown {
		// The stream of that name can be another server's, if the two servers share a name.
		if stream := m.view.Streams[row.Key]; stream != nil && stream.Created == row.Created {
			list(stream)
		}
	}
	for _, row := range account.streams {
		row.Key.Site = m.siteOf(row.Key.Site, row.LeaderName, account)
		if same := aliases[birthOf(&row.Stream)]; same != nil {
			row.Key, row.AccountName = same.Key, same.AccountName
		}
		list(m.addStream(row, reading))
	}
	m.view.Listings = append(m.view.Listings, *listing)
}

type streamBirth struct {
	site    snapshot.Site
	name    string
	created snapshot.Stamp
}

func birthOf(stream *snapshot.Stream) streamBirth {
	return streamBirth{stream.Key.Site, stream.Key.Name, stream.Created}
}

// siteOf spells an account user's site as monitoring data would.
func (m *merger) siteOf(site snapshot.Site, serverName string, account *accountReading) snapshot.Site {
	for _, name := range []string{serverName, site.Cluster} {
		if server := m.byName[name]; server != nil && server.Standalone && server.Site.Domain == site.Domain {
			return server.Site
		}
	}
	if unnamed(site.Cluster) {
		site.Cluster = account.stableLabel(site.Cluster, site.Domain)
	}
	return site
}

func (m *merger) addPeerClocks() {
	for key, row := range m.replicated {
		clocks := make([]snapshot.Clock, 0, len(row.peers))
		for _, peer := range row.peers {
			if clock := m.view.clocks[siteServer{key.Site, peer}]; clock.Now.Known() {
				clocks = append(clocks, clock)
			}
		}
		if len(clocks) == len(row.peers) {
			row.PeerClocks = clocks
		}
	}
}

// addUnloaded notes each stream that a server failed to load, and that no other replica shows.
func (m *merger) addUnloaded(readings []*reading) {
	for _, reading := range readings {
		for _, server := range reading.servers {
			for _, one := range server.unloaded {
				key := snapshot.StreamKey{Scope: snapshot.Scope{Site: server.server.Site, Account: one.account}, Name: one.stream}
				if m.view.Streams[key] != nil {
					continue
				}
				if m.view.Unloaded == nil {
					m.view.Unloaded = map[snapshot.StreamKey]*snapshot.Server{}
				}
				m.view.Unloaded[key] = server.server
				reading.missNamed("server %q could not load the stream %q of account %q, which may be a copy: see that server's log",
					server.server.Label, one.stream, one.account)
			}
		}
	}
}

// findAbsentLeaders notes each copy whose leader is a server that no target has ever shown.
func (m *merger) findAbsentLeaders(reading *reading, seen map[siteServer]time.Time, allowed bool) {
	if reading.target.Err != nil {
		return
	}
	for _, server := range reading.servers {
		for _, row := range server.streams {
			if row.Role != snapshot.Follower {
				continue
			}
			stream := m.view.Streams[row.Key]
			if _, known := seen[siteServer{row.Key.Site, row.LeaderName}]; known || stream == nil || stream.Role != snapshot.Follower {
				continue
			}
			stream.LeaderElsewhere = true
			if stream.IsCopy() && !allowed {
				reading.miss("server %q leads copies in cluster %q and is not a target: add it to `servers`", row.LeaderName, row.Key.Cluster)
			}
		}
	}
}

func (m *merger) addTarget(reading *reading) {
	target := reading.target
	target.OneServer = reading.isPort && !reading.everyAddress
	if target.Err == nil {
		target.Missed = slices.Sorted(slices.Values(slices.Concat(reading.missed, reading.missedNamed)))
		target.Complete, target.Accounted = len(target.Missed) == 0, len(reading.missed) == 0
		if reading.expected > 0 {
			target.ServersSeen, target.ServersExpected = snapshot.Known(len(reading.servers)), snapshot.Known(reading.expected)
		}
		m.view.Notes = append(m.view.Notes, slices.Sorted(slices.Values(reading.warnings))...)
	}
	m.view.Targets = append(m.view.Targets, target)
}
