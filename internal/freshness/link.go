package freshness

import (
	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/risk"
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
	// domains has the named ones at its ends.
	domains []string
	// selected is true if the config asks for it. The others are judged for the links that copy them.
	selected bool
	// identified is true if its sync consumer was among the origin's when those were last read.
	identified bool
	// override and mapping are the parts of the policy that cover it, if any do.
	override *Override
	mapping  *Mapping

	// origin is nil until it is found. searchedAt is when sync consumers were last read to find it.
	origin     *origin
	searchedAt snapshot.Instant

	memory  evidence.Memory
	alarm   alarm
	account budgetAccount
	risks   *risk.Memory
	// cutAt is when a connection on its way was last seen to be down.
	cutAt snapshot.Instant
}

// linkReading is a link in one gather.
type linkReading struct {
	*link
	// began and lastGather are when this gather and the one before began.
	began, lastGather snapshot.Instant
	// copyStream is nil when no replica of the copy is in view, and status when its leader gave none.
	copyStream                     *snapshot.Stream
	status                         *snapshot.LinkStatus
	leaderWasRead, leaderElsewhere bool

	// from is nil while the origin is not found. It may then be one of choice, and most likely is likely.
	from   *originReading
	choice *choice
	likely *snapshot.Stream

	// examined is set for a link that is examined ahead of its turn, since one of its domains is out of view.
	examined      *examination
	verdict       *verdict.Verdict
	budgetReading budgetReading
}

type examination struct {
	observation evidence.Observation
	facts       evidence.Facts
	newLoss     bool
}

// originDomain is empty where nothing shows it.
func (l *link) originDomain() string {
	if l.origin != nil {
		return l.origin.Key.Domain
	}
	if l.id.API == "" || l.id.API == snapshot.LocalAPI {
		return l.copy.Key.Domain
	}
	domain, _ := snapshot.DomainOf(l.id.API)
	return domain
}

// applyPolicy is for a new link, and again once its origin is found, since an import can lead to any domain.
func (l *link) applyPolicy(policy *Policy) {
	l.domains = verdict.Ends(l.copy.Key.Domain, l.originDomain())
	l.selected = policy.Reported.picks(l.copy) && policy.Domains.admits(l.domains...)
	l.override = policy.overrideFor(l)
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
	o.Timeline, o.OriginConfig = &l.origin.timeline, l.origin.Config
	if l.from.current {
		o.Origin, o.Now = l.from.stream, max(o.Now, l.from.stream.Clock.Answered)
	}
	return o
}

// judgeAll gives each link's own verdict, without regard to what its origin copies. It reports whether a
// severity or a count of losses has changed.
func (j *Judge) judgeAll(links []*linkReading, sights domainSights, view *diagnose.View) (verdicts []verdict.Verdict, changed bool) {
	// Whether a domain that is out of view is away rests on all its links, and each link's alarm on that.
	for _, sight := range sights {
		for _, l := range sight.links {
			if l.examined == nil {
				l.examined = new(j.examine(l, sights, view))
			}
		}
	}
	j.domains = j.domains.next(sights, view.Snapshot.Began)

	verdicts = make([]verdict.Verdict, len(links))
	// It escapes to the heap, so all the links share one.
	var e examination
	for i, l := range links {
		if l.examined != nil {
			e = *l.examined
		} else {
			e = j.examine(l, sights, view)
		}
		severity := l.alarm.Severity
		l.verdict = &verdicts[i]
		j.judge(l, &e, j.domains.whereaboutsOf(l, sights, &j.policy), view)
		changed = changed || e.newLoss || l.alarm.Severity != severity
	}
	return verdicts, changed
}

func (j *Judge) examine(l *linkReading, sights domainSights, view *diagnose.View) (e examination) {
	e.observation = l.observe()
	o := &e.observation
	o.CriticalAfter = j.policy.with(l.copy.Config, l.override).CriticalAfter
	o.PathDown = view.Paths.Down(l.copy.Key.Scope, o.Link, l.originKey()) || j.domains.hasGoneSilent(l.originDomain(), sights)
	if l.alarm.State == verdict.Disconnected && !o.PathDown {
		o.OwnLeafDown = len(view.Paths.LeafsCut(l.copy.Key.Scope, l.id, l.originKey(), l.alarm.WellAt)) > 0
	}
	o.LeafBackAfter = view.Paths.LeafBackAfter(&snapshot.LinkKey{Copy: l.copy.Key, LinkID: l.id}, o.Copy, o.Origin, l.originKey())
	skipped := l.memory.Totals.Skipped
	l.memory, e.facts = evidence.Examine(o, l.memory)
	e.newLoss = l.memory.Totals.Skipped != skipped
	if o.Origin != nil && o.Origin.Consumers != nil {
		l.identified = e.facts.SyncConsumerRead
	}
	if e.facts.RecoveryPoint < j.unsureBefore(view.Snapshot) {
		e.facts.RecoveryPoint = 0
	}
	return e
}

func (j *Judge) judge(l *linkReading, e *examination, where whereabouts, view *diagnose.View) {
	o, facts := &e.observation, &e.facts
	s := situation{
		Observation: o, Facts: facts, Thresholds: j.policy.with(l.copy.Config, l.override),
		absence: absenceOf(l, o, view.Snapshot, view.Finder), whereabouts: where,
	}
	l.alarm = l.alarm.next(&s)
	l.budgetReading = budgetReading{now: o.Now, budget: s.RPOBudget, lackingFor: s.lackingFor()}

	v := l.verdict
	v.Key, v.AccountName, v.OriginSite = snapshot.LinkKey{Copy: l.copy.Key, LinkID: l.id}, l.copy.AccountName, l.originSite()
	v.Origin, v.Config, v.OriginDomain, v.Away = l.originKey(), l.config, l.originDomain(), where.away
	fillVerdict(v, &s, &l.alarm)
	l.risks = nextRisks(l, &s, view.Snapshot, view.Finder)
	if o.LeafBackAfter.Known {
		l.cutAt = o.Now
	}
	if v.State != verdict.Fresh || v.Severity != verdict.OK {
		view.Explain(v, caseOf(l, &s))
	}
	v.Risks = risk.Ahead(l.risks.Findings(), v.Cause)
	if o.PathDown || v.Cause == verdict.LeafDown || v.Cause == verdict.GatewayDown {
		l.cutAt = o.Now
	}
	if j.Debug != nil && l.selected {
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
		Observation: s.Observation, Facts: s.Facts, CopyWas: &l.copy.Where, Risks: l.risks.Findings(),
		OriginMissing: s.absence == originMissing, FirstSync: l.alarm.firstSync(s), OwnSeverity: l.alarm.Severity,
		WellAt: l.alarm.WellAt, CutAt: l.cutAt, DomainUnanswered: s.unreachable, DomainMissed: s.unexpected,
	}
	if l.from != nil {
		c.OriginKey, c.OriginReplica, c.OriginWas = &l.origin.Key, l.from.stream, &l.origin.Where
		c.OriginMovedAt = l.origin.movedAt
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
