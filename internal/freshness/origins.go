package freshness

import (
	"math"
	"slices"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// origin is a stream that links pull from.
type origin struct {
	key         snapshot.StreamKey
	accountName string
	where       topology.Whereabouts
	// config is the last that was read.
	config   *snapshot.Config
	timeline evidence.Timeline

	// For the gather under way. stream is nil when no replica is in view, and testified is true when
	// it is the leader's current word.
	gather    int
	stream    *snapshot.Stream
	testified bool
	// asCopy is set if the stream has links of its own.
	asCopy *copied
	// slowest is the least sequence that its links have covered.
	slowest uint64
}

func (o *origin) keyOrNil() *snapshot.StreamKey {
	if o == nil {
		return nil
	}
	return &o.key
}

// findOrigins finds each link's origin, and adds this gather's reading to its timeline.
func (g *gather) findOrigins() {
	for _, l := range g.links {
		if l.origin != nil {
			g.readOrigin(l.origin)
		}
		// An origin in the link's own JetStream and account can only change by moving.
		if l.origin == nil || l.origin.stream == nil || l.key.API != "" {
			g.findOrigin(l)
		}
	}
}

func (g *gather) readOrigin(o *origin) {
	if o.gather == g.gathers {
		return
	}
	o.gather, o.stream, o.asCopy, o.slowest = g.gathers, g.snap.Streams[o.key], nil, math.MaxUint64
	testifiedBefore := o.testified
	o.testified = o.timeline.Observe(o.stream, g.last.began)
	g.changed = g.changed || o.testified != testifiedBefore
	if o.testified && o.stream.Config != nil {
		o.config, o.accountName = o.stream.Config, o.stream.AccountName
	}
	if o.stream != nil {
		o.where.Note(o.stream)
	}
	if !o.testified || o.stream.IsCopy() {
		o.asCopy = g.copies[o.key]
		g.chained = g.chained || o.asCopy != nil
	}
}

func (g *gather) findOrigin(l *link) {
	var finding topology.Finding
	if l.mapping != nil {
		finding = topology.Finding{Traced: true, Candidates: g.finder.Named(l.key.Origin, l.mapping.locates)}
	} else {
		finding = g.finder.Find(l.key.Copy.Scope, l.key.API, l.key.Origin)
	}
	if len(finding.Candidates) > 2 && l.origin != nil && l.origin.stream != nil {
		// An open choice was settled before.
		return
	}
	isCopy := func(s *snapshot.Stream) bool { return s == l.copy.stream }
	if !finding.Elsewhere && l.key.Origin == l.key.Copy.Name && slices.ContainsFunc(finding.Candidates, isCopy) {
		finding.Candidates = slices.DeleteFunc(slices.Clone(finding.Candidates), isCopy)
	}
	found := finding.Origin()
	if l.likely = finding.Likely; found == nil && l.origin == nil {
		l.choice = g.choiceOf(finding.Candidates)
		found = l.choice.sharingAMessageWith(l)
	}
	if found == nil && l.origin == nil && !l.mayBeNamedByConsumer() {
		found = l.likely
	}
	switch {
	case found != nil:
		g.setOrigin(l, found)
	case l.origin != nil && finding.Account != "" && finding.Account != l.origin.key.Account:
		// The import now leads to another account.
		l.origin = nil
		l.memory.Reset(evidence.OriginChanged)
	}
}

func (g *gather) setOrigin(l *link, stream *snapshot.Stream) {
	if l.origin != nil && l.origin.key == stream.Key {
		return
	}
	o := g.origins[stream.Key]
	if o == nil {
		o = &origin{key: stream.Key}
		g.origins[stream.Key] = o
	}
	g.readOrigin(o)
	// A stream that moves to another cluster keeps its history, and `created`.
	if l.origin != nil && !stream.CreatedAt(l.origin.timeline.Created) {
		l.memory.Reset(evidence.OriginChanged)
	}
	l.origin = o
	l.memory.Attach(&o.timeline)
}

// confirmOrigin settles an open choice by the sync consumer that names the copy.
func (g *gather) confirmOrigin(l *link) {
	if l.origin != nil {
		return
	}
	if found := l.choice.serving(&l.key.Copy); found != nil && !l.hasNamesake() {
		g.setOrigin(l, found)
	} else if l.likely != nil {
		g.setOrigin(l, l.likely)
	}
}

// mayBeNamedByConsumer reports whether a candidate's sync consumers can be read, and could name the copy.
func (l *link) mayBeNamedByConsumer() bool {
	return l.likely != nil && l.likely.Host() != nil && l.copy.stream != nil && namesConsumers(l.copy.stream)
}

// namesConsumers errs towards true for a copy whose server's version is not known.
func namesConsumers(copied *snapshot.Stream) bool {
	return copied.Host() == nil || copied.Host().NamesConsumers
}

// originSite names where the origin is, as far as that is known.
func (l *link) originSite() string {
	if l.origin != nil {
		return l.origin.key.Site.Name()
	}
	domain, _ := snapshot.DomainOf(l.key.API)
	return domain
}

// hasNamesake reports whether the copy also pulls from another stream of the origin's name.
func (l *link) hasNamesake() bool {
	return slices.ContainsFunc(l.copy.links, func(other *link) bool {
		return other.key.Origin == l.key.Origin && other.key.API != l.key.API
	})
}
