package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Ledger answers whether the copy stored what it passed.
type Ledger struct {
	// Started is true from the first reading of the origin, and Open once there is a point to count from.
	Started, Open bool
	// Each sequence up to Settled was stored, counted as lost, or never owed. Credit is the most that
	// the link has stored which no settled sequence accounts for.
	Settled, Credit uint64
	// What the origin dropped up to NotOwedUpTo was gone before the link had a chance at it.
	NotOwedUpTo uint64
	Unconfirmed UnconfirmedLoss
	// Unexplained counts unstored sequences past UnexplainedFrom that the origin still showed. It may have
	// been read before it dropped them.
	Unexplained, UnexplainedFrom uint64
	// Interrupted is true from a loss of contact, or a message that is late, until the link has caught up.
	Interrupted bool
	// UncountedAt is when the origin last dropped messages that can be counted only once the position is known.
	UncountedAt snapshot.Instant
}

// UnconfirmedLoss is the loss that each of the last two readings showed, and that is not counted yet.
type UnconfirmedLoss struct{ Last, BeforeLast uint64 }

// losses is the ledger's finding.
type losses struct {
	skipped uint64
	// possibleAt is when the origin dropped sequences that may have been owed, and that no count will settle.
	possibleAt snapshot.Instant
}

// withoutOrigin takes in a gather in which only the copy's leader was read.
func (l Ledger) withoutOrigin(link *standing) Ledger {
	l.Credit += link.progress.grown
	l.Interrupted = l.Interrupted || link.contact.Lost()
	return l
}

// next takes in a gather in which both leaders were read.
func (l Ledger) next(o *Observation, link *standing, covered cover, lacking gap, history HistoryMatch, life Life) (Ledger, losses) {
	if history == Diverged {
		// Sequences of two histories do not subtract.
		return Ledger{Started: true}, losses{possibleAt: l.UncountedAt}
	}
	l.Credit += link.progress.grown
	isNew := life.Young && !l.Started
	mayBeOnTime := link.contact >= Alive || link.position.Seq == 0
	if isNew && mayBeOnTime {
		l.NotOwedUpTo = o.Origin.State.LastSeq
	}
	if !l.Open || o.originReplaces() {
		l = l.opened(o, link, covered, isNew)
	}
	l.Started, l.NotOwedUpTo = true, max(l.NotOwedUpTo, lacking.possiblyDeletedUpTo)

	interrupted := l.Interrupted || link.contact.Lost() || link.sync.replaced
	late := o.Now.Since(lacking.waitingSince) > lateFor
	fellBehind := interrupted || late
	recovered := link.contact >= Alive && covered.upTo >= o.Timeline.Previous.LastSeq && !late
	l.Interrupted = fellBehind && !recovered
	mayHaveLost := fellBehind && o.removalAfter(max(covered.before, l.NotOwedUpTo)) == dropped

	var found losses
	countable := !link.filtered && l.Open && o.soleWriter()
	if mayHaveLost && !countable {
		found.possibleAt = o.Now
	}
	switch {
	case !l.Open || o.originReplaces():
	case link.filtered:
		l, found.skipped = l.writeOffProbed(o, link, covered, lacking.probedBefore)
	default:
		var counted, unreachable uint64
		l, counted = l.settle(o, link, covered)
		l, unreachable = l.writeOffUnreachable(o, link)
		found.skipped = counted + unreachable
		if countable {
			l.UncountedAt = l.uncountedAt(o, link, mayHaveLost)
		}
	}
	return l, found
}

// uncountedAt keeps a doubt only until the count has caught up, so that one failed probe does not cost ten minutes.
func (l Ledger) uncountedAt(o *Observation, link *standing, mayHaveLost bool) snapshot.Instant {
	placed := link.position.Exact || link.sync.read
	switch {
	case !placed && mayHaveLost:
		return o.Now
	case placed && l.Unconfirmed.Last == 0 && l.Unexplained == 0:
		return 0
	default:
		return l.UncountedAt
	}
}

// opened needs a point from which to count: an exact position, or the start of a new source.
func (l Ledger) opened(o *Observation, link *standing, covered cover, isNew bool) Ledger {
	l.Open, l.Settled, l.Credit = link.position.Exact, covered.upTo, 0
	startsAtFirst := o.Link != nil && !o.Link.StartTime.Known() && !o.hasOwnConsumer()
	start := max(o.Origin.State.DroppedUpTo(), o.beforeStart())
	mayHaveBegun := covered.upTo > start || !link.position.Exact
	if isNew && startsAtFirst && !o.IsMirror() && mayHaveBegun {
		// Any message in the copy may have come through this link.
		l.Open, l.Settled, l.Credit = true, start, link.position.LastSeq
	}
	return l
}

// settle sets the sequences that the link has passed against the messages that it has stored, and
// gives the loss that this confirms.
func (l Ledger) settle(o *Observation, link *standing, covered cover) (Ledger, uint64) {
	origin := &o.Origin.State
	from, to := l.Settled, max(l.Settled, covered.upTo)
	beforeStartTime := o.startsAfter(origin.FirstTime) && from < origin.FirstSeq
	if beforeStartTime || o.startsAfter(origin.LastTime) {
		from, l.Credit = to, 0
	}
	unstored := minus(to-from, l.Credit)
	l.Credit, l.Settled = minus(l.Credit, to-from), to
	// Credit that is left over pays for a message that was passed a moment before it was counted.
	repaid := min(l.Credit, l.Unconfirmed.Last)
	l.Credit -= repaid
	l.Unexplained = minus(l.Unexplained, l.Credit)
	if link.position.Exact {
		l.Credit = 0
	}

	goneUpTo := min(to, origin.DroppedUpTo())
	// A user may delete a message before it is copied, or from a mirror, and a source may drop a duplicate.
	mayBeHoles := origin.Deleted() + minus(to, origin.LastSeq)
	stillHeld := minus(unstored, minus(goneUpTo, from)+mayBeHoles)
	plainMirror, mayBeDuplicates := o.IsMirror() && !o.hasOwnConsumer(), o.dropsDuplicates() && from >= l.NotOwedUpTo
	if plainMirror || mayBeDuplicates {
		stillHeld = 0
	}
	if o.originDropsAnywhere() && origin.Deleted() > 0 {
		goneUpTo = to
	}
	owedFrom := max(from, l.NotOwedUpTo)
	lost := max(stillHeld, min(unstored, minus(goneUpTo, owedFrom)))
	shown := l.Unconfirmed.Last - repaid + lost + min(l.Unexplained, minus(origin.DroppedUpTo(), l.UnexplainedFrom))
	l.Unexplained, l.UnexplainedFrom = min(minus(unstored, lost+origin.Deleted()), minus(to, owedFrom)), max(owedFrom, goneUpTo)

	confirmed := l.Unconfirmed.confirmedOf(shown, o, link.progress)
	l.Unconfirmed = UnconfirmedLoss{Last: shown - confirmed, BeforeLast: minus(l.Unconfirmed.Last, confirmed)}
	return l, confirmed
}

// confirmedOf gives the part of a loss that has lasted. A source's `seq` is read a moment after its
// state, so it can be ahead by what arrived during the request.
func (u UnconfirmedLoss) confirmedOf(shown uint64, o *Observation, moved progress) uint64 {
	if o.IsMirror() {
		return shown
	}
	if moved.movement == Still {
		return min(shown, u.Last)
	}
	lost := min(shown, u.Last, u.BeforeLast)
	request, interval := o.Copy.Clock.Answered.Since(o.Copy.Clock.Asked), o.Copy.Clock.Answered.Since(moved.readBefore)
	if float64(lost)*interval.Seconds() <= float64(moved.passed.Value)*request.Seconds() {
		return 0
	}
	return lost
}

// unreachableUpTo is the last sequence that can never arrive: the origin had dropped it before the
// copy was read, and no connection is left that could hold it.
func unreachableUpTo(o *Observation, link *standing) uint64 {
	if !o.PathDown || link.contact != Silent || !link.position.Exact {
		return 0
	}
	return o.Timeline.Previous.DroppedUpTo()
}

// writeOffUnreachable counts a loss during an outage, without waiting for the copy to pass it.
func (l Ledger) writeOffUnreachable(o *Observation, link *standing) (Ledger, uint64) {
	upTo := unreachableUpTo(o, link)
	lost := minus(upTo, max(l.Settled, l.NotOwedUpTo))
	notBegun := o.Link.StartTime.Known() && link.position.Seq == 0
	if notBegun || o.startsAfter(o.Timeline.Previous.FirstTime) {
		lost = 0
	}
	l.Settled = max(l.Settled, upTo)
	return l, lost
}

// writeOffProbed is for a filtered link, where only a message that a probe named is known to have been owed.
func (l Ledger) writeOffProbed(o *Observation, link *standing, covered cover, seq uint64) (Ledger, uint64) {
	goneUpTo := max(unreachableUpTo(o, link), min(covered.upTo, o.Origin.State.DroppedUpTo()))
	if !link.position.Exact || seq <= max(link.position.Seq, l.Settled, l.NotOwedUpTo) || seq > goneUpTo {
		return l, 0
	}
	l.Settled = seq
	return l, 1
}
