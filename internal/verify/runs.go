package verify

import (
	"context"

	"github.com/natslag/natslag/internal/snapshot"
)

// This file follows a source that starts again, for a wider filter or for an origin that was made again.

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
		return l.beginHistory(ctx)
	case seq >= l.From && seq <= l.Reached && !l.held.has(seq):
		// This run brings what the ones before did not, as after a wider filter.
		return l.rewind(ctx)
	}
	return nil
}

// noticeNewOrigin is for a source that has started again for a new origin, though none of that origin's
// messages is left to show it. Replicas can disagree on an identity, so that alone is not enough.
func (l *link) noticeNewOrigin(ctx context.Context, copied *snapshot.Stream) error {
	identity := l.origin.Identity(l.origin.stream.Created)
	ofAnother := l.lastFrom.OriginID != "" && l.lastFrom.OriginID != identity
	movedOn := l.position(copied) != l.lastFrom.OriginSeq
	if !ofAnother || !movedOn || l.Alike > 0 {
		return nil
	}
	l.beforeRun, l.lastFrom = l.last, snapshot.Provenance{OriginID: identity}
	return l.beginHistory(ctx)
}

// beginHistory puts all that was taken so far down to an earlier origin.
func (l *link) beginHistory(ctx context.Context) error {
	*l.Result = Result{Link: l.Link, From: l.From, To: l.To, Earlier: l.taken}
	l.held = nil
	return l.rewind(ctx)
}

// rewind takes back all that was found to be lacking or wrong, and starts the origin's range again.
func (l *link) rewind(ctx context.Context) error {
	l.Earlier += l.Different.Count + l.Extra.Count
	l.Missing, l.Collided, l.Different, l.Extra, l.atFront = Tally{}, Tally{}, Tally{}, Tally{}, Tally{}
	l.RemovedFromCopy, l.Undecided = ByRule{}, ByRule{}
	l.Reached, l.gap = l.From-1, gap{after: l.beforeRun}
	return l.seek(ctx, l.From)
}
