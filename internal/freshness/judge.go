// Package freshness turns snapshots into verdicts. It keeps each link's memory, runs the steps of a
// gather in order, and applies the user's policy to the facts. It does no I/O and reads no clock.
package freshness

import (
	"context"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/coverage"
	"github.com/natslag/natslag/internal/diagnose"
	"github.com/natslag/natslag/internal/record"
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
	topology    *topology.Map
	connections *topology.Connections
	copies      copies
	origins     origins
	domains     domains
	durables    durables
	demands     coverage.Streams
	promotions  coverage.Promotions
	last        lastGather

	// offered has the saved histories that may yet turn out to be this judge's.
	offered []*record.History
	// historyAge is known once it has taken one.
	historyAge snapshot.Maybe[time.Duration]
}

// NewJudge returns a Judge with no history.
func NewJudge(policy Policy) *Judge {
	return &Judge{
		policy: policy, topology: topology.NewMap(policy.longestOfflineFor), connections: topology.NewConnections(),
		origins: origins{}, domains: domains{},
		durables: durables{of: map[snapshot.StreamKey]*durableList{}}, demands: coverage.Streams{},
	}
}

// Reader adds to a snapshot what is too costly to read for every link.
type Reader interface {
	// AddImports reads the imports of accounts. The value is true if the account has a link in trouble.
	AddImports(context.Context, map[snapshot.Scope]bool)
	AddEvidence(context.Context, snapshot.Wants)
}

// Assess judges one snapshot. This is the whole order of a gather.
func (j *Judge) Assess(ctx context.Context, snap *snapshot.Snapshot, more Reader) *verdict.Assessment {
	j.takeHistories(snap)
	policy, finder := &j.policy, j.topology.Learn(snap)
	gateways, leafs := j.connections.Observe(snap, policy.GatewayMissingAfter)

	// Which links are there, and what does each pull from?
	links, changes := j.copies.follow(snap, finder, policy, j.last)
	more.AddImports(ctx, importsWanted(links, finder))
	search := newOriginSearch(j.origins, snap, finder, policy, j.last.began)
	search.findAll(links)
	linkChains(links)

	// What more must be read to prove them?
	promotions := slices.Concat(j.promotions, promotionsOf(changes.promoted))
	toProve := worthProving(links)
	wants := evidenceWanted(toProve, slices.Concat(startSearches(toProve), promotions.OriginsToAsk(snap)), policy.ProbeMessages)
	wants.Durables = j.durables.startReading(links, policy, snap.Began)
	more.AddEvidence(ctx, wants)
	search.settleByConsumers(links)
	linkChains(links)
	durablesChanged := j.durables.keep(wants.Durables, j.origins, snap.Began)

	// How fresh is each?
	view := &diagnose.View{
		Snapshot: snap, Finder: finder, Paths: finder.Paths(gateways, leafs), Connections: j.connections, Gateways: gateways,
		Probing: policy.ProbeMessages, CausesOnly: j.CausesOnly,
	}
	sights := sightsOf(snap, links)
	verdicts, verdictsChanged := j.judgeAll(links, sights, view)
	followChains(links)
	accountForBudgets(links)

	// What of the streams as wholes?
	demanded := j.demands.Follow(snap, finder, &policy.Coverage)
	covered := coverage.Judge(demanded, snap.Targets, &policy.Coverage, verdicts)
	splitBefore := countSplitBrains(promotions)
	stillPromoted, promoted := promotions.Follow(snap, finder, &policy.Coverage)
	promotionsChanged := len(stillPromoted) != len(promotions) || countSplitBrains(stillPromoted) != splitBefore

	verdicts = onlyReported(verdicts, links)
	result := &verdict.Assessment{
		Time: snap.Time, Targets: withExcuses(snap.Targets, verdicts, policy), Servers: snap.Servers, Gateways: gateways, Leafs: leafs,
		Links: verdicts, Domains: j.domains.verdicts(sights, snap, verdicts, policy), Promotions: promoted,
		Coverage:        covered,
		SelectionInView: policy.Selection != nil && finder.SeesAll(policy.Selection),
		HistoryAge:      j.historyAge, Notes: snap.Notes, Events: changes.events(),
		Changed: changes.any || search.visibilityChanged || durablesChanged || verdictsChanged || promotionsChanged,
	}
	dropOtherDomains(result, policy.Domains)
	if policy.Inventory {
		result.Inventory = j.inventory(snap, finder, links)
	}

	j.promotions, j.last = stillPromoted, lastGatherOf(snap)
	j.origins.keepThoseOf(j.copies)
	j.durables.keepThoseOf(j.origins, j.copies)
	return result
}

// onlyReported keeps the verdicts that the hosts get. There is one for each link, in their order.
func onlyReported(verdicts []verdict.Verdict, links []*linkReading) []verdict.Verdict {
	kept := 0
	for i, l := range links {
		if !l.selected || l.leaderElsewhere {
			continue
		}
		if kept < i {
			verdicts[kept] = verdicts[i]
		}
		kept++
	}
	return verdicts[:kept]
}

// dropOtherDomains applies the selection of domains to the verdicts on whole streams.
func dropOtherDomains(result *verdict.Assessment, selected DomainSelector) {
	result.Promotions = slices.DeleteFunc(result.Promotions, func(p verdict.Promotion) bool { return !selected.admits(p.Key.Domain, p.OriginDomain) })
	result.Coverage = slices.DeleteFunc(result.Coverage, func(c verdict.Coverage) bool {
		// One that is required and not found is at no site.
		return c.Key.Site != snapshot.Site{} && !selected.admits(c.Key.Domain)
	})
}

// lastGather is what the gather before saw whole, to tell a new link from one that is only newly in view.
type lastGather struct {
	began            snapshot.Instant
	servers, targets map[string]bool
}

func lastGatherOf(snap *snapshot.Snapshot) lastGather {
	last := lastGather{snap.Began, map[string]bool{}, map[string]bool{}}
	for _, server := range snap.Servers {
		last.servers[server.ID] = server.StreamsListed
	}
	for _, listing := range snap.Listings {
		last.targets[listing.Name()] = listing.Complete && !listing.Recalled && len(listing.Silent) == 0
	}
	return last
}

// listedWhole reports whether that gather would have shown every link of the stream.
func (last lastGather) listedWhole(stream *snapshot.Stream) bool {
	if host := stream.Host(); host != nil && last.servers[host.ID] {
		return true
	}
	return last.targets[stream.ListedBy]
}
