package freshness

import (
	"maps"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// origin is a stream that links pull from. It is kept for as long as one of them is, however long it is out of view.
type origin struct {
	topology.Remembered
	timeline evidence.Timeline
	// wasCurrent is true if its leader answered when it was last looked for.
	wasCurrent bool
	// movedAt is when it was first seen with another leader, or other peers, than these.
	movedAt snapshot.Instant
	leader  string
	peers   []string
}

// notePlace takes the leader's reading. At the first, only a server that tells when its leader took over can show a move.
func (o *origin) notePlace(stream *snapshot.Stream) {
	const firstElection = 10 * time.Second
	hasLeft := func(peer string) bool { return !slices.Contains(stream.Peers, peer) }
	switch {
	case o.leader == "" && stream.LeaderSince.Known() && stream.LeaderSince.Sub(stream.Created) > firstElection:
		o.movedAt = stream.By(stream.LeaderSince)
	case o.leader == "", stream.Host() != nil && stream.Host().Standalone:
	case o.leader != stream.LeaderName, slices.ContainsFunc(o.peers, hasLeft):
		o.movedAt = stream.Clock.Answered
	}
	o.leader, o.peers = stream.LeaderName, stream.Peers
}

// origins is every one that is known.
type origins map[snapshot.StreamKey]*origin

// keepThoseOf drops the origins that no link has, and the samples that no link needs.
func (all origins) keepThoseOf(copies []*copied) {
	slowest := make(map[*origin]uint64, len(all))
	for _, c := range copies {
		for _, l := range c.links {
			if least, found := slowest[l.origin]; !found || l.memory.Complete.UpTo < least {
				slowest[l.origin] = l.memory.Complete.UpTo
			}
		}
	}
	maps.DeleteFunc(all, func(_ snapshot.StreamKey, o *origin) bool {
		_, used := slowest[o]
		return !used
	})
	for _, o := range all {
		o.timeline.Prune(slowest[o])
	}
}

func (all origins) anyAt(site snapshot.Site) bool {
	for key := range all {
		if key.Site == site {
			return true
		}
	}
	return false
}

// originReading is an origin in one gather. Its links share it.
type originReading struct {
	// stream is nil when no replica is in view, and current is true when it is the leader's word for now.
	stream  *snapshot.Stream
	current bool
	// links are the stream's own, if it is a copy too.
	links []*linkReading
}

// originSearch finds the origins of one gather's links, and reads each once.
type originSearch struct {
	known      origins
	snap       *snapshot.Snapshot
	finder     *topology.Finder
	policy     *Policy
	lastGather snapshot.Instant

	readings map[*origin]*originReading
	choices  choices
	// visibilityChanged is true if an origin's leader has come into view, or gone out of it.
	visibilityChanged bool
}

func newOriginSearch(known origins, snap *snapshot.Snapshot, finder *topology.Finder, policy *Policy, lastGather snapshot.Instant) *originSearch {
	return &originSearch{
		known: known, snap: snap, finder: finder, policy: policy, lastGather: lastGather,
		readings: make(map[*origin]*originReading, len(known)), choices: choices{},
	}
}

func (s *originSearch) findAll(links []*linkReading) {
	for _, l := range links {
		if l.origin != nil {
			l.from = s.read(l.origin)
		}
		// An origin in the link's own JetStream and account can only change by moving.
		if !l.originInView() || l.id.API != "" {
			s.find(l)
		}
	}
}

func (l *linkReading) originInView() bool { return l.from != nil && l.from.stream != nil }

// read adds this gather's reading to the origin's timeline.
func (s *originSearch) read(o *origin) *originReading {
	if reading := s.readings[o]; reading != nil {
		return reading
	}
	stream := s.snap.Streams.Find(o.Key)
	reading := &originReading{stream: stream, current: o.timeline.Observe(stream, s.lastGather)}
	s.readings[o] = reading
	if stream != nil {
		o.Note(stream)
	}
	if reading.current {
		o.Created = stream.Created
		o.notePlace(stream)
	}
	if reading.current && stream.Config != nil {
		o.Config, o.AccountName = stream.Config, stream.AccountName
	}
	s.visibilityChanged = s.visibilityChanged || reading.current != o.wasCurrent
	o.wasCurrent = reading.current
	return reading
}

// candidates follows the link's requests, unless the user has said where they lead.
func (s *originSearch) candidates(l *linkReading) topology.Finding {
	if l.mapping != nil {
		located := func(scope snapshot.Scope) bool { return l.mapping.locates(scope, s.snap.AccountName(scope.Account)) }
		return topology.Finding{Traced: true, Candidates: s.finder.Named(l.id.Origin, located)}
	}
	return s.finder.Find(l.copy.Key.Scope, l.id.API, l.id.Origin)
}

func (s *originSearch) find(l *linkReading) {
	finding := s.candidates(l)
	if len(finding.Candidates) > 2 && l.originInView() {
		// An open choice was settled before.
		return
	}
	isCopy := func(stream *snapshot.Stream) bool { return stream == l.copyStream }
	if !finding.Elsewhere && l.id.Origin == l.copy.Key.Name && slices.ContainsFunc(finding.Candidates, isCopy) {
		finding.Candidates = slices.DeleteFunc(slices.Clone(finding.Candidates), isCopy)
	}
	found := finding.Origin()
	l.likely = finding.Likely
	if found == nil && l.origin == nil {
		l.choice = s.choices.of(finding.Candidates)
		found = l.choice.sharingAMessageWith(l)
	}
	if found == nil && l.origin == nil && !l.mayBeNamedByConsumer() {
		found = l.likely
	}
	switch {
	case found != nil:
		s.attach(l, found)
	case l.origin != nil && finding.Account != "" && finding.Account != l.origin.Key.Account:
		// The import now leads to another account.
		l.origin, l.from = nil, nil
		l.applyPolicy(s.policy)
		l.memory.Reset(evidence.OriginChanged)
	}
}

func (s *originSearch) attach(l *linkReading, stream *snapshot.Stream) {
	if l.origin != nil && l.origin.Key == stream.Key {
		return
	}
	o := s.known[stream.Key]
	if o == nil {
		o = &origin{Remembered: topology.Remember(stream)}
		s.known[stream.Key] = o
	}
	// A stream that moves to another cluster keeps its history, and `created`.
	if l.origin != nil && !stream.CreatedAt(l.origin.Created) {
		l.memory.Reset(evidence.OriginChanged)
	}
	l.origin, l.from = o, s.read(o)
	l.memory.Attach(&o.timeline)
	l.applyPolicy(s.policy)
}

// settleByConsumers settles each open choice by the sync consumer that names the copy, now that those are read.
func (s *originSearch) settleByConsumers(links []*linkReading) {
	for _, l := range links {
		if l.origin != nil {
			continue
		}
		if found := l.choice.serving(&l.copy.Key); found != nil && !l.hasNamesake() {
			s.attach(l, found)
		} else if l.likely != nil {
			s.attach(l, l.likely)
		}
	}
}

// mayBeNamedByConsumer reports whether a candidate's sync consumers can be read, and could name the copy.
func (l *linkReading) mayBeNamedByConsumer() bool {
	return l.likely != nil && l.likely.Host() != nil && l.copyStream != nil && namesConsumers(l.copyStream)
}

// namesConsumers errs towards true for a copy whose server's version is not known.
func namesConsumers(copied *snapshot.Stream) bool {
	return copied.Host() == nil || copied.Host().NamesConsumers
}

// hasNamesake reports whether the copy also pulls from another stream of the origin's name.
func (l *link) hasNamesake() bool {
	return slices.ContainsFunc(l.copy.links, func(other *link) bool { return other.id.Origin == l.id.Origin && other.id.API != l.id.API })
}
