package freshness

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
)

// link is all that is remembered about one link. Its size does not grow with time.
type link struct {
	key         snapshot.LinkKey
	accountName string
	reported    bool
	override    *Override
	mapping     *Mapping

	// The counters outlive a recreated copy, since its series does.
	skipped, contactLosses uint64

	history
	sight
}

// history belongs to one life of the copy.
type history struct {
	copyCreated time.Time
	where       whereabouts
	// config is the copy's, and entry the link's own part of it. Both are nil until they are read.
	config *snapshot.Config
	entry  *snapshot.LinkConfig

	// born is the latest time at which the link can have been made.
	born, watchedSince, lastSeen time.Time
	// young is true if the link was made shortly before, or after, it was first watched.
	young, everFresh bool

	origin      *origin
	originEpoch int
	// askedCandidates is when sync consumers were last read to find the origin.
	askedCandidates time.Time

	progress   progress
	proof      proof
	contact    contact
	sync       *syncTrack
	losses     losses
	divergence *divergence
	trend      trend

	// troubleSince is the one trouble clock, and wellAt the last time that it was reset.
	troubleSince, wellAt time.Time
	unverifiedAt         time.Time
	// inFlightUpTo is the origin's head, if the last reading was the first to show a gap, of messages
	// that may only be on their way.
	inFlightUpTo uint64
	// unprovenSince is when the link was last known to be well and had no alarm.
	unprovenSince time.Time
	// severity is the link's own, without what a chain or a skip adds.
	severity Severity
	stalled  bool
}

// sight is what the round under way shows of a link.
type sight struct {
	round int
	now   time.Time
	// stream is the copy, or nil when it is out of view. status is nil unless its leader gave one.
	stream  *snapshot.Stream
	status  *snapshot.LinkStatus
	finding topology.Finding
	limits  Thresholds
	gap     gap
	verdict *Verdict
}

// led reports whether the copy's leader was read in this round.
func (l *link) led() bool { return l.stream != nil && l.stream.Role == snapshot.Leader }

func (l *link) isMirror() bool { return l.key.Kind == snapshot.Mirror }

// filtered errs towards true, which proves less.
func (l *link) filtered() bool { return l.entry == nil || l.entry.Filtered() }

// soleWriter reports whether all that the copy stores comes through this link.
func (l *link) soleWriter() bool {
	return l.isMirror() || l.config != nil && len(l.config.Links) == 1 && len(l.config.Subjects) == 0
}

func (l *link) sealed() bool { return l.config != nil && l.config.Sealed }

// full reports whether the copy is at a limit at which it refuses messages.
func (l *link) full() bool {
	if l.stream == nil || l.config == nil || !l.config.DiscardNew {
		return false
	}
	state := l.stream.State
	// The next message's size is not known, so take twice the mean.
	next := 2 * state.Bytes / max(state.Messages, 1)
	return l.config.MaxMessages > 0 && state.Messages >= l.config.MaxMessages ||
		l.config.MaxBytes > 0 && state.Bytes+next > l.config.MaxBytes
}

func (l *link) refuses() bool { return l.sealed() || l.full() }

func (l *link) lag() uint64 {
	if l.status == nil {
		return 0
	}
	return l.status.Lag.Value
}

func (l *link) errorCode() int {
	if l.status == nil {
		return 0
	}
	return l.status.ErrorCode
}

// JetStream error codes that a link can show.
const (
	codeStreamNotFound = 10059
	codeFlowControl    = 10228
)

// onOwnClock converts a time that the copy's server stamped, taking the latest that it can be.
func onOwnClock(stream *snapshot.Stream, stamp time.Time) time.Time {
	if stream.Clock.Now.IsZero() {
		// 2.9 does not tell an ordinary account the time.
		return stream.Clock.Answered.Add(-age(stream.Clock.Answered, stamp))
	}
	_, latest := stream.Clock.Local(stamp)
	return earlier(latest, stream.Clock.Answered)
}
