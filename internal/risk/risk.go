// Package risk finds the faults that a link is set up for, from what every gather reads anyway.
// A finding is a warning while the link is well, and diagnose makes it the cause once it strikes.
package risk

import (
	"slices"
	"time"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Link is what the rules need of one link, in one gather.
type Link struct {
	Key snapshot.LinkKey
	// Config is nil until it is read.
	Config *snapshot.LinkConfig
	// Copy and Origin are their leaders' readings, or nil.
	Copy, Origin *snapshot.Stream
	// OriginKey is nil until the origin is found.
	OriginKey *snapshot.StreamKey
	Imports   Imports
	State     verdict.State
	// FirstReading is true if the copy's leader had not been read before.
	FirstReading bool

	Now          snapshot.Instant
	WarningAfter time.Duration
}

// Finding is a risk, with how it shows once it strikes. The zero Finding is none.
type Finding struct {
	verdict.Risk
	Effect Effect
	rule   rule
}

// Effect is what a fault can be doing to its link now.
type Effect int

// The effects.
const (
	NoEffectYet Effect = iota
	// NoContact keeps the link from asking for messages, and NoDelivery keeps them from arriving.
	NoContact
	NoDelivery
	// Stalls lets heartbeats through, and no more messages.
	Stalls
	// DropsLeaf closes the leaf connection at each retry.
	DropsLeaf
	// RefusesOne is a limit that one large message breaks, and RefusesAll one that any may.
	RefusesOne
	RefusesAll
	// Skips leaves messages out, and LeavesHoles takes some from the copy.
	Skips
	LeavesHoles
)

type rule int

const (
	importsRule rule = iota
	lossyRule
	payloadRule
	storageRule
	copyReplicasRule
	originReplicasRule
)

// Memory is what outlives a gather, for one link. It is nil while there is nothing to remember, as for most.
type Memory struct {
	copyReplicas, originReplicas replicaMemory
	findings                     []Finding
}

// Findings are those of the last gather.
func (m *Memory) Findings() []Finding {
	if m == nil {
		return nil
	}
	return m.findings
}

// Next applies every rule. Where a rule lacks the readings that it needs, its last finding stands.
func Next(before *Memory, l *Link) *Memory {
	var m Memory
	if before != nil {
		m.copyReplicas, m.originReplicas = before.copyReplicas, before.originReplicas
	}
	take := func(by rule, found Finding, decided bool) {
		if !decided {
			found = standing(before.Findings(), by)
		}
		if found.Cause != "" {
			found.rule = by
			m.findings = append(m.findings, found)
		}
	}
	copyRead, originRead := hasConfig(l.Copy), hasConfig(l.Origin)
	take(importsRule, importMissing(l), l.Copy != nil)
	take(lossyRule, lossyOrigin(l), copyRead && originRead)
	take(payloadRule, maxPayloadDiffers(l), copyRead && originRead)
	take(storageRule, storageLow(l), copyRead)

	var ofCopy, ofOrigin Finding
	m.copyReplicas, ofCopy = m.copyReplicas.next(l, l.Copy, "copy")
	m.originReplicas, ofOrigin = m.originReplicas.next(l, l.Origin, "origin")
	// Holes in the origin are none in the copy.
	ofOrigin.Effect = NoEffectYet
	take(copyReplicasRule, ofCopy, copyRead)
	take(originReplicasRule, ofOrigin, originRead)
	if len(m.findings) == 0 && m.copyReplicas == (replicaMemory{}) && m.originReplicas == (replicaMemory{}) {
		return nil
	}
	return new(m)
}

func hasConfig(stream *snapshot.Stream) bool { return stream != nil && stream.Config != nil }

// standing gives a rule's last finding. That is too old to be the cause of anything.
func standing(findings []Finding, by rule) Finding {
	for _, found := range findings {
		if found.rule == by {
			return Finding{Risk: found.Risk}
		}
	}
	return Finding{}
}

// Ahead gives each risk once, and leaves out one that has struck, given the link's cause.
func Ahead(findings []Finding, cause verdict.Cause) (risks []verdict.Risk) {
	for _, found := range findings {
		refused := cause == verdict.CopyRefuses && found.Effect == RefusesOne
		listed := slices.ContainsFunc(risks, func(r verdict.Risk) bool { return r.Cause == found.Cause })
		if found.Cause != cause && !refused && !listed {
			risks = append(risks, found.Risk)
		}
	}
	return risks
}
