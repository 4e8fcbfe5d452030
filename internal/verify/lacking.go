package verify

import (
	"context"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
)

// This file places each message that the copy lacks, and counts what the rules make of it.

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
