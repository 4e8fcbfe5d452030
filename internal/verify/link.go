package verify

import (
	"context"
	"errors"
	"math"
	"slices"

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

// followRuns goes back in the origin when a source does.
func (l *link) followRuns(ctx context.Context, have snapshot.Stored, from snapshot.Provenance) error {
	before := l.lastFrom
	wentBack := from.OriginSeq <= before.OriginSeq
	// An identity that only appears or disappears may come from an upgrade.
	bothNamed := from.OriginID != "" && before.OriginID != ""
	madeAgain := from.OriginID != before.OriginID && (bothNamed || wentBack)
	if wentBack || madeAgain {
		l.beforeRun = l.last
	}
	l.last, l.lastFrom = have.Message, from
	switch seq := from.OriginSeq; {
	case madeAgain:
		*l.Result = Result{Link: l.Link, From: l.From, To: l.To, Earlier: l.taken}
		l.held = nil
		return l.rewind(ctx)
	case seq >= l.From && seq <= l.Reached && !l.held.has(seq):
		// This run brings what the ones before did not, as after a wider filter.
		return l.rewind(ctx)
	}
	return nil
}

// rewind takes back all that was found to be lacking or wrong, and starts the origin's range again.
func (l *link) rewind(ctx context.Context) error {
	l.Earlier += l.Different.Count + l.Extra.Count
	l.Missing, l.Collided, l.Different, l.Extra, l.atFront = Tally{}, Tally{}, Tally{}, Tally{}, Tally{}
	l.RemovedFromCopy, l.Undecided = ByRule{}, ByRule{}
	l.Reached, l.gap = l.From-1, gap{after: l.beforeRun}
	return l.seek(ctx, l.From)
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

// passUpTo accounts for the owed messages up to an origin sequence. The copy would hold them before its own sequence before.
func (l *link) passUpTo(ctx context.Context, seq, before uint64) error {
	for l.isBehind() && l.want.Seq <= seq {
		found, err := l.rules.explain(ctx, l.absence(before))
		if err != nil {
			return err
		}
		if err := l.countLacking(ctx, found); err != nil {
			return err
		}
	}
	return nil
}

// gap is the stretch of the copy after one of a link's messages.
type gap struct {
	after snapshot.Message
	// places counts the lacking messages so far that each took a sequence in it.
	places uint64
}

// absence describes want, which the copy lacks.
func (l *link) absence(before uint64) absence {
	a := absence{Stored: l.want, storedAs: l.storedAs(l.want), link: l.config.ID, originID: l.lastFrom.OriginID, before: before}
	if l.isMirror() {
		a.after, a.place, a.age = l.want.Seq-1, l.want.Seq, l.copy.age(l.want.Time)
		return a
	}
	// A source stamps a message as it arrives, so no earlier than any of these.
	a.after, a.place = l.gap.after.Seq, l.gap.after.Seq+l.gap.places+1
	a.age = min(l.origin.age(l.want.Time), l.copy.age(max(l.copy.stream.Created, l.gap.after.Time)))
	return a
}

func (l *link) countLacking(ctx context.Context, found finding) error {
	seq := l.want.Seq
	l.count(found, Tally{1, []uint64{seq}})
	if !l.rules.mayHaveRefused(l.want) {
		l.gap.places++
	}
	l.Reached = max(l.Reached, seq)
	l.showProgress()
	return l.advance(ctx)
}

func (l *link) count(found finding, messages Tally) {
	switch found.proof {
	case shown:
		l.RemovedFromCopy.addAll(found.rule, messages)
	case possible:
		l.Undecided.addAll(found.rule, messages)
	case deferred:
		l.atFront.addAll(messages)
	case collision:
		l.Collided.addAll(messages)
		l.Missing.addAll(messages)
	case none:
		l.Missing.addAll(messages)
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

// passDuplicates goes past the position, which a source does not move for a message that it drops for its id.
func (l *link) passDuplicates(ctx context.Context, before uint64, accepted ...proof) error {
	for l.isBehind() {
		found, err := l.rules.duplicate(ctx, l.absence(before))
		if err != nil || !slices.Contains(accepted, found.proof) {
			return err
		}
		if err := l.countLacking(ctx, found); err != nil {
			return err
		}
	}
	return nil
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
