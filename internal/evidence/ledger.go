package evidence

import (
	"time"

	"github.com/natslag/natslag/internal/snapshot"
)

// Ledger answers whether the copy stored what it passed.
type Ledger struct {
	// Started is true from the first reading of the origin, and Open once there is a point to count from.
	Started, Open bool
	// Each sequence up to Settled was stored, counted as lost, or never owed. Stored is the link's
	// own count by then, and Credit is what it stored that no settled sequence accounts for.
	Settled, Stored, Credit uint64
	// What the origin dropped up to NotOwedUpTo was gone before the link had a chance at it.
	NotOwedUpTo uint64
	// Short is the loss that each of the last readings showed, the newest first.
	Short [3]uint64
	// Unexplained counts unstored sequences past UnexplainedFrom that the origin still showed. It may have
	// been read before it dropped them.
	Unexplained, UnexplainedFrom uint64
	// Interrupted is true from a loss of contact, or a message that is late, until the link has caught up.
	Interrupted bool
	// UncountedAt is when the origin last dropped messages that can be counted only once the position is known.
	UncountedAt snapshot.Instant
}

// earlier is where a link stood before the origin's side of this gather was taken in.
type earlier struct {
	covered uint64
	// found is the last lacking message that a probe had named, and head the origin's last sequence.
	found, head uint64
}

// losses is what one gather adds to the ledger.
type losses struct {
	skipped uint64
	// possibleAt is when the origin dropped sequences that may have been owed, and that no count will settle.
	possibleAt snapshot.Instant
}

// update takes in a gather in which both leaders were read.
func (l *Ledger) update(c *comparison, life *Life, backlog *Backlog, before earlier, sameness Sameness) losses {
	if sameness == Diverged {
		// Sequences of two histories do not subtract.
		unsettled := losses{possibleAt: l.UncountedAt}
		*l = Ledger{Started: true}
		return unsettled
	}
	p := c.position
	if !l.Started && life.Young && (c.live >= Alive || p.Seq == 0) {
		l.NotOwedUpTo = c.Origin.State.LastSeq
	}
	if !l.Open || c.originReplaces() {
		l.open(c, life.Young && !l.Started)
	}
	l.Started, l.NotOwedUpTo = true, max(l.NotOwedUpTo, backlog.Excused)
	mayHaveLost, countable := l.mayHaveLost(c, backlog, before.covered), !c.filtered && l.Open && c.soleWriter()
	var found losses
	if mayHaveLost && !countable {
		found.possibleAt = c.Now
	}
	if !l.Open || c.originReplaces() {
		return found
	}
	l.Credit, l.Stored = l.Credit+minus(p.Grown, l.Stored), p.Grown
	if c.filtered {
		found.skipped = l.writeOffFound(c, before.found)
		return found
	}
	l.settle(c)
	found.skipped = l.confirm(c) + l.writeOff(c)
	if countable {
		l.awaitPosition(c, mayHaveLost)
	}
	return found
}

// awaitPosition keeps a doubt only until the count has caught up, so that one failed probe does not cost ten minutes.
func (l *Ledger) awaitPosition(c *comparison, mayHaveLost bool) {
	switch placed := c.position.Exact || c.sync.read; {
	case !placed && mayHaveLost:
		l.UncountedAt = c.Now
	case placed && l.Short[0] == 0 && l.Unexplained == 0:
		l.UncountedAt = 0
	}
}

// followUnseen takes in a gather without the origin.
func (l *Ledger) followUnseen(live Liveness) { l.Interrupted = l.Interrupted || live.Lost() }

// mayHaveLost reports whether the origin dropped messages while the link was behind.
func (l *Ledger) mayHaveLost(c *comparison, backlog *Backlog, coveredBefore uint64) bool {
	l.Interrupted = l.Interrupted || c.live.Lost() || c.sync.replaced
	late := c.Now.Since(backlog.Since) > lateFor
	fellBehind := l.Interrupted || late
	l.Interrupted = late || l.Interrupted && (c.live < Alive || c.covered < c.Timeline.Previous.LastSeq)
	return fellBehind && c.vanishedAfter(max(coveredBefore, l.NotOwedUpTo)) == dropped
}

// open needs a point from which to count: an exact position, or the start of a new source.
func (l *Ledger) open(c *comparison, isNew bool) {
	p := c.position
	l.Open, l.Settled, l.Stored, l.Credit = p.Exact, c.covered, p.Grown, 0
	startsAtFirst := c.Link != nil && !c.Link.StartTime.Known() && !c.hasOwnConsumer()
	start := max(c.Origin.State.DroppedUpTo(), c.beforeStart())
	if isNew && startsAtFirst && !c.IsMirror() && (c.covered > start || !p.Exact) {
		// Any message in the copy may have come through this link.
		l.Open, l.Settled, l.Credit = true, start, p.LastSeq
	}
}

// settle sets the sequences that the link has passed against the messages that it has stored.
func (l *Ledger) settle(c *comparison) {
	p, origin := c.position, &c.Origin.State
	from, to := l.Settled, max(l.Settled, c.covered)
	if c.startsAfter(origin.FirstTime) && from < origin.FirstSeq || c.startsAfter(origin.LastTime) {
		from, l.Credit = to, 0
	}
	unstored := minus(to-from, l.Credit)
	l.Credit = minus(l.Credit, to-from)
	// Credit that is left over pays for a message that was passed a moment before it was counted.
	repaid := min(l.Credit, l.Short[0])
	l.Credit, l.Short[0], l.Settled = l.Credit-repaid, l.Short[0]-repaid, to
	l.Unexplained = minus(l.Unexplained, l.Credit)
	if p.Exact {
		l.Credit = 0
	}

	goneUpTo := min(to, origin.DroppedUpTo())
	// A user may delete a message before it is copied, or from a mirror, and a source may drop a duplicate.
	mayBeHoles := origin.Deleted() + minus(to, origin.LastSeq)
	stillHeld := minus(unstored, minus(goneUpTo, from)+mayBeHoles)
	if c.IsMirror() && !c.hasOwnConsumer() || c.dropsDuplicates() && from >= l.NotOwedUpTo {
		stillHeld = 0
	}
	if c.originDropsAnywhere() && origin.Deleted() > 0 {
		goneUpTo = to
	}
	owedFrom := max(from, l.NotOwedUpTo)
	lost := max(stillHeld, min(unstored, minus(goneUpTo, owedFrom)))
	l.Short[0] += lost + min(l.Unexplained, minus(origin.DroppedUpTo(), l.UnexplainedFrom))
	l.Unexplained, l.UnexplainedFrom = min(minus(unstored, lost+origin.Deleted()), minus(to, owedFrom)), max(owedFrom, goneUpTo)
}

// confirm counts a loss that has lasted. A source's `seq` is read a moment after its state, so it
// can be ahead by what arrived during the request.
func (l *Ledger) confirm(c *comparison) uint64 {
	lost := l.Short[0]
	if !c.IsMirror() {
		lost = min(lost, l.Short[1])
	}
	if !c.IsMirror() && c.step.movement != Still {
		request, interval := c.Copy.Clock.Answered.Since(c.Copy.Clock.Asked), c.Copy.Clock.Answered.Since(c.step.readBefore)
		if lost = min(lost, l.Short[2]); float64(lost)*interval.Seconds() <= float64(c.step.passed.Value)*request.Seconds() {
			lost = 0
		}
	}
	l.Short = [3]uint64{l.Short[0] - lost, l.Short[0] - lost, minus(l.Short[1], lost)}
	return lost
}

// unreachableUpTo is the last sequence that can never arrive: the origin had dropped it before the
// copy was read, and no connection is left that could hold it.
func unreachableUpTo(c *comparison) uint64 {
	if !c.PathDown || c.live != Silent || !c.position.Exact {
		return 0
	}
	return c.Timeline.Previous.DroppedUpTo()
}

// writeOff counts a loss during an outage, without waiting for the copy to pass it.
func (l *Ledger) writeOff(c *comparison) uint64 {
	upTo := unreachableUpTo(c)
	lost := minus(upTo, max(l.Settled, l.NotOwedUpTo))
	if c.startsAfter(c.Timeline.Previous.FirstTime) || c.Link.StartTime.Known() && c.position.Seq == 0 {
		lost = 0
	}
	l.Settled = max(l.Settled, upTo)
	return lost
}

// writeOffFound is for a filtered link, where only a message that a probe named is known to have been owed.
func (l *Ledger) writeOffFound(c *comparison, seq uint64) uint64 {
	goneUpTo := max(unreachableUpTo(c), min(c.covered, c.Origin.State.DroppedUpTo()))
	if !c.position.Exact || seq <= max(c.position.Seq, l.Settled, l.NotOwedUpTo) || seq > goneUpTo {
		return 0
	}
	l.Settled = seq
	return 1
}

// LossShownFor is how long a loss, or the chance of one, bears on a link's verdict.
const LossShownFor = 10 * time.Minute

// Totals outlive every reset, since the link's series does.
type Totals struct {
	Skipped, ContactLosses uint64
	// LastSkipped counts the messages of the latest run of losses, which ended at SkippedAt.
	LastSkipped                  uint64
	SkippedAt, PossiblySkippedAt snapshot.Instant
}

func (t *Totals) add(found losses, now snapshot.Instant) {
	t.PossiblySkippedAt = max(t.PossiblySkippedAt, found.possibleAt)
	if found.skipped == 0 {
		return
	}
	if !isRecent(t.SkippedAt, now) {
		t.LastSkipped = 0
	}
	t.Skipped, t.LastSkipped, t.SkippedAt = t.Skipped+found.skipped, t.LastSkipped+found.skipped, now
}

// doubting adds a doubt that the ledger has not settled.
func (t Totals) doubting(l *Ledger) Totals {
	t.PossiblySkippedAt = max(t.PossiblySkippedAt, l.UncountedAt)
	return t
}

func isRecent(loss, now snapshot.Instant) bool { return loss.Known() && now.Since(loss) < LossShownFor }
