// Package diagnose puts a verdict into words: its cause, the evidence, and what to do next.
package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/evidence"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/topology"
	"github.com/natslag/natslag/internal/verdict"
)

const checkThroughput = "Compare the publish rate with the bandwidth between the sites, and check the copy's disk."

// View is what one gather saw around the links.
type View struct {
	Imports     map[snapshot.Scope][]snapshot.Import
	Finder      *topology.Finder
	Connections *topology.Connections
	Gateways    []verdict.Gateway
	Leafs       []verdict.Leaf
}

// Case is what is known of one link that is not well.
type Case struct {
	evidence.Observation
	evidence.Facts

	CopyWas *topology.Whereabouts
	// OriginKey and OriginWas are nil while the origin is not found, and Candidates could then be it.
	OriginKey  *snapshot.StreamKey
	OriginWas  *topology.Whereabouts
	Candidates []*snapshot.Stream
	// OriginReplica is any replica that is in view, whether or not it leads.
	OriginReplica *snapshot.Stream

	OriginMissing, FirstSync bool
	// OwnSeverity is without what a loss adds.
	OwnSeverity verdict.Severity
	// LagLimit and Budget are set if the link is past them.
	LagLimit uint64
	Budget   time.Duration
}

// diagnosis is a cause with the evidence for it. The zero diagnosis is none.
type diagnosis struct {
	cause          verdict.Cause
	evidence, next string
}

type diagnoser struct {
	*View
	Case
	v *verdict.Verdict
}

// suspects lists the causes that can explain a state, the most specific first.
func (d *diagnoser) suspects() []func() diagnosis {
	switch d.v.State {
	case verdict.CatchingUp, verdict.FallingBehind:
		return []func() diagnosis{d.firstSync, d.originOverloaded, d.slowLink, d.possiblySkipped}
	case verdict.Stalled, verdict.Disconnected:
		return []func() diagnosis{d.originMissing, d.copyRefuses, d.gatewayDown, d.leafDown, d.importMissing, d.flowControl, d.originLeaderless, d.originOverloaded}
	case verdict.Diverged:
		return []func() diagnosis{d.originRecreated}
	case verdict.NoLeader:
		return []func() diagnosis{d.noQuorum}
	case verdict.Unverified:
		return []func() diagnosis{d.historySuspect, d.possiblySkipped, d.copyRefuses, d.originLeaderless, d.originAmbiguous, d.originNotVisible, d.deletes, d.positionUnknown}
	case verdict.Unobserved:
		return []func() diagnosis{d.copyNotVisible}
	default:
		return nil
	}
}

// Explain fills in a verdict's cause, evidence and next step.
func (view *View) Explain(v *verdict.Verdict, c Case) {
	d := &diagnoser{view, c, v}
	suspects := d.suspects()
	if v.Severity > c.OwnSeverity {
		suspects = slices.Insert(suspects, 0, d.skipped)
	}
	found := diagnosis{cause: verdict.CauseUnknown, next: "Look for authorization violations and slow consumers in the log of the origin's server."}
	if v.State.Behind() {
		// Messages are arriving, so nothing bars the way.
		found.next = checkThroughput
	}
	for _, suspect := range suspects {
		if one := suspect(); one.cause != "" {
			found = one
			break
		}
	}
	v.Cause, v.Next, v.Evidence = found.cause, found.next, d.symptoms()
	for _, text := range []string{found.evidence, d.skipped().evidence} {
		if text != "" && !slices.Contains(v.Evidence, text) {
			v.Evidence = append(v.Evidence, text)
		}
	}
}

// Upstream explains a link by the one that feeds its origin, if that is at least as bad.
func Upstream(v, upstream *verdict.Verdict) {
	v.Evidence = append(v.Evidence, fmt.Sprintf("Its origin %s is itself a copy of %s, and that link is %s (%s).",
		upstream.Key.Copy.Name, upstream.Key.Origin, upstream.State, upstream.Severity))
	if upstream.Severity < v.Severity {
		return
	}
	v.Cause = verdict.UpstreamStale
	if upstream.State == verdict.Unverified || upstream.State == verdict.Unobserved {
		v.Cause = verdict.UpstreamUnproven
	}
	v.Next = fmt.Sprintf("Look at the link from %s to %s first.", upstream.Key.Origin, upstream.Key.Copy.Name)
}
