// Package freshness turns snapshots into verdicts. It keeps each link's memory, runs the steps of a
// gather in order, and applies the user's policy to the facts. It does no I/O and reads no clock.
package freshness

import (
	"context"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

// Judge holds the history that verdicts rest on. It is not safe for concurrent use.
type Judge struct {
	// Debug, if set, is given each reported link's facts.
	Debug func(v *verdict.Verdict, facts string)

	// CausesOnly leaves out the sentences that explain a verdict.
	CausesOnly bool

	policy      Policy
	copies      map[snapshot.StreamKey]*copied
	origins     map[snapshot.StreamKey]*origin
	topology    topology.Map
	connections topology.Connections
	// links has those of every copy, sorted by key.
	links      []*link
	demands    coverage.Streams
	promotions []*coverage.Promotion
	durables   durables
	// shownBy has the targets that have shown each site. resumed is true from Resume until the first gather.
	shownBy    map[snapshot.Site][]string
	resumed    bool
	historyAge snapshot.Maybe[time.Duration]

	spare   []verdict.Verdict
	gathers int
	last    lastGather
}

// lastGather is what the gather before saw whole, to tell a new link from one that is only newly in view.
type lastGather struct {
	began            snapshot.Instant
	servers, targets map[string]bool
}

// NewJudge returns a Judge with no history.
func NewJudge(policy Policy) *Judge {
	return &Judge{
		policy: policy, copies: map[snapshot.StreamKey]*copied{}, origins: map[snapshot.StreamKey]*origin{},
		demands: coverage.Streams{}, shownBy: map[snapshot.Site][]string{},
		durables: durables{Of: map[snapshot.StreamKey]*durableList{}},
	}
}

// Reader adds to a snapshot what is too costly to read for every link.
type Reader interface {
	// AddImports reads the imports of accounts. The value is true if the account has a link in trouble.
	AddImports(context.Context, map[snapshot.Scope]bool)
	AddEvidence(context.Context, snapshot.Wants)
}

// gather is the judging of one snapshot.
type gather struct {
	*Judge
	snap    *snapshot.Snapshot
	finder  *topology.Finder
	paths   *topology.Paths
	choices map[choiceKey]*choice
	// chained is true if some origin is itself a copy.
	chained bool
	// changed and events are the Assessment's. forgotten counts the links that have ended.
	changed   bool
	events    []string
	forgotten int
}

// Assess judges one snapshot. This is the whole order of a gather.
func (j *Judge) Assess(ctx context.Context, snap *snapshot.Snapshot, more Reader) *verdict.Assessment {
	j.gathers++
	g := &gather{Judge: j, snap: snap, finder: j.topology.Learn(snap), choices: map[choiceKey]*choice{}}
	result := &verdict.Assessment{Time: snap.Time, Targets: snap.Targets, Servers: snap.Servers}
	if snap.SavedAt.Known() && !j.historyAge.Known {
		j.historyAge = snapshot.Known(snap.Began.Since(snap.SavedAt))
	}
	result.HistoryAge = j.historyAge
	result.Gateways, result.Leafs = j.connections.Observe(snap, j.policy.GatewayMissingAfter)
	g.paths = g.finder.Paths(result.Gateways, result.Leafs)

	g.followTargets()
	g.matchLinks()
	more.AddImports(ctx, g.importsWanted())
	g.findOrigins()
	wants := g.evidenceWanted()
	more.AddEvidence(ctx, wants)
	g.keepDurables(wants.Durables)

	view := &diagnose.View{
		Snapshot: snap, Finder: g.finder, Paths: g.paths, Connections: &j.connections, Gateways: result.Gateways,
		Probing: j.policy.ProbeMessages, CausesOnly: j.CausesOnly,
	}
	verdicts := slices.Grow(j.spare[:0], len(j.links))[:len(j.links)]
	j.spare = nil
	for i, l := range j.links {
		verdicts[i], l.verdict = verdict.Verdict{}, &verdicts[i]
		g.confirmOrigin(l)
		g.judge(l, view)
	}
	g.followChains()
	g.judgeStreams(result)
	if j.policy.Inventory {
		result.Inventory = g.inventory()
	}

	result.Links, result.Notes = g.reported(verdicts), snap.Notes
	result.SelectionInView = j.policy.Selection != nil && g.finder.SeesAll(j.policy.Selection)
	g.finish()
	return result
}

// Reuse takes back an Assessment's links once nothing refers to them. They are half of a gather's garbage.
func (j *Judge) Reuse(links []verdict.Verdict) { j.spare = links }

// reported keeps the verdicts that the hosts get.
func (g *gather) reported(verdicts []verdict.Verdict) []verdict.Verdict {
	kept := 0
	for i, l := range g.links {
		// A leader outside the targets has its own collector, if it has any.
		if !l.reported || l.copy.leaderElsewhere {
			continue
		}
		if kept < i {
			verdicts[kept] = verdicts[i]
		}
		kept++
	}
	return verdicts[:kept]
}

// judge fills in a link's own verdict, without regard to what its origin copies.
func (g *gather) judge(l *link, view *diagnose.View) {
	limits := g.policy.with(l.copy.config, l.override)
	o := g.observe(l)
	o.CriticalAfter = limits.CriticalAfter
	o.PathDown = g.paths.Down(l.key.Copy.Scope, o.Link, l.origin.keyOrNil())
	skipped, severity := l.memory.Totals.Skipped, l.alarm.Severity
	facts := evidence.Examine(&o, &l.memory)
	if o.Origin != nil && o.Origin.Consumers != nil {
		l.identified = facts.SyncConsumerRead
	}
	if facts.RecoveryPoint < g.snap.UnsureBefore {
		facts.RecoveryPoint = 0
	}

	s := situation{Observation: &o, Facts: &facts, Thresholds: limits, absence: g.absence(l, &o)}
	l.alarm = l.alarm.next(&s)
	g.changed = g.changed || l.alarm.Severity != severity || l.memory.Totals.Skipped != skipped
	v := l.verdict
	v.Key, v.AccountName, v.OriginSite = l.key, l.copy.accountName, l.originSite()
	v.Origin, v.Config = l.origin.keyOrNil(), l.config
	fillVerdict(v, &s, &l.alarm)
	if v.State != verdict.Fresh || v.Severity != verdict.OK {
		view.Explain(v, g.caseOf(l, &s))
	}
	if o.PathDown || v.Cause == verdict.LeafDown || v.Cause == verdict.GatewayDown {
		l.cutAt = o.Now
	}
	if g.Debug != nil && l.reported {
		g.Debug(v, facts.Describe(o.Now))
	}
}

func (g *gather) observe(l *link) evidence.Observation {
	o := evidence.Observation{
		ID: l.key.LinkID, Now: g.snap.Began, LastGather: g.last.began,
		Copy: l.copy.stream, Status: l.status, Config: l.copy.config, Link: l.config,
	}
	if o.Copy != nil {
		o.Now = o.Copy.Clock.Answered
	}
	if l.origin != nil {
		o.Timeline = &l.origin.timeline
	}
	if l.origin != nil && l.origin.testified {
		o.Origin, o.Now = l.origin.stream, max(o.Now, l.origin.stream.Clock.Answered)
	}
	return o
}

func (g *gather) absence(l *link, o *evidence.Observation) absence {
	originUnseen := l.origin == nil || l.origin.stream == nil
	switch {
	case o.Copy == nil && g.snap.Unloaded[l.key.Copy] != nil:
		return notRecovered
	case o.Copy == nil && g.finder.Leaderless(&l.copy.where, l.key.Copy.Name), o.Copy != nil && o.Copy.Role == snapshot.Leaderless:
		return noLeader
	case !o.LeaderWasRead():
		return copyUnseen
	case originUnseen && o.ErrorCode() == snapshot.CodeStreamNotFound:
		return originMissing
	case originUnseen && l.origin != nil && g.finder.Deleted(&l.origin.where, l.origin.key):
		return originMissing
	default:
		return nothingAbsent
	}
}

func (g *gather) caseOf(l *link, s *situation) diagnose.Case {
	c := diagnose.Case{
		Observation: *s.Observation, Facts: *s.Facts, CopyWas: &l.copy.where,
		OriginMissing: s.absence == originMissing, FirstSync: l.alarm.firstSync(s), OwnSeverity: l.alarm.Severity,
		WellAt: l.alarm.WellAt, CutAt: l.cutAt,
	}
	if l.origin != nil {
		c.OriginKey, c.OriginReplica, c.OriginWas = &l.origin.key, l.origin.stream, &l.origin.where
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

// finish lets go of the snapshot, and of what no link needs any more.
func (g *gather) finish() {
	for _, l := range g.links {
		if l.origin != nil {
			l.origin.slowest = min(l.origin.slowest, l.memory.Cover.UpTo)
		}
		l.copy.stream, l.copy.leaderElsewhere, l.status, l.choice, l.likely, l.verdict = nil, false, nil, nil, nil, nil
	}
	for key, o := range g.origins {
		if o.stream = nil; o.gather == g.gathers {
			o.timeline.Prune(o.slowest)
		} else {
			delete(g.origins, key)
		}
	}
	g.last = lastGather{g.snap.Began, map[string]bool{}, map[string]bool{}}
	for _, server := range g.snap.Servers {
		g.last.servers[server.ID] = server.StreamsListed
	}
	for _, listing := range g.snap.Listings {
		g.last.targets[listing.Target] = listing.Complete && len(listing.Silent) == 0
	}
}
