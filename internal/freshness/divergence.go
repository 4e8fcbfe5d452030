package freshness

import (
	"fmt"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// divergence is a proof that a copy holds another history than its origin. It is kept, because the
// signs of it fade while the harm stays.
type divergence struct {
	evidence string
	// upTo is the last sequence that the copy took from the other history.
	upTo uint64
	// copyLastSeq is the copy's own last sequence at the time.
	copyLastSeq uint64
}

// followEpoch notices that the origin started another history. It runs before the copy is read,
// so that the position is still one in the old history.
func (l *link) followEpoch() {
	if l.origin == nil || l.originEpoch == l.origin.epoch {
		return
	}
	upTo := l.progress.furthest
	if !l.progress.position.Known && l.progress.lastSeq > 0 {
		upTo = max(upTo, l.origin.endedAt)
	}
	l.originEpoch, l.proof, l.sync, l.losses = l.origin.epoch, proof{}, nil, losses{}
	// An origin that is a mirror can be made again with the same history.
	if upTo > l.beforeStart() && l.origin.stream != nil && !l.origin.stream.IsMirror() {
		l.diverge(upTo, fmt.Sprintf("The origin started a new history, and the copy holds the old one up to sequence %d.", upTo))
	}
}

func (l *link) diverge(upTo uint64, evidence string) {
	if l.divergence == nil && evidence != "" {
		l.divergence = &divergence{evidence: evidence, upTo: upTo, copyLastSeq: l.progress.lastSeq}
	}
}

func (l *link) checkHistory() {
	if !l.led() || !l.origin.current() {
		return
	}
	evidence := l.aheadOfOrigin()
	if evidence == "" && l.isMirror() {
		evidence = conflictingMessage(l.stream, l.origin.stream, l.filtered())
	} else if evidence == "" {
		evidence = l.sourcedBeforeOrigin()
	}
	if evidence == "" && l.divergence != nil && l.converged() {
		l.divergence = nil
	}
	l.diverge(l.progress.position.Value, evidence)
}

// aheadOfOrigin uses the gather before: within one gather, a copy read last is ahead with no fault.
func (l *link) aheadOfOrigin() string {
	p, o := &l.progress, l.origin
	ahead := min(p.position.Value, p.previous.Value)
	if ahead <= max(o.latest.LastSeq, l.beforeStart()) || o.stream.IsMirror() {
		return ""
	}
	// A deposed leader answers for a while with an old state, but a copy does not stand still past it.
	if o.stream.Replicated && (!recreatedAfter(o.stream, l.stream) && age(l.now, p.movedAt) < staleLeader) {
		return ""
	}
	return fmt.Sprintf("The copy is at sequence %d, but the origin ends at %d.", p.position.Value, o.latest.LastSeq)
}

func recreatedAfter(origin, copied *snapshot.Stream) bool {
	return origin.Created.After(copied.Created)
}

// conflictingMessage compares timestamps, which a mirror keeps from its origin to the nanosecond.
func conflictingMessage(mirror, origin *snapshot.Stream, filtered bool) string {
	m, o := mirror.State, origin.State
	if m.Messages == 0 || m.FirstTime.Unix() <= 0 || m.LastTime.Unix() <= 0 {
		return ""
	}
	twice := func(seq uint64, inCopy, inOrigin time.Time) string {
		return fmt.Sprintf("Sequence %d is stamped %s in the copy and %s in the origin.",
			seq, inCopy.Format(time.RFC3339Nano), inOrigin.Format(time.RFC3339Nano))
	}
	// Timestamps rise with sequences. `created` only rules out a clock that was set back.
	older := func(seq uint64, stamp time.Time) bool {
		return stamp.Before(origin.Created) && !origin.IsMirror() &&
			(seq > o.LastSeq || o.Messages > 0 && o.FirstSeq <= seq && stamp.Before(o.FirstTime))
	}
	stamped := o.Messages > 0 && o.FirstTime.Unix() > 0
	switch {
	case stamped && m.FirstSeq == o.FirstSeq && !m.FirstTime.Equal(o.FirstTime):
		return twice(m.FirstSeq, m.FirstTime, o.FirstTime)
	// Where sequences were skipped or deleted, last_ts may not be a message's.
	case stamped && m.LastSeq == o.LastSeq && !m.LastTime.Equal(o.LastTime) && !filtered && m.Deleted()+o.Deleted() == 0:
		return twice(m.LastSeq, m.LastTime, o.LastTime)
	case older(m.FirstSeq, m.FirstTime) || older(m.LastSeq, m.LastTime):
		return fmt.Sprintf("The copy holds messages from before the origin was created at %s, under sequences that the origin has used or will use again.",
			origin.Created.Format(time.RFC3339))
	}
	return ""
}

// sourcedBeforeOrigin finds a source whose position was stored before the origin existed.
func (l *link) sourcedBeforeOrigin() string {
	position, o := l.progress.position, l.origin
	if position.Value == 0 || o.latest.FirstSeq > position.Value || o.latest.Messages == 0 {
		return ""
	}
	stored := l.progress.wroteBy
	if _, latest, known := l.stream.Local(l.stream.Probes[l.key.LinkID].Stored); known {
		stored = earlier(stored, latest)
	}
	if first, _ := o.local(o.latest.FirstTime); !first.After(stored) || !recreatedAfter(o.stream, l.stream) {
		return ""
	}
	return fmt.Sprintf("The copy stored sequence %d before the origin stored its first message.", position.Value)
}

// checkResumption takes the position from which a source asked the origin to go on.
func (l *link) checkResumption(position uint64) {
	if head := l.origin.latest.LastSeq; position > max(head, l.beforeStart()) && !l.origin.stream.IsMirror() {
		l.diverge(position, fmt.Sprintf("The copy asked for what follows sequence %d, but the origin ends at %d.", position, head))
	}
}

// checkCount finds a source that went on from its old position in a new origin. It holds a message
// older than the origin, so it would have stored more than the origin has, had it started again.
func (l *link) checkCount() {
	if !l.led() || !l.origin.current() || l.isMirror() || l.filtered() || !l.soleWriter() ||
		l.entry.StartSeq > 0 || !l.entry.StartTime.IsZero() || l.progress.stored > 0 || !l.gap.level {
		return
	}
	state, o := l.stream.State, l.origin
	_, oldest, known := l.stream.Local(state.FirstTime)
	if created, _ := o.local(o.stream.Created); known && state.Messages > 0 && oldest.Before(created) &&
		state.LastSeq <= o.latest.Messages && o.latest.FirstSeq == 1 {
		l.diverge(state.LastSeq, "The copy is older than its origin, and has stored too few messages to hold all of the origin's.")
	}
}

// converged reports whether the other history no longer matters.
func (l *link) converged() bool {
	d, o, state, position := l.divergence, l.origin.latest.State, l.stream.State, l.progress.position
	if l.isMirror() {
		sameStart := state.Messages > 0 && state.FirstSeq == o.FirstSeq && state.FirstTime.Equal(o.FirstTime)
		// A restored origin has the same start, and reuses the sequences after its backup.
		return state.LastSeq < d.upTo && sameStart || state.FirstSeq > d.upTo && o.FirstSeq > d.upTo
	}
	// From 2.15 a source starts again from the new origin's first message.
	restarted := position.Known && position.Value != d.upTo && position.Value >= o.FirstSeq &&
		minus(state.LastSeq, d.copyLastSeq) >= position.Value-minus(o.FirstSeq, 1)
	return restarted || position.Known && position.Value < d.upTo || o.FirstSeq > d.upTo && l.progress.moved
}

// historyGap counts the sequences at the start of the origin that a mirror has passed and does not hold.
func (l *link) historyGap() snapshot.Maybe[uint64] {
	if !l.isMirror() || !l.led() || !l.origin.current() {
		return snapshot.Maybe[uint64]{}
	}
	o, state := l.origin.latest.State, l.stream.State
	first := state.FirstSeq
	if state.Messages == 0 {
		first = state.LastSeq + 1
	}
	if o.Messages == 0 {
		return snapshot.Known[uint64](0)
	}
	return snapshot.Known(minus(min(first, o.LastSeq+1), o.FirstSeq))
}
