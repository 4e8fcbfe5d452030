package freshness

import (
	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// link is all that outlives a gather, for one link.
type link struct {
	id   snapshot.LinkID
	copy *copied
	// config is the link's part of the copy's, or nil until that is read.
	config *snapshot.LinkConfig
	// override and mapping are the parts of the policy that cover it, if any do.
	override *Override
	mapping  *Mapping

	// origin is nil until it is found. searchedAt is when sync consumers were last read to find it.
	origin     *origin
	searchedAt snapshot.Instant
	// identified is true if its sync consumer was among the origin's when those were last read.
	identified bool

	memory evidence.Memory
	alarm  alarm
	// cutAt is when a connection on its way was last seen to be down.
	cutAt snapshot.Instant
}

// linkReading is a link in one gather.
type linkReading struct {
	*link
	// began and lastGather are when this gather and the one before began.
	began, lastGather snapshot.Instant
	// copyStream is nil when no replica of the copy is in view, and status when its leader gave none.
	copyStream *snapshot.Stream
	status     *snapshot.LinkStatus

	// from is nil while the origin is not found. It may then be one of choice, and most likely is likely.
	from   *originReading
	choice *choice
	likely *snapshot.Stream

	verdict *verdict.Verdict
}

func (l *link) originKey() *snapshot.StreamKey {
	if l.origin == nil {
		return nil
	}
	return &l.origin.Key
}

// originSite names where the origin is, as far as that is known.
func (l *link) originSite() string {
	if l.origin != nil {
		return l.origin.Key.Site.Name()
	}
	domain, _ := snapshot.DomainOf(l.id.API)
	return domain
}

func (l *linkReading) observe() evidence.Observation {
	o := evidence.Observation{
		ID: l.id, Now: l.began, LastGather: l.lastGather,
		Copy: l.copyStream, Status: l.status, Config: l.copy.Config, Link: l.config,
	}
	if o.Copy != nil {
		o.Now = o.Copy.Clock.Answered
	}
	if l.from == nil {
		return o
	}
	o.Timeline = &l.origin.timeline
	if l.from.current {
		o.Origin, o.Now = l.from.stream, max(o.Now, l.from.stream.Clock.Answered)
	}
	return o
}

// judgeAll gives each link's own verdict, without regard to what its origin copies. It reports whether a
// severity or a count of losses has changed.
func (j *Judge) judgeAll(links []*linkReading, view *diagnose.View) (verdicts []verdict.Verdict, changed bool) {
	verdicts = make([]verdict.Verdict, len(links))
	for i, l := range links {
		skipped, severity := l.memory.Totals.Skipped, l.alarm.Severity
		l.verdict = &verdicts[i]
		j.judge(l, view)
		changed = changed || l.alarm.Severity != severity || l.memory.Totals.Skipped != skipped
	}
	return verdicts, changed
}

func (j *Judge) judge(l *linkReading, view *diagnose.View) {
	limits := j.policy.with(l.copy.Config, l.override)
	o := l.observe()
	o.CriticalAfter = limits.CriticalAfter
	o.PathDown = view.Paths.Down(l.copy.Key.Scope, o.Link, l.originKey())
	if l.alarm.State == verdict.Disconnected && !o.PathDown {
		o.OwnLeafDown = len(view.Paths.LeafsCut(l.copy.Key.Scope, l.id, l.originKey(), l.alarm.WellAt)) > 0
	}
	memory, facts := evidence.Examine(&o, l.memory)
	l.memory = memory
	if o.Origin != nil && o.Origin.Consumers != nil {
		l.identified = facts.SyncConsumerRead
	}
	if facts.RecoveryPoint < j.unsureBefore(view.Snapshot) {
		facts.RecoveryPoint = 0
	}

	s := situation{Observation: &o, Facts: &facts, Thresholds: limits, absence: absenceOf(l, &o, view.Snapshot, view.Finder)}
	l.alarm = l.alarm.next(&s)

	v := l.verdict
	v.Key, v.AccountName, v.OriginSite = snapshot.LinkKey{Copy: l.copy.Key, LinkID: l.id}, l.copy.AccountName, l.originSite()
	v.Origin, v.Config = l.originKey(), l.config
	fillVerdict(v, &s, &l.alarm)
	if v.State != verdict.Fresh || v.Severity != verdict.OK {
		view.Explain(v, caseOf(l, &s))
	}
	if o.PathDown || v.Cause == verdict.LeafDown || v.Cause == verdict.GatewayDown {
		l.cutAt = o.Now
	}
	if j.Debug != nil && l.copy.selected {
		j.Debug(v, facts.Describe(o.Now))
	}
}

func absenceOf(l *linkReading, o *evidence.Observation, snap *snapshot.Snapshot, finder *topology.Finder) absence {
	switch {
	case o.Copy == nil && snap.Unloaded[l.copy.Key] != nil:
		return notRecovered
	case o.Copy == nil && finder.Leaderless(&l.copy.Where, l.copy.Key.Name):
		return noLeader
	case o.Copy != nil && o.Copy.Role == snapshot.Leaderless:
		return noLeader
	case !o.LeaderWasRead():
		return copyUnseen
	case l.originInView():
		return nothingAbsent
	case o.ErrorCode() == snapshot.CodeStreamNotFound:
		return originMissing
	case l.origin != nil && finder.Deleted(&l.origin.Where, l.origin.Key):
		return originMissing
	default:
		return nothingAbsent
	}
}

func caseOf(l *linkReading, s *situation) diagnose.Case {
	c := diagnose.Case{
		Observation: *s.Observation, Facts: *s.Facts, CopyWas: &l.copy.Where,
		OriginMissing: s.absence == originMissing, FirstSync: l.alarm.firstSync(s), OwnSeverity: l.alarm.Severity,
		WellAt: l.alarm.WellAt, CutAt: l.cutAt,
	}
	if l.from != nil {
		c.OriginKey, c.OriginReplica, c.OriginWas = &l.origin.Key, l.from.stream, &l.origin.Where
	} else if l.choice != nil {
		c.Candidates = l.choice.streams
	}
	if l.alarm.overLagLimit(s) {
		c.LagLimit = s.LagCritical
	}
	c.ShortOfHeadroom = l.alarm.State.Behind() && s.shortOfHeadroom()
	if l.alarm.overBudget(s) {
		c.Budget = s.RPOBudget
	}
	return c
}
