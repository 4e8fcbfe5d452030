package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Ledger answers whether the copy stored what it passed.
type Ledger struct {
	// Started is true from the first reading of the origin, and Open once there is a point to count from.
	Started, Open bool
	// Interrupted is true from any break in copying, or a message that is late, until the link has caught up.
	Interrupted bool
	// Each sequence up to Settled was stored, counted as lost, or never owed. Credit is the most that
	// the link has stored which no settled sequence accounts for.
	Settled, Credit uint64
	// What the origin dropped up to NotOwedUpTo was gone before the link had a chance at it.
	NotOwedUpTo uint64
	Unconfirmed UnconfirmedLoss
	// Unexplained counts unstored sequences past UnexplainedFrom that the origin still showed. It may have
	// been read before it dropped them.
	Unexplained, UnexplainedFrom uint64
	// Cut is where the link stood when it was interrupted, until the origin is read again. It has a time only if
	// the way to the origin was down then.
	Cut Checkpoint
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

// withInterruption has the one rule for a link that was not running.
func (l Ledger) withInterruption(o *Observation, link *standing) Ledger {
	var stopped bool
	switch {
	case o.Copy == nil:
		// Its server may be down, while the origin goes on dropping messages.
		stopped = o.Origin != nil
	case o.Copy.Role == snapshot.Leaderless:
		stopped = link.position.ReadAt.Known()
	case o.LeaderWasRead() && o.Timeline != nil:
		stopped = link.contact.Lost() || link.sync.replaced || restartedSince(o, link.progress.readBefore)
	}
	l.Interrupted = l.Interrupted || stopped
	return l
}

// afterCopyReading takes in what the copy's leader shows. It is all there is in a gather without the origin.
func (l Ledger) afterCopyReading(o *Observation, link *standing, covered cover) Ledger {
	l.Credit += link.progress.stored.Most
	wayDown := o.PathDown || o.OwnLeafDown
	if wayDown && link.contact == Silent && link.position.Exact {
		l.Cut = Checkpoint{covered.upTo, o.Copy.Clock.Asked}
	} else if l.Interrupted && o.Origin == nil && l.Cut == (Checkpoint{}) {
		l.Cut.Seq = covered.before
	}
	return l
}

// restartedSince reports whether the server that leads the copy has started since then.
func restartedSince(o *Observation, then snapshot.Instant) bool {
	host := o.Copy.Host()
	return host != nil && host.Uptime.Known && host.Uptime.Value < o.Copy.Clock.Asked.Since(then)
}

// ledgerFromReplica begins the count at a copy that has no leader, and so copies nothing.
func ledgerFromReplica(o *Observation) Ledger {
	l := Ledger{Started: true, Open: true, Interrupted: true, Settled: o.Copy.State.LastSeq}
	if !o.IsMirror() {
		// Nothing shows where a source stands, but it has none of what is yet to come.
		l.Settled = o.Origin.State.LastSeq
	}
	return l
}

// next takes in a gather in which both leaders were read.
func (l Ledger) next(o *Observation, link *standing, covered cover, lacking gap, history HistoryMatch, life Life) (Ledger, losses) {
	if history == Diverged {
		// Sequences of two histories do not subtract.
		return Ledger{Started: true}, losses{possibleAt: l.UncountedAt}
	}
	found := l.lostToLateStart(o, link, covered, life)
	l = l.afterCopyReading(o, link, covered).opened(o, link, covered, life)
	l.Settled, l.NotOwedUpTo = max(l.Settled, link.sync.leftOutUpTo), max(l.NotOwedUpTo, lacking.possiblyDeletedUpTo)

	late := o.Now.Since(lacking.waitingSince) > lateFor
	fellBehind := l.Interrupted || late
	recovered := link.contact >= Alive && covered.upTo >= o.Timeline.Previous.LastSeq && !late
	mayHaveLost := fellBehind && l.mayHaveLost(o, link, covered)
	countable := l.Open && !link.filtered && !o.originReplaces() && countsExactly(o)
	if mayHaveLost && !countable {
		found.possibleAt = o.Now
	}

	var lost uint64
	switch {
	case !l.Open || o.originReplaces():
	case link.filtered:
		l, lost = l.writeOffProbed(o, link, covered, lacking.probedBefore)
	default:
		l, lost = l.count(o, link, covered)
	}
	if countable {
		l.UncountedAt = l.uncountedAt(o, link, mayHaveLost)
	}
	l.Interrupted, l.Cut = fellBehind && !recovered, Checkpoint{}
	found.skipped += lost
	return l, found
}

// mayHaveLost reports whether the origin may have dropped a message that the link had not reached.
func (l Ledger) mayHaveLost(o *Observation, link *standing, covered cover) bool {
	from := covered.before
	if link.progress.isFirst() {
		from = l.Settled
	}
	if link.progress.movement == Still {
		// A probe may only now have shown where it was.
		from = max(from, link.position.Seq)
	}
	if l.Cut != (Checkpoint{}) {
		from = min(from, l.Cut.Seq)
	}
	from = max(from, l.NotOwedUpTo)
	// Such streams have holes in good times too, so a doubt needs a sequence that was passed and not seen stored.
	looseMirror := o.IsMirror() && !link.filtered && !countsExactly(o)
	usualHoles := looseMirror || o.originReplaces()
	if usualHoles && minus(covered.upTo, from) <= link.progress.stored.Least {
		return false
	}
	return o.mayHaveDroppedAfter(from)
}

// lostToLateStart finds what a source was owed from before the time at which its server started it.
func (l Ledger) lostToLateStart(o *Observation, link *standing, covered cover, life Life) losses {
	origin := &o.Origin.State
	// A copy that has dropped messages may have had these from an earlier consumer.
	neverHadThem := life.Young || link.sync.replaced || o.Copy.State.FirstSeq <= 1
	from := origin.DroppedUpTo()
	if l.Started {
		from = max(from, l.Settled, covered.before)
	}
	switch {
	case !link.sync.startedLate || !neverHadThem || origin.LastSeq <= from || o.startsAfter(origin.LastTime):
		return losses{}
	case link.filtered:
		return losses{possibleAt: o.Now}
	case link.sync.leftOutUpTo <= from:
		return losses{}
	case !o.startsAfter(origin.FirstTime):
		return losses{skipped: minus(link.sync.leftOutUpTo, from+origin.Deleted())}
	case link.sync.leftOutUpTo >= origin.LastSeq:
		// Only the newest message is known to be past the start time.
		return losses{skipped: 1}
	default:
		return losses{possibleAt: o.Now}
	}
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

// opened looks for a point from which to count: an exact position, or the start of a new source.
func (l Ledger) opened(o *Observation, link *standing, covered cover, life Life) Ledger {
	if l.Open && !o.originReplaces() {
		return l
	}
	isNew := life.Young && !l.Started
	l.Started, l.Open, l.Settled, l.Credit = true, link.position.Exact, covered.upTo, 0
	if !isNew {
		return l
	}
	if link.contact >= Alive || link.position.Seq == 0 {
		l.NotOwedUpTo = o.Origin.State.LastSeq
	}
	startsAtFirst := o.Link != nil && !o.startsAfter(o.Origin.State.FirstTime) && !o.hasOwnConsumer()
	start := max(o.Origin.State.DroppedUpTo(), o.beforeStart())
	mayHaveBegun := covered.upTo > start || !link.position.Exact
	if startsAtFirst && !o.IsMirror() && mayHaveBegun {
		// Any message in the copy may have come through this link.
		l.Open, l.Settled, l.Credit = true, start, link.position.LastSeq
	}
	return l
}

// count gives an unfiltered link's loss. What the origin dropped during a cut needs no count of the copy's
// messages, nor any wait for the link to pass it.
func (l Ledger) count(o *Observation, link *standing, covered cover) (Ledger, uint64) {
	from, unreachable := max(l.Cut.Seq, l.Settled, l.NotOwedUpTo), l.unreachableUpTo(o)
	lost := minus(unreachable, from)
	notBegun := o.Link.StartTime.Known() && l.Cut.Seq == 0
	if notBegun || o.startsAfter(o.Timeline.Previous.FirstTime) {
		lost = 0
	}
	// Those that the link has passed since are accounted for.
	l.Credit += min(lost, minus(covered.upTo, from))
	l, unstored := l.settle(o, link, covered)
	l.Settled = max(l.Settled, unreachable)
	return l, lost + unstored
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

// unreachableUpTo is the last sequence that can never arrive: the origin had dropped it at a time when
// no connection was left that could hold it.
func (l Ledger) unreachableUpTo(o *Observation) uint64 {
	if !l.Cut.At.Known() {
		return 0
	}
	return o.droppedBy(l.Cut.At)
}

// writeOffProbed is for a filtered link, where only a message that a probe named is known to have been owed.
func (l Ledger) writeOffProbed(o *Observation, link *standing, covered cover, seq uint64) (Ledger, uint64) {
	goneUpTo := max(l.unreachableUpTo(o), min(covered.upTo, o.Origin.State.DroppedUpTo()))
	if !link.position.Exact || seq <= max(link.position.Seq, l.Settled, l.NotOwedUpTo) || seq > goneUpTo {
		return l, 0
	}
	l.Settled = seq
	return l, 1
}
