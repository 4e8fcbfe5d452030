package evidence

import "github.com/natslag/natslag/internal/snapshot"

// standing is what the copy and the link's sync consumer show in one gather.
type standing struct {
	position Position
	progress progress
	contact  Liveness
	sync     delivered
	// filtered is true if the link may leave out some of the origin's messages.
	filtered bool
}

// Examine gives a link's memory after one more gather, and the facts. Each step is a function from
// its own part of the memory, and the findings of earlier steps, to its new part and a finding.
func Examine(o *Observation, m Memory) (Memory, Facts) {
	positionBefore := m.Position
	m.noteOriginRestart(o)
	link := m.readCopy(o)
	m.Ledger = m.Ledger.withInterruption(o, &link)
	if o.Copy == nil {
		return m, m.facts(o, &link, cover{}, gap{}, m.Identity.match())
	}

	var covered cover
	var lacking gap
	m.Complete, covered = m.Complete.next(o, &link)
	m.Backlog, lacking = m.Backlog.next(o, &link, covered)
	m.RecoveryPoint = nextRecoveryPoint(m.RecoveryPoint, o, &link, covered)

	history := m.Identity.match()
	switch {
	case o.bothWereRead():
		var lost losses
		m.Shortfall = nextShortfall(m.Shortfall, o, &link, covered, lacking.kind)
		was := m.Identity
		m.Identity, history = m.Identity.next(o, &link, covered)
		m.Totals = m.Totals.plus(was.lostOnClearing(o, &link, history), o.Now)
		m.Ledger, lost = m.Ledger.next(o, &link, covered, lacking, history, m.Life)
		m.Totals = m.Totals.plus(lost, o.Now)
		m.Missing = countMissing(o, &link, covered, history, positionBefore)
	case o.LeaderWasRead() && o.Timeline != nil:
		m.Identity = m.Identity.withoutOrigin(o, link.position)
		m.Ledger = m.Ledger.afterCopyReading(o, &link, covered)
	case m.startsWithoutLeader(o):
		m.Ledger, m.Position = ledgerFromReplica(o), positionFromReplica(o)
	}
	return m, m.facts(o, &link, covered, lacking, history)
}

// noteOriginRestart comes before the copy is read, so that the position is still one in the old history.
func (m *Memory) noteOriginRestart(o *Observation) {
	if o.Timeline != nil && m.Identity.History != o.Timeline.History {
		m.Identity = m.Identity.inNewHistory(o, m.Position, m.RecoveryPoint)
		m.Reset(OriginRestarted)
	}
}

// startsWithoutLeader reports whether this is a cold start, and the count must begin from a replica that has no leader.
func (m *Memory) startsWithoutLeader(o *Observation) bool {
	cold := !m.Position.ReadAt.Known() && !m.Ledger.Started
	hasCopied := !m.Life.Young && o.Copy.State.LastSeq > 0
	return cold && hasCopied && o.Copy.Role == snapshot.Leaderless && o.Origin != nil
}

// readCopy takes in what the copy's leader and the sync consumer say.
func (m *Memory) readCopy(o *Observation) standing {
	if !o.LeaderWasRead() {
		return standing{position: m.Position, filtered: m.filtered(o)}
	}
	if m.Position.wentBack(o) {
		m.Reset(CopyWentBack)
	}
	position, moved := m.Position.next(o)
	if m.Complete.isRefutedBy(position, moved) {
		m.Reset(ArrivedLate)
	}
	contact := m.Contact.next(o, moved.movement)
	drops, losses := m.Drops.next(o, m.Contact.Liveness, contact.Liveness)
	m.Drops, m.Totals.ContactLosses = drops, m.Totals.ContactLosses+losses
	delivery, sync := m.Delivery.next(o, position, moved, contact.Liveness)
	if sync.read {
		moved.movement = sync.movement
	}
	m.Shortfall = minus(m.Shortfall, max(moved.stored.Most, position.Seq-m.Position.Seq))
	m.Position, m.Contact, m.Delivery = position, contact, delivery
	return standing{position: position, progress: moved, contact: contact.Liveness, sync: sync, filtered: m.filtered(o)}
}

// facts puts the findings together with the figures that follow from them.
func (m *Memory) facts(o *Observation, link *standing, covered cover, lacking gap, history HistoryMatch) Facts {
	totals := m.Totals.withDoubt(m.Ledger.UncountedAt)
	f := Facts{
		Life: m.Life, FirstReading: o.LeaderWasRead() && link.progress.isFirst(),
		Position: snapshot.Maybe[uint64]{Value: m.Position.Seq, Known: m.Position.Exact}, CompleteUpTo: m.Complete.UpTo,
		Movement: link.progress.movement, StillSince: m.Backlog.StillSince, WroteBy: m.Position.WroteBy,
		Contact: link.contact, Beating: o.LeaderWasRead() && m.Contact.SteadyReadings > 0, Drops: m.Drops, Refusal: o.refusal(),
		Gap: lacking.kind, Recency: lacking.recency, LackingSince: lacking.since,
		RecoveryPoint:   m.reportedRecoveryPoint(o, covered, lacking.kind, history),
		HasSyncConsumer: m.Delivery != nil, SyncConsumerRead: link.sync.read,
		History: history, Conflict: m.Identity.Conflict, Loss: totals.recentLoss(o.Now), Totals: totals, Missing: m.Missing,
		Behind: lacking.behind, BehindIs: behindIs(o, link, lacking.behind.Value), SyncRate: syncRate(o, link),
	}
	if link.contact == Silent {
		f.SilentSince = silentSince(o, m.Life)
	}
	if o.Copy != nil && o.Origin != nil {
		f.Dropped = droppedCount(o, link, covered, lacking.kind)
		f.HistoryGap = historyGap(o, link, covered, m.Delivery, m.Missing.Value)
		f.GapMayBeDuplicates = gapMayBeDuplicates(o, m.Delivery)
		if history != Diverged {
			f.Headroom = headroom(o, link, covered, lacking.kind, f.RecoveryPoint)
		}
	}
	if o.originWentOutOfView() && history != Diverged {
		f.LastSeen = lastSeen(o, link, covered, m.Shortfall)
	}
	if o.originWentOutOfView() && o.Copy != nil && history != Diverged {
		f.Headroom = headroomWithoutOrigin(o, covered, f.RecoveryPoint)
	}
	if o.Copy == nil && o.Origin != nil && history != Diverged {
		f.Behind, f.Headroom = withoutCopy(o, m)
		f.BehindIs = behindIs(o, link, f.Behind.Value)
	}
	return f
}
