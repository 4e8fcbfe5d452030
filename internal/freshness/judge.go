// Package freshness turns snapshots into verdicts. It does no I/O and reads no clock: every time
// comes from a snapshot.
package freshness

import (
	"cmp"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// forgetAfter is how long something that is out of view is still expected.
const forgetAfter = 24 * time.Hour

// Judge holds the history that verdicts rest on. It is not safe for concurrent use.
type Judge struct {
	policy Policy
	rounds int

	links map[snapshot.LinkKey]*link
	// ordered has the same links, sorted unless one was added in this round.
	ordered     []*link
	origins     map[snapshot.StreamKey]*origin
	topology    topology.Map
	connections connections

	// What the last round saw whole, to tell a new link from one that is only newly in view.
	lastBegan     time.Time
	listedServers map[string]bool
	listedTargets map[string]bool
}

// NewJudge returns a Judge with no history.
func NewJudge(policy Policy) *Judge {
	return &Judge{policy: policy, links: map[snapshot.LinkKey]*link{}, origins: map[snapshot.StreamKey]*origin{}}
}

// Round is the judging of one snapshot. Between its steps the snapshot may gain what was asked for:
// imports before Wants, and the rest before Finish.
type Round struct {
	*Judge
	snap    *snapshot.Snapshot
	servers map[siteLabel]*snapshot.Server
	finder  *topology.Finder
	// byCopy has the links of each stream that is both an origin and a copy.
	byCopy map[*origin][]*link
	// seen counts the links in the snapshot, and external has those with an API prefix. Both save a
	// pass over all links, which costs a cache miss for each.
	seen     int
	external []*link
	resolved bool
}

type siteLabel struct {
	site  snapshot.Site
	label string
}

// Begin matches the snapshot's links with their history.
func (j *Judge) Begin(snap *snapshot.Snapshot) *Round {
	j.rounds++
	r := &Round{Judge: j, snap: snap, servers: map[siteLabel]*snapshot.Server{}, finder: j.topology.Learn(snap)}
	for _, server := range snap.Servers {
		r.servers[siteLabel{server.Site, server.Label}] = server
	}
	known := len(j.ordered)
	for _, stream := range snap.Streams {
		r.seeLinks(stream)
	}
	if len(j.ordered) > known {
		slices.SortFunc(j.ordered, func(a, b *link) int { return CompareKeys(a.key, b.key) })
	}
	if r.seen == len(j.ordered) {
		return r
	}
	j.ordered = slices.DeleteFunc(j.ordered, func(l *link) bool {
		gone := l.round != j.rounds && r.missLink(l)
		if gone {
			delete(j.links, l.key)
		}
		return gone
	})
	return r
}

// CompareKeys orders links by account and copy, and then by what tells them apart.
func CompareKeys(a, b snapshot.LinkKey) int {
	return cmp.Or(
		cmp.Compare(a.Copy.Account, b.Copy.Account), cmp.Compare(a.Copy.Name, b.Copy.Name),
		cmp.Compare(a.Copy.Domain, b.Copy.Domain), cmp.Compare(a.Copy.Cluster, b.Copy.Cluster),
		cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.API, b.API), cmp.Compare(a.Filter, b.Filter))
}

// seeLinks takes links from the config too, since only that shows those of a copy with no leader.
func (r *Round) seeLinks(stream *snapshot.Stream) {
	var entries []snapshot.LinkConfig
	if stream.Config != nil {
		entries = stream.Config.Links
	}
	var last *link
	for i := range entries {
		last = r.see(stream, entries[i].ID)
		last.config, last.entry = stream.Config, &entries[i]
	}
	for i := range stream.Links {
		if last == nil || last.key.LinkID != stream.Links[i].ID {
			last = r.see(stream, stream.Links[i].ID)
		}
		last.status = &stream.Links[i]
	}
}

func (r *Round) see(stream *snapshot.Stream, id snapshot.LinkID) *link {
	key := snapshot.LinkKey{Copy: stream.Key, LinkID: id}
	now := stream.Clock.Answered
	l := r.links[key]
	switch {
	case l == nil:
		l = r.newLink(key, stream)
	case l.round == r.rounds:
		return l
	case recreated(l.copyCreated, stream) && onOwnClock(stream, stream.Created).After(l.watchedSince):
		l.history = r.newHistory(stream)
	}
	l.sight = sight{round: r.rounds, now: now, stream: stream}
	l.lastSeen = now
	if r.seen++; id.API != "" {
		r.external = append(r.external, l)
	}
	l.where.note(stream)
	return l
}

func (r *Round) newLink(key snapshot.LinkKey, stream *snapshot.Stream) *link {
	l := &link{key: key, accountName: stream.AccountName, history: r.newHistory(stream)}
	l.reported, l.override = r.policy.Reported.picks(key, l.accountName), r.policy.overrideFor(l)
	if at := slices.IndexFunc(r.policy.Mappings, func(m Mapping) bool { return m.covers(l) }); at >= 0 {
		l.mapping = &r.policy.Mappings[at]
	}
	r.links[key], r.ordered = l, append(r.ordered, l)
	return l
}

func (r *Round) newHistory(stream *snapshot.Stream) history {
	now := stream.Clock.Answered
	born := onOwnClock(stream, stream.Created)
	// A source can be added to an old stream.
	if host := stream.Host(); host != nil && r.listedServers[host.ID] || r.listedTargets[stream.ListedBy] {
		born = later(born, r.lastBegan)
	}
	young := age(now, born) < max(r.policy.WarningAfter, time.Minute) || !born.Before(r.lastBegan) && r.rounds > 1
	return history{copyCreated: stream.Created, born: born, watchedSince: now, young: young}
}

// missLink handles a known link that the snapshot lacks, and reports whether to forget it.
func (r *Round) missLink(l *link) bool {
	l.sight = sight{round: r.rounds, now: r.snap.Began}
	if stream := r.snap.Streams[l.key.Copy]; stream != nil {
		if stream.Config != nil {
			return true
		}
		l.stream, l.now = stream, stream.Clock.Answered
		return stream.Role == snapshot.Leader
	}
	return l.where.gone(r, l.key.Copy) || age(l.now, l.lastSeen) > forgetAfter
}

// Finish judges every link, and ends the round.
func (r *Round) Finish() *Assessment {
	r.resolve()
	result := &Assessment{Time: r.snap.Began, Targets: r.snap.Targets, Servers: r.snap.Servers, Notes: r.snap.Notes}
	result.Gateways, result.Leafs = r.connections.observe(r.snap, r.policy.GatewayMissingAfter)

	verdicts := make([]Verdict, len(r.ordered))
	for i, l := range r.ordered {
		l.verdict = &verdicts[i]
		r.confirmOrigin(l)
		r.judge(l, result)
	}
	r.followChains()

	result.Links = verdicts[:0]
	for _, l := range r.ordered {
		// A leader outside the targets has its own collector, if it has any.
		if l.reported && (l.stream == nil || !l.stream.LeaderElsewhere) {
			result.Links = append(result.Links, *l.verdict)
		}
		if l.origin != nil {
			l.origin.keepFrom = min(l.origin.keepFrom, l.proof.covered)
		}
		// Let go of the snapshot.
		l.sight = sight{round: l.round}
	}
	r.remember()
	return result
}

func (r *Round) remember() {
	for key, origin := range r.origins {
		if origin.stream = nil; origin.round != r.rounds {
			delete(r.origins, key)
		} else {
			origin.prune()
		}
	}
	r.lastBegan, r.listedServers, r.listedTargets = r.snap.Began, map[string]bool{}, map[string]bool{}
	for _, server := range r.snap.Servers {
		r.listedServers[server.ID] = server.StreamsListed
	}
	for _, listing := range r.snap.Listings {
		r.listedTargets[listing.Target] = listing.Complete && len(listing.Silent) == 0
	}
}
