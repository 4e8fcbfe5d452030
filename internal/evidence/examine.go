package evidence

import "github.com/natslag/natslag/internal/snapshot"

// Examine brings a link's memory up to date, and gives the facts. Each step takes what the ones
// before it found, and writes only its own part of the memory.
func Examine(o *Observation, m *Memory) Facts {
	if m.Identity.followHistory(o, &m.Position) {
		m.Reset(OriginRestarted)
	}
	c := comparison{Observation: o, position: &m.Position}
	if o.LeaderWasRead() {
		c.step, c.live = m.readCopy(o)
	}
	if o.bothWereRead() {
		c.sync = m.readSyncConsumer(o, c.step, c.live)
		if c.sync.read {
			c.step.movement = c.sync.movement
		}
	}
	c.filtered = m.filtered(o)

	facts := Facts{Sameness: m.Identity.sameness()}
	if o.Copy != nil {
		m.compare(&c, &facts)
	}
	m.complete(&facts, &c)
	return facts
}

// compare sets the copy against its origin, or against what is remembered of it.
func (m *Memory) compare(c *comparison, facts *Facts) {
	before := earlier{covered: m.Cover.UpTo, found: m.Backlog.Found, head: m.Backlog.Head}
	c.covered = m.Cover.follow(c.Observation, &m.Position)
	if !c.step.readBefore.Known() {
		before.covered = c.covered
	}
	if c.Origin != nil {
		c.reach = m.Cover.extend(c)
		c.covered = m.Cover.UpTo
	}
	found := m.Backlog.update(c)
	facts.Gap, facts.LackingSince, facts.Behind = found.kind, found.since, found.behind
	facts.BehindIs = behindIs(c, found.behind.Value)
	if c.Timeline == nil {
		return
	}
	facts.Recency = recency(c, before.head, &m.Backlog)
	m.RecoveryPoint.update(c)

	switch {
	case c.bothWereRead():
		m.Shortfall.update(c, found.kind)
		facts.Sameness = m.Identity.update(c)
		m.Totals.add(m.Ledger.update(c, &m.Life, &m.Backlog, before, facts.Sameness), c.Now)
	case c.LeaderWasRead():
		m.Identity.followUnseen(c.Observation, &m.Position)
		m.Ledger.followUnseen(c.live)
	}
}

// readCopy takes in what the copy's leader says of the link.
func (m *Memory) readCopy(o *Observation) (step, Liveness) {
	if m.Position.wentBack(o) {
		m.Reset(CopyWentBack)
	}
	s := m.Position.update(o)
	if m.Cover.arrivedLate(&m.Position, s) {
		m.Reset(ArrivedLate)
	}
	wasAlive := m.Contact.Liveness >= Alive
	if m.Contact.update(o, s.movement); wasAlive && m.Contact.Liveness.Lost() {
		m.Totals.ContactLosses++
	}
	return s, m.Contact.Liveness
}

func (m *Memory) readSyncConsumer(o *Observation, s step, live Liveness) delivered {
	consumer, twins := o.syncConsumer()
	// The consumer is read after the copy, so one that is behind the copy is not in use.
	if twins == 0 || consumer.Reached < m.Position.Seq && o.probe().Position < m.Position.Seq {
		return delivered{}
	}
	if m.Delivery == nil {
		m.Delivery = &Delivery{}
	}
	return m.Delivery.follow(o, &consumer, twins, &m.Position, s, live)
}

func recency(c *comparison, headBefore uint64, backlog *Backlog) Recency {
	previous := &c.Timeline.Previous
	switch {
	case c.Origin != nil && previous.Asked.Known() && previous.Asked >= c.LastGather && c.covered >= previous.LastSeq:
		return OneGatherOld
	case c.covered >= headBefore:
		return Recent
	case c.step.movement != Moved || backlog.isLate(c):
		return Outdated
	case c.sync.mayHaveArrived, c.probe().Next.Seq > max(headBefore, c.Timeline.Latest.FirstSeq):
		return NearlyRecent
	case !c.filtered && c.covered+c.Timeline.Latest.Deleted() >= headBefore:
		return NearlyRecent
	default:
		return Outdated
	}
}

// complete adds the facts that need no more than reading off.
func (m *Memory) complete(f *Facts, c *comparison) {
	o, p := c.Observation, &m.Position
	f.Life, f.Totals, f.Conflict, f.HasSyncConsumer = m.Life, m.Totals.doubting(&m.Ledger), m.Identity.Conflict, m.Delivery != nil
	f.Position, f.Covered = snapshot.Maybe[uint64]{Value: p.Seq, Known: p.Exact}, m.Cover.UpTo
	f.FirstReading, f.Movement, f.StillSince, f.WroteBy = o.LeaderWasRead() && !c.step.readBefore.Known(), c.step.movement, m.Backlog.StillSince, p.WroteBy
	f.Contact, f.Refusal, f.SyncConsumerRead = c.live, o.refusal(), c.sync.read
	if c.live == Silent {
		f.SilentSince = silentSince(o, &m.Life)
	}
	// A link that has stored messages which nothing places would only show how long that has been so.
	if p.Exact || m.Delivery != nil || p.WroteBy <= m.RecoveryPoint.At || !p.ReadAt.Known() {
		f.RecoveryPoint = m.RecoveryPoint.At
	}
	if f.Sameness == Diverged {
		f.RecoveryPoint = historyBegan(o)
	} else if f.Gap == CaughtUp {
		f.RecoveryPoint = caughtUpAt(c)
	}
	switch {
	case isRecent(f.Totals.SkippedAt, o.Now):
		f.Loss = Skipped
	case isRecent(f.Totals.PossiblySkippedAt, o.Now):
		f.Loss = PossiblySkipped
	}
	f.SyncRate = syncRate(c)
	if o.Copy != nil && o.Origin != nil {
		f.Dropped, f.HistoryGap = droppedCount(c, f.Gap), historyGap(c, m.Delivery)
		f.Headroom = headroom(c, f)
	}
	if o.Origin == nil && o.Timeline != nil && o.Timeline.Latest.Answered.Known() && f.Sameness != Diverged {
		f.LastSeen = lastSeen(c, &m.Shortfall)
	}
}
