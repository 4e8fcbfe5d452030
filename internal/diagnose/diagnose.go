// Package diagnose puts a verdict into words: its cause, the evidence, and what to do next.
package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/risk"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

const checkThroughput = "Compare the publish rate with the bandwidth between the sites, and check the copy's disk."

// View is what one gather saw around the links.
type View struct {
	Snapshot    *snapshot.Snapshot
	Finder      *topology.Finder
	Paths       *topology.Paths
	Connections *topology.Connections
	Gateways    []verdict.Gateway
	// Probing is true if probe_messages is set.
	Probing bool
	// CausesOnly spares the sentences, which no metric carries.
	CausesOnly bool

	paths map[path]diagnosis
}

// Case is what is known of one link that is not well.
type Case struct {
	*evidence.Observation
	*evidence.Facts

	CopyWas *topology.Whereabouts
	// OriginKey and OriginWas are nil while the origin is not found, and Candidates could then be it.
	OriginKey  *snapshot.StreamKey
	OriginWas  *topology.Whereabouts
	Candidates []*snapshot.Stream
	// OriginReplica is any replica that is in view, whether or not it leads.
	OriginReplica *snapshot.Stream

	OriginMissing, FirstSync, ShortOfHeadroom bool
	// For a domain that is away: DomainUnanswered is true if it was asked for in vain, and DomainMissed if it was that or has been read before.
	DomainUnanswered, DomainMissed bool
	// WellAt is when the link last worked, and CutAt when a connection on its way was last seen down.
	WellAt, CutAt snapshot.Instant
	// OriginMovedAt is when the origin last changed its leader or its servers.
	OriginMovedAt snapshot.Instant
	Risks         []risk.Finding
	// OwnSeverity is without what a loss or a hole adds.
	OwnSeverity verdict.Severity
	// LagLimit and Budget are set if the link is past them.
	LagLimit uint64
	Budget   time.Duration
}

// diagnosis is a cause with the evidence for it. The zero diagnosis is none.
type diagnosis struct {
	cause verdict.Cause
	// reason and next name nothing of the link itself, so that links with one cause can share them. detail does.
	reason, next, detail string
}

type diagnoser struct {
	*View
	Case
	v *verdict.Verdict
}

type suspect func(*diagnoser) diagnosis

var (
	// whyIncomplete is for a link whose severity comes from what the copy holds, and not from its state.
	whyIncomplete = []suspect{(*diagnoser).skipped, (*diagnoser).holes}
	whyBehind     = []suspect{(*diagnoser).leafFlapping, (*diagnoser).firstSync, (*diagnoser).originOverloaded, (*diagnoser).slowLink, (*diagnoser).possiblySkipped}
	whyStill      = []suspect{
		(*diagnoser).originMissing, (*diagnoser).copyFull,
		(*diagnoser).leafFlapping, (*diagnoser).domainUnreachable, (*diagnoser).pathDown, (*diagnoser).domainOffline,
		(*diagnoser).ownConsumer, (*diagnoser).importMissing, (*diagnoser).flowControl, (*diagnoser).originLeaderless,
		(*diagnoser).gatewayFrozen, (*diagnoser).reconnecting,
		(*diagnoser).copyRefuses, (*diagnoser).storageFull, (*diagnoser).originMoved, (*diagnoser).oversized, (*diagnoser).originOverloaded,
	}
)

// suspects lists the causes that can explain each state, the most specific first.
var suspects = map[verdict.State][]suspect{
	verdict.CatchingUp: whyBehind, verdict.FallingBehind: whyBehind, verdict.Stalled: whyStill, verdict.Disconnected: whyStill,
	verdict.Diverged: {(*diagnoser).originRecreated},
	verdict.NoLeader: {(*diagnoser).notRecovered, (*diagnoser).noQuorum},
	verdict.Unverified: {
		(*diagnoser).historySuspect, (*diagnoser).possiblySkipped, (*diagnoser).copyFull, (*diagnoser).ownConsumer, (*diagnoser).originLeaderless,
		(*diagnoser).domainUnreachable, (*diagnoser).originAmbiguous, (*diagnoser).originNotVisible, (*diagnoser).deletes, (*diagnoser).positionUnknown,
	},
	verdict.Unobserved: {(*diagnoser).domainUnreachable, (*diagnoser).copyNotVisible},
}

func (d *diagnoser) diagnose() diagnosis {
	candidates := suspects[d.v.State]
	if d.v.Severity > d.OwnSeverity {
		candidates = whyIncomplete
	}
	for _, suspect := range candidates {
		found := suspect(d)
		if found.cause != "" {
			return found
		}
	}
	return d.unknown()
}

// Explain fills in a verdict's cause, evidence and next step.
func (view *View) Explain(v *verdict.Verdict, c Case) {
	d := &diagnoser{view, c, v}
	found := d.diagnose()
	v.Cause = found.cause
	if view.CausesOnly {
		return
	}
	v.Reason, v.Next, v.Details = found.reason, found.next, nil
	for _, text := range []string{
		found.detail, d.skipped().detail, d.holes().detail, d.mayBeOversized(),
		d.serverError(), d.limitPassed(), d.answersReads(), d.lastCopied(), d.lost(),
	} {
		if text != "" && !slices.Contains(v.Details, text) {
			v.Details = append(v.Details, text)
		}
	}
	v.Evidence = d.symptoms()
	if found.reason != "" {
		v.Evidence = append(v.Evidence, found.reason)
	}
	v.Evidence = append(v.Evidence, v.Details...)
}

func (d *diagnoser) unknown() diagnosis {
	found := diagnosis{cause: verdict.CauseUnknown, next: "Look for authorization violations and slow consumers in the log of the origin's server, and then for refused messages in the copy's."}
	switch {
	case d.v.State.Behind():
		// Messages are arriving, so nothing bars the way.
		found.next = checkThroughput
	case d.v.State == verdict.Stalled:
		found.next = "Look in the log of the copy's server for a refused message, a full disk or an account's quota. Then look for authorization violations at the origin."
	case d.v.State == verdict.Disconnected:
		found.next += " A leaf or gateway connection can also be listed and pass nothing: see whether its in_bytes grows in /leafz or /gatewayz."
	}
	return found
}

// Upstream explains a link by the one that feeds its origin, if that is at least as bad.
// hasNamesakes is true if the origin pulls from streams of that name at other sites too.
func Upstream(v, upstream *verdict.Verdict, hasNamesakes bool) {
	from := upstream.Key.Origin
	if hasNamesakes && upstream.OriginSite != "" {
		from += "@" + upstream.OriginSite
	}
	reason := fmt.Sprintf("The origin %s is itself a copy of %s, and that link is %s (%s).",
		upstream.Key.Copy.Name, from, upstream.State, upstream.Severity)
	v.Evidence = append(v.Evidence, reason)
	if upstream.Severity < v.Severity {
		return
	}
	v.Cause, v.Reason = verdict.UpstreamStale, reason
	if upstream.State == verdict.Unverified || upstream.State == verdict.Unobserved {
		v.Cause = verdict.UpstreamUnproven
	}
	v.Next = fmt.Sprintf("Look at the link from %s to %s first.", from, upstream.Key.Copy.Name)
}
