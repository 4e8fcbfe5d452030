package freshness

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// ImportsWanted lists the accounts whose imports may lead to an origin. One that is true has such
// a link in trouble, so its imports must be current.
func (r *Round) ImportsWanted() map[snapshot.Scope]bool {
	wanted := map[snapshot.Scope]bool{}
	for _, l := range r.external {
		troubled := l.severity > OK && !l.troubleSince.IsZero()
		// A domain's prefix is seldom imported, and then the link has a delivery prefix.
		if _, isDomain := snapshot.DomainOf(l.key.API); !isDomain || l.entry != nil && l.entry.DeliverPrefix != "" {
			wanted[l.key.Copy.Scope] = wanted[l.key.Copy.Scope] || troubled
		}
	}
	return wanted
}

// resolve finds each link's origin, and reads it into its history.
func (r *Round) resolve() {
	if r.resolved {
		return
	}
	r.resolved = true
	for _, l := range r.ordered {
		if l.origin != nil {
			r.observeOrigin(l.origin)
		}
		// An origin in the link's own JetStream and account can only change by moving.
		if l.origin == nil || l.origin.stream == nil || l.key.API != "" {
			r.findOrigin(l)
		}
		if l.origin.current() {
			l.now = later(l.now, l.origin.latest.Answered)
		}
	}
	r.indexChains()
}

func (r *Round) indexChains() {
	chained := false
	for _, o := range r.origins {
		chained = chained || o.stream == nil || o.stream.IsCopy()
	}
	if !chained {
		return
	}
	r.byCopy = map[*origin][]*link{}
	for _, l := range r.ordered {
		if copied := r.origins[l.key.Copy]; copied != nil {
			r.byCopy[copied] = append(r.byCopy[copied], l)
		}
	}
}

func (r *Round) observeOrigin(o *origin) {
	if o.round != r.rounds {
		o.observe(r.rounds, r.snap.Streams[o.key])
	}
}

func (r *Round) findOrigin(l *link) {
	if l.mapping != nil {
		l.finding = topology.Finding{Traced: true, Candidates: r.finder.Named(l.key.Origin, l.mapping.locates)}
	} else {
		l.finding = r.finder.Find(l.key.Copy.Scope, l.key.API, l.key.Origin)
	}
	isCopy := func(s *snapshot.Stream) bool { return s.Key == l.key.Copy }
	if slices.ContainsFunc(l.finding.Candidates, isCopy) {
		l.finding.Candidates = slices.DeleteFunc(slices.Clone(l.finding.Candidates), isCopy)
	}

	found := l.finding.Origin()
	if found == nil && l.origin == nil {
		found = only(l.finding.Candidates, l.sharesMessageWith)
	}
	switch {
	case found != nil:
		r.setOrigin(l, found)
	case l.origin != nil && l.finding.Account != "" && l.finding.Account != l.origin.key.Account:
		// The import now leads to another account.
		l.origin, l.proof = nil, proof{}
	}
}

func (r *Round) setOrigin(l *link, stream *snapshot.Stream) {
	if l.origin != nil && l.origin.key == stream.Key {
		return
	}
	o := r.origins[stream.Key]
	if o == nil {
		o = &origin{key: stream.Key}
		r.origins[stream.Key] = o
	}
	r.observeOrigin(o)
	// A stream that moves to another cluster keeps its history, and `created`.
	if l.origin != nil && recreated(l.origin.created, stream) {
		l.proof, l.sync, l.losses = proof{}, nil, losses{}
	}
	l.origin, l.originEpoch = o, o.epoch
}

// confirmOrigin settles an open choice by the sync consumer that names the copy.
func (r *Round) confirmOrigin(l *link) {
	if l.origin != nil {
		return
	}
	if found := only(l.finding.Candidates, func(s *snapshot.Stream) bool {
		return slices.ContainsFunc(s.Consumers, func(c snapshot.SyncConsumer) bool { return l.isNamedBy(&c) })
	}); found != nil && !l.hasNamesake() {
		r.setOrigin(l, found)
	}
}

// hasNamesake reports whether the copy also pulls from another stream of the origin's name.
func (l *link) hasNamesake() bool {
	return l.config == nil || slices.ContainsFunc(l.config.Links, func(other snapshot.LinkConfig) bool {
		return other.ID.Origin == l.key.Origin && other.ID.API != l.key.API
	})
}

// sharesMessageWith is proof of kinship: a mirror keeps sequences and timestamps to the nanosecond.
func (l *link) sharesMessageWith(candidate *snapshot.Stream) bool {
	if !l.isMirror() || l.stream == nil {
		return false
	}
	a, b := l.stream.State, candidate.State
	same := func(seqA, seqB uint64, timeA, timeB time.Time) bool {
		return seqA == seqB && timeA.Unix() > 0 && timeA.Equal(timeB)
	}
	return a.Messages > 0 && b.Messages > 0 &&
		(same(a.FirstSeq, b.FirstSeq, a.FirstTime, b.FirstTime) || same(a.LastSeq, b.LastSeq, a.LastTime, b.LastTime))
}

// only returns the one stream that fits, or nil if none or several do.
func only(streams []*snapshot.Stream, fits func(*snapshot.Stream) bool) *snapshot.Stream {
	var found *snapshot.Stream
	for _, stream := range streams {
		if fits(stream) {
			if found != nil {
				return nil
			}
			found = stream
		}
	}
	return found
}

// originGone reports whether a view that would show the origin does not.
func (r *Round) originGone(l *link) bool {
	o := l.origin
	if o == nil || o.stream != nil || !o.where.gone(r, o.key) {
		return false
	}
	// It may have moved to a server that is not a target.
	return o.where.unlisted(r.snap, o.key.Name) || r.finder.WholeJetStreamListed(o.key.Site)
}
