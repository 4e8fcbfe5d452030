package view

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// shownServer is the best reading of a server, and the target that gave it.
type shownServer struct {
	*Server
	by *target
}

func (s *Server) key() snapshot.ServerKey { return snapshot.ServerKey{Site: s.Site, Name: s.Name} }

// chooseServers gives one reading of each server, by label.
func chooseServers(up []*target) []shownServer {
	best := map[string]shownServer{}
	for _, by := range up {
		for _, server := range by.Servers {
			have, found := best[server.ID]
			betterListed := found && server.StreamsListed && !have.StreamsListed
			if !found || betterListed {
				best[server.ID] = shownServer{server, by}
			}
		}
	}
	byLabel := func(a, b shownServer) int { return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.ID, b.ID)) }
	var chosen []shownServer
	taken := map[snapshot.ServerKey]bool{}
	for _, server := range slices.SortedFunc(maps.Values(best), byLabel) {
		if taken[server.key()] {
			// Their streams would pass for each other's.
			server.by.markIncomplete("two servers are both called %q at the same site, so one is left out; give each its own server_name", server.Label)
			continue
		}
		taken[server.key()], chosen = true, append(chosen, server)
	}
	return chosen
}

// row is one target's reading of a stream.
type row struct {
	*snapshot.Stream
	by *target
}

// accountNames gives the names that differ from their accounts' IDs.
func accountNames(servers []shownServer, up []*target) map[string]string {
	names := map[string]string{}
	add := func(id, name string) {
		if name != "" && name != id {
			names[id] = name
		}
	}
	for _, by := range up {
		for _, account := range by.Accounts {
			add(account.Listing.From.Account, account.Listing.AccountName)
		}
	}
	for _, server := range servers {
		for _, account := range server.Accounts {
			add(account.ID, account.Name)
		}
	}
	return names
}

// merge gives a snapshot with the servers, the streams and the listings.
func merge(servers []shownServer, up []*target) *snapshot.Snapshot {
	snap := &snapshot.Snapshot{AccountNames: accountNames(servers, up)}
	var rows []row
	clocks := map[snapshot.ServerKey]snapshot.Clock{}
	for _, server := range servers {
		server.Target, clocks[server.key()] = server.by.Target, server.Clock
		snap.Servers = append(snap.Servers, server.Server.Server)
		rows = appendRows(rows, server.Streams, server.by)
	}
	known := &identities{}
	for _, by := range up {
		for _, account := range by.Accounts {
			account.spellKeys(servers, known, rows)
			snap.Listings = append(snap.Listings, account.list(by, servers))
			rows = appendRows(rows, account.Streams, by)
		}
	}

	slices.SortStableFunc(rows, func(a, b row) int { return a.Key.Compare(&b.Key) })
	snap.Streams = make(snapshot.Streams, 0, len(rows))
	for len(rows) > 0 {
		stream := rows[0].Stream
		for rows = rows[1:]; len(rows) > 0 && rows[0].Key == stream.Key; rows = rows[1:] {
			stream = combine(stream, rows[0].Stream, rows[0].by)
		}
		stream.PeerClocks = peerClocks(stream, clocks)
		snap.Streams = append(snap.Streams, stream)
	}
	return snap
}

func appendRows(rows []row, streams []*snapshot.Stream, by *target) []row {
	rows = slices.Grow(rows, len(streams))
	for _, stream := range streams {
		rows = append(rows, row{stream, by})
	}
	return rows
}

// combine gives the reading with more authority, of two with one key. It adds what only the other shows.
func combine(have, row *snapshot.Stream, by *target) *snapshot.Stream {
	listedBy := cmp.Or(row.ListedBy, have.ListedBy)
	switch {
	case outranks(row, have):
		row.Holders = slices.Concat(row.Holders, have.Holders)
		row.Config, row.ListedBy = cmp.Or(row.Config, have.Config), listedBy
		row.Followers, row.AccountStorage = withFollower(have.Followers, have), cmp.Or(row.AccountStorage, have.AccountStorage)
		return row
	case row.Role == snapshot.Leader && !sameStream(have, row):
		by.markIncomplete("two different streams are both %q in account %q of %q, so one is left out; "+
			"give each cluster its own name, or set `account` for a target with an api_prefix", row.Key.Name, cmp.Or(row.AccountName, row.Key.Account), row.Key.Cluster)
		return have
	default:
		have.Holders = slices.Concat(have.Holders, row.Holders)
		have.Config, have.ListedBy = cmp.Or(have.Config, row.Config), listedBy
		have.Followers = withFollower(have.Followers, row)
		return have
	}
}

func withFollower(followers []*snapshot.Stream, row *snapshot.Stream) []*snapshot.Stream {
	if row.Role != snapshot.Follower || row.Host() == nil {
		return followers
	}
	return append(followers, row)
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
	if a.Created.Sub(b.Created).Abs() < time.Second {
		return true
	}
	if !a.Replicated || !b.Replicated || a.LeaderName == "" || b.Host() == nil {
		return false
	}
	// Under one meta leader, an account has only one stream of a name.
	return slices.ContainsFunc(a.Holders, func(s *snapshot.Server) bool { return s.MetaLeader != "" && s.MetaLeader == b.Host().MetaLeader })
}

// peerClocks is nil unless monitoring data shows the clock of each of the other replicas.
func peerClocks(stream *snapshot.Stream, clocks map[snapshot.ServerKey]snapshot.Clock) []snapshot.Clock {
	var all []snapshot.Clock
	for _, peer := range stream.Peers {
		clock := clocks[snapshot.ServerKey{Site: stream.Key.Site, Name: peer}]
		if !clock.Now.Known() {
			return nil
		}
		all = append(all, clock)
	}
	return all
}
