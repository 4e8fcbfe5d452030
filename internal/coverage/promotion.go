package coverage

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// promotionLife is how long a promotion without a split brain is followed.
const promotionLife = 7 * 24 * time.Hour

// Side is one of the two streams of a promotion.
type Side struct {
	Key     snapshot.StreamKey
	Created snapshot.Stamp
	Where   topology.Whereabouts
	// Config is from before the promotion for the old origin, and the latest for the promoted stream.
	Config *snapshot.Config
	// Base is its last sequence when it was first read after the promotion. Wrote is true once it has stored more.
	Base  snapshot.Maybe[uint64]
	Wrote bool
}

// Mirror is how a link stood when it was last seen as one.
type Mirror struct {
	// Position is the last sequence that it had, and Covered the one up to which it lacked nothing.
	Position, Covered uint64
	// Cut is true if it had no contact, so that it can have copied no more.
	Cut, Filtered bool
	// Lacked is the least that it lacked, and OriginState its origin's last.
	Lacked      uint64
	OriginState snapshot.State
}

// Promotion is a mirror that became a stream of its own.
type Promotion struct {
	AccountName, OriginName string
	// At is when it was first seen promoted. It happened after the gather before.
	At       snapshot.Instant
	Was      Mirror
	Promoted Side
	// Origin is nil if it was never found.
	Origin     *Side
	SplitBrain bool
}

// Follow takes in a snapshot, and reports whether the promotion still matters.
func (p *Promotion) Follow(snap *snapshot.Snapshot, finder *topology.Finder) bool {
	promoted, lives := p.Promoted.read(snap, finder)
	if !lives || promoted != nil && promoted.IsMirror() {
		return false
	}
	if promoted != nil {
		p.Promoted.Config = promoted.Config
		p.Promoted.Wrote = p.Promoted.Wrote || p.Was.Cut && promoted.State.LastSeq > p.Was.Position
	}
	if p.Origin != nil && !p.followOrigin(snap, finder) {
		return false
	}
	return p.SplitBrain || snap.Began.Since(p.At) < promotionLife
}

// read gives the stream if its leader is in view, and reports whether it may still exist.
func (s *Side) read(snap *snapshot.Snapshot, finder *topology.Finder) (leader *snapshot.Stream, lives bool) {
	stream := snap.Streams[s.Key]
	if stream == nil {
		return nil, !finder.Left(&s.Where, s.Key)
	}
	if s.Where.Note(stream); stream.Role != snapshot.Leader || stream.Config == nil {
		return nil, true
	}
	// A server's restart can change `created` too, to another time in the past.
	if !stream.CreatedAt(s.Created) && stream.Created > s.Created && (stream.State.LastSeq < s.Base.Value || stream.IsMirror()) {
		return nil, false
	}
	s.Base = s.Base.Or(snapshot.Known(stream.State.LastSeq))
	s.Wrote = s.Wrote || stream.State.LastSeq > s.Base.Value
	return stream, true
}

func (p *Promotion) followOrigin(snap *snapshot.Snapshot, finder *topology.Finder) bool {
	first := !p.Origin.Base.Known
	origin, lives := p.Origin.read(snap, finder)
	if origin == nil {
		return lives
	}
	if first {
		// An origin that was out of view may have gone on alone. Otherwise all that it has is from before.
		if p.Origin.Wrote = origin.Local(origin.State.LastTime).Earliest > p.At; !p.Origin.Wrote {
			p.Was.OriginState = origin.State
		}
		p.Promoted.Wrote = p.Promoted.Wrote || !p.Origin.Wrote && p.Promoted.Base.Value > origin.State.LastSeq
	}
	was, is, taken := p.Origin.Config, origin.Config, p.Promoted.Config.Subjects
	if was == nil {
		was, p.Origin.Config = is, is
	}
	if len(taken) == 0 {
		taken = was.Subjects
	}
	movedOn := !slices.Equal(is.Subjects, was.Subjects) && !snapshot.AnyOverlap(is.Subjects, taken)
	if is.Sealed || len(is.Links) > len(was.Links) || movedOn {
		return false
	}
	p.SplitBrain = p.SplitBrain || p.Origin.Wrote && p.Promoted.Wrote && snapshot.AnyOverlap(is.Subjects, p.Promoted.Config.Subjects)
	return true
}

// leftBehind is a least number where the mirror may have copied on after it was last seen.
func (p *Promotion) leftBehind() snapshot.Maybe[uint64] {
	reached, origin := p.Was.Covered, &p.Was.OriginState
	if !p.Was.Cut {
		reached = max(reached, p.Promoted.Base.Value)
	}
	switch {
	case p.Origin == nil:
		return snapshot.Maybe[uint64]{}
	case reached >= origin.LastSeq:
		return snapshot.Known[uint64](0)
	case p.Was.Filtered:
		return snapshot.Maybe[uint64]{Value: p.Was.Lacked, Known: p.Was.Cut && p.Was.Lacked > 0}
	default:
		return snapshot.Known(origin.LastSeq - min(origin.LastSeq, reached+origin.Deleted()))
	}
}

// Verdict is for a promotion that has followed this snapshot.
func (p *Promotion) Verdict(snap *snapshot.Snapshot) verdict.Promotion {
	v := verdict.Promotion{
		Key: p.Promoted.Key, AccountName: p.AccountName, Origin: p.OriginName,
		Since: snap.Began.Since(p.At), LeftBehind: p.leftBehind(), SplitBrain: p.SplitBrain,
	}
	if p.Origin != nil {
		v.OriginSite, v.OriginInView = p.Origin.Key.Site.Name(), snap.Streams[p.Origin.Key] != nil
	}
	if p.SplitBrain {
		v.Severity = verdict.Critical
	}
	return v
}
