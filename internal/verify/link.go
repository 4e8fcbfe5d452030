package verify

import (
	"context"
	"errors"
	"math"

	"github.com/natslag/natslag/internal/snapshot"
)

// link walks an origin in step with the copy's messages that came from it.
type link struct {
	*Result
	origin, copy *side
	rules        *rules
	progress     func(*Result)

	config   snapshot.LinkConfig
	delivery snapshot.Delivery
	// firstEnd is the copy's last sequence from before the origin's was read.
	firstEnd uint64

	// want is the next message that the copy is owed. Its Seq is 0 once there is none.
	want snapshot.Stored
	owed *cursor
	gap  gap

	// A source can start again, so its messages come in runs of rising origin sequences.
	// last is the link's latest message, and beforeRun is the one before its run.
	last, beforeRun snapshot.Message
	lastFrom        snapshot.Provenance
	// taken counts its messages in the range, and held has the origin sequences that a source was seen to hold.
	taken uint64
	held  sequences

	// atFront are lacking messages from before the copy's first, for which max_bytes is judged at the end.
	atFront Tally
}

func (l *link) isMirror() bool { return l.Link.Key.Kind == snapshot.Mirror }

func (l *link) isBehind() bool { return l.want.Seq > 0 }

// position is how far a reading says that the link has come. It is 0 for a source before 2.15.
func (l *link) position(copied *snapshot.Stream) uint64 {
	if l.isMirror() {
		return copied.State.LastSeq
	}
	for _, status := range copied.Links {
		if status.ID == l.config.ID {
			return status.Seq.Value
		}
	}
	return 0
}

// take accounts for one of the copy's messages, and for the origin's messages before it.
func (l *link) take(ctx context.Context, have snapshot.Stored, from snapshot.Provenance) error {
	seq := from.OriginSeq
	if from.EarlierFilter && !l.mayStore(have.Subject) {
		// It may be from another link to this origin, since removed, whose order is not this link's.
		if seq >= l.From {
			l.taken, l.Earlier = l.taken+1, l.Earlier+1
		}
		return nil
	}
	if err := l.followRuns(ctx, have, from); err != nil {
		return err
	}
	if seq >= l.From {
		if err := l.passUpTo(ctx, seq-1, have.Seq); err != nil {
			return err
		}
		if err := l.classify(ctx, have, from); err != nil {
			return err
		}
	}
	// A message that is stored again behind the comparison says nothing of where the next one would be.
	if seq >= l.Reached {
		l.gap = gap{after: have.Message}
	}
	l.showProgress()
	return nil
}

// classify counts a message of the copy. All that the origin holds before it is already accounted for.
func (l *link) classify(ctx context.Context, have snapshot.Stored, from snapshot.Provenance) error {
	seq := from.OriginSeq
	if seq > l.To && have.Seq > l.firstEnd {
		// It was published after the start.
		return nil
	}
	l.taken++
	l.Reached = max(l.Reached, seq)
	paired := seq == l.want.Seq
	rightSubject := paired && snapshot.Covers(l.storedAs(l.want), have.Subject)
	switch {
	case l.held.has(seq):
		l.Duplicated.add(seq)
	case from.EarlierFilter && !rightSubject:
		l.Earlier++
	case rightSubject && l.sameContent(have):
		l.Alike++
		l.rules.notePair(l.want, have)
		l.hold(seq)
		return l.advance(ctx)
	case paired:
		l.Different.add(seq)
		return l.advance(ctx)
	case seq > l.To:
		l.Extra.add(seq)
	default:
		l.hold(seq)
		return l.countRemovedFromOrigin(ctx, have, seq)
	}
	return nil
}

// hold remembers nothing for a mirror, which never goes back.
func (l *link) hold(seq uint64) {
	if !l.isMirror() {
		l.held = l.held.with(seq)
	}
}

func (l *link) sameContent(have snapshot.Stored) bool {
	config := l.copy.stream.Config
	switch {
	case have.TTL != l.want.TTL && have.TTL != storedTTL(config, l.want.TTL):
		return false
	case l.isMirror():
		return have.Content == l.want.Content && have.Time == l.want.Time
	default:
		// A source that keeps counters stores its own sums.
		return have.Content == l.want.Content || config.Counts
	}
}

// lookAgain drops what was read ahead. The origin may remove a message before it is delivered, and then none is owed.
func (l *link) lookAgain(ctx context.Context) error {
	if !l.isBehind() {
		return nil
	}
	return l.seek(ctx, l.want.Seq)
}

// settle accounts for what the link had passed by a reading of the copy, whose messages have all been taken since.
func (l *link) settle(ctx context.Context, copied *snapshot.Stream, end uint64) error {
	if err := l.passUpTo(ctx, l.position(copied), end+1); err != nil {
		return err
	}
	return l.passDuplicates(ctx, end+1, shown)
}

// finish counts what is left, and refuses a pass that would rest on nothing.
func (l *link) finish(ctx context.Context) error {
	if err := l.passDuplicates(ctx, math.MaxUint64, shown, collision); err != nil {
		return err
	}
	if l.atFront.Count > 0 {
		l.count(l.rules.sizeLimit(), l.atFront)
	}
	if l.isBehind() {
		l.Pending = l.To - l.want.Seq + 1
	} else {
		l.Reached = max(l.Reached, l.To)
	}
	if err := l.origin.refresh(ctx); err != nil || l.Compared()+l.Pending+l.Extra.Count > 0 {
		return err
	}
	oldest, err := l.origin.first(ctx, l.delivery.StartSeq, oneFilter(l.delivery.Filters))
	if oldest.Seq > 0 && oldest.Seq < l.From {
		return errors.New("nothing was compared: the origin holds only older messages, which --all would reach")
	}
	return err
}

func (l *link) showProgress() {
	if l.progress != nil {
		l.progress(l.Result)
	}
}
