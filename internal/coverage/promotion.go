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

// Side is one of the two streams of a promotion. Its Config is the latest for the promoted stream, and
// the one from before the promotion for the old origin.
type Side struct {
	topology.Remembered
	// Base is its last message when it was first read after the promotion.
	Base snapshot.Maybe[snapshot.Message]
	// Wrote is true once it is known to have stored a message since the promotion.
	Wrote bool
}

// Promotion is a mirror that became a stream of its own.
type Promotion struct {
	OriginName string
	// At is when it was first seen promoted, and By the latest that this can have happened.
	At, By   snapshot.Instant
	Was      Mirror
	Promoted Side
	// Origin is nil if it was never found.
	Origin     *Side
	SplitBrain bool
}

// NewPromotion begins with the first reading of a stream that was a mirror at the gather before. origin may be nil.
func NewPromotion(promoted *snapshot.Stream, originName string, origin *topology.Remembered, was Mirror) *Promotion {
	p := &Promotion{OriginName: originName, At: promoted.Clock.Answered, By: promoted.Clock.Answered, Was: was}
	p.Promoted = Side{Remembered: topology.Remember(promoted), Base: snapshot.Known(lastMessage(&promoted.State))}
	p.Promoted.Config = &snapshot.Config{}
	if origin != nil {
		p.Origin = &Side{Remembered: *origin}
		p.Origin.Where.Holders = slices.Clone(origin.Where.Holders)
		p.Was = was.comparedWith(&was.OriginState, p.Promoted.Base.Value)
	}
	return p
}

func lastMessage(state *snapshot.State) snapshot.Message {
	if state.Messages == 0 {
		return snapshot.Message{Seq: state.LastSeq}
	}
	return snapshot.Message{Seq: state.LastSeq, Time: state.LastTime}
}

// Promotions is the memory of all of them.
type Promotions []*Promotion

// OriginsToAsk lists the old origins whose sync consumers may show how far a mirror came.
func (all Promotions) OriginsToAsk(snap *snapshot.Snapshot) (origins []*snapshot.Stream) {
	for _, p := range all {
		if p.Origin == nil || p.Origin.Base.Known || p.Was.CopiedAtLeast == p.Was.CopiedAtMost {
			continue
		}
		if origin := snap.Streams.Find(p.Origin.Key); origin != nil && origin.Role == snapshot.Leader {
			origins = append(origins, origin)
		}
	}
	return origins
}

// Follow takes in a snapshot. It gives those that still matter, and a verdict for each that is reported.
func (all Promotions) Follow(snap *snapshot.Snapshot, finder *topology.Finder, policy *Policy) (kept Promotions, verdicts []verdict.Promotion) {
	for _, p := range all {
		selected := policy.reports(p.Promoted.Key, p.Promoted.AccountName)
		promoted, fate := p.Promoted.read(snap, finder, selected)
		mirrorAgain := promoted != nil && promoted.IsMirror()
		if fate.Forgotten() || mirrorAgain {
			continue
		}
		if promoted != nil {
			p.Promoted.Config = promoted.Config
		}
		originFate := topology.Dormant
		if p.Origin != nil {
			originFate = p.followOrigin(snap, finder, selected, promoted)
		}
		tooOld := !p.SplitBrain && snap.Began.Since(p.At) >= promotionLife
		if originFate == topology.Gone || tooOld {
			continue
		}
		kept = append(kept, p)
		if fate == topology.Reported {
			verdicts = append(verdicts, p.verdict(snap, originFate))
		}
	}
	return kept, verdicts
}

// read gives the stream if its leader is in view.
func (s *Side) read(snap *snapshot.Snapshot, finder *topology.Finder, selected bool) (leader *snapshot.Stream, fate topology.Fate) {
	if moved := finder.MovedTo(&s.Remembered); moved != nil {
		s.Key = moved.Key
	}
	stream := snap.Streams.Find(s.Key)
	fate = finder.Review(&s.Remembered, stream, selected)
	if stream == nil || stream.Role != snapshot.Leader || stream.Config == nil {
		return nil, fate
	}
	// A server's restart can change `created` too, to another time in the past.
	createdLater := !stream.CreatedAt(s.Created) && stream.Created > s.Created
	startedAgain := stream.State.LastSeq < s.Base.Value.Seq || stream.IsMirror()
	if createdLater && startedAgain {
		return nil, topology.Gone
	}
	s.Base = s.Base.Or(snapshot.Known(lastMessage(&stream.State)))
	s.Wrote = s.Wrote || stream.State.LastSeq > s.Base.Value.Seq
	return stream, fate
}

// promotedWrote reports whether the promoted stream is known to hold a message of its own.
func (p *Promotion) promotedWrote() bool {
	return p.Promoted.Wrote || p.Promoted.Base.Value.Seq > p.Was.CopiedAtMost
}

// followOrigin gives Gone for an old origin that can no longer take the promoted stream's messages. promoted may be nil.
func (p *Promotion) followOrigin(snap *snapshot.Snapshot, finder *topology.Finder, selected bool, promoted *snapshot.Stream) topology.Fate {
	firstReading := !p.Origin.Base.Known
	origin, fate := p.Origin.read(snap, finder, selected)
	if fate == topology.Expired {
		p.SplitBrain = false
	}
	if origin == nil {
		return fate
	}
	if firstReading {
		p.firstReadingOfOrigin(origin, promoted)
	}
	if p.Origin.Config == nil {
		p.Origin.Config = origin.Config
	}
	if p.originStoodDown(origin.Config) {
		return topology.Gone
	}
	if p.promotedWrote() && p.originCompetes(origin) {
		p.SplitBrain = true
	}
	return fate
}

func (p *Promotion) firstReadingOfOrigin(origin, promoted *snapshot.Stream) {
	base := p.Promoted.Base.Value
	p.Was = p.Was.comparedWith(&origin.State, base).sentBy(origin, &p.Promoted.Key)
	if promoted != nil && base.Seq > p.Was.CopiedAtMost {
		// It took that message itself, so it was promoted by then.
		p.By = min(p.By, promoted.By(base.Time))
	}
	// An origin may have gone on alone. Otherwise all that it has is from before.
	p.Origin.Wrote = origin.Local(origin.State.LastTime).Earliest > p.By
	if !p.Origin.Wrote {
		p.Was.OriginState = origin.State
	}
}

// originStoodDown reports whether the old origin was sealed, made a copy, or given other subjects.
func (p *Promotion) originStoodDown(is *snapshot.Config) bool {
	was, taken := p.Origin.Config, p.Promoted.Config.Subjects
	if len(taken) == 0 {
		taken = was.Subjects
	}
	movedOn := !slices.Equal(is.Subjects, was.Subjects) && !snapshot.AnyOverlap(is.Subjects, taken)
	return is.Sealed || len(is.Links) > len(was.Links) || movedOn
}

// originCompetes reports whether the old origin has stored messages since the promotion, on subjects that both take.
func (p *Promotion) originCompetes(origin *snapshot.Stream) bool {
	if origin == nil || origin.Config == nil {
		return false
	}
	return p.Origin.Wrote && snapshot.AnyOverlap(origin.Config.Subjects, p.Promoted.Config.Subjects)
}

func (p *Promotion) verdict(snap *snapshot.Snapshot, originFate topology.Fate) verdict.Promotion {
	v := verdict.Promotion{Key: p.Promoted.Key, AccountName: p.Promoted.AccountName, Origin: p.OriginName, Since: snap.Began.Since(p.At)}
	if p.Origin == nil {
		return v
	}
	origin := snap.Streams.Find(p.Origin.Key)
	v.OriginSite, v.OriginDomain, v.OriginInView = p.Origin.Key.Site.Name(), p.Origin.Key.Domain, origin != nil
	v.LeftBehind = p.Was.leftBehind()
	// An origin that has not been read since may have had any number more.
	if p.Origin.Base.Known {
		v.LeftBehindAtMost = snapshot.Known(p.Was.sequencesAfter(p.Was.CopiedAtLeast, p.Origin.Base.Value.Seq))
	}
	mayHaveWritten := p.Promoted.Base.Value.Seq > p.Was.CopiedAtLeast
	switch {
	case !originFate.Expected():
		// An old site that has left the config is no longer one of two brains.
	case p.SplitBrain:
		v.SplitBrain, v.Severity = true, verdict.Critical
	case mayHaveWritten && p.originCompetes(origin):
		v.Severity = verdict.Unknown
	}
	return v
}
