// Package readiness answers whether one site could carry on if every other were lost. It does no I/O and reads no clock.
package readiness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/globs"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Verdict is the answer in one word.
type Verdict int

// The verdicts, from the best to the worst. What was not checked may be worse than any warning.
const (
	Ready Verdict = iota
	Warnings
	Unknown
	NotReady
)

func (v Verdict) String() string { return [...]string{"ready", "warnings", "unknown", "not_ready"}[v] }

// Kind names a check.
type Kind string

// The checks.
const (
	NoCopy           Kind = "no_copy"
	NotFresh         Kind = "not_fresh"
	PartialCopy      Kind = "partial_copy"
	WeakerCopy       Kind = "weaker_copy"
	RetentionDiffers Kind = "retention_differs"
	ConsumerMissing  Kind = "consumer_missing"
	MetaQuorum       Kind = "meta_quorum"
	CannotPromote    Kind = "cannot_promote"
	NoHistory        Kind = "no_history"
)

// Finding is one thing that stands in the way. It has the severity Unknown where the check could not be made.
type Finding struct {
	Check    Kind
	Severity verdict.Severity
	// Origin is nil for a finding about the site or the view.
	Origin *verdict.Stream
	// Next says what to change.
	Detail, Next string
}

func (f *Finding) verdict() Verdict {
	return [...]Verdict{verdict.OK: Ready, verdict.Unknown: Unknown, verdict.Warning: Warnings, verdict.Critical: NotReady}[f.Severity]
}

// Answer is all that was found.
type Answer struct {
	Site    string
	Verdict Verdict
	// Findings is worst first, and Plans is by stream.
	Findings []Finding
	Plans    []Plan
	// Notes say what the answer does not cover.
	Notes      []string
	HistoryAge snapshot.Maybe[time.Duration]
}

// unknownSite says which sites there are, and why one may be out of view.
func unknownSite(a *verdict.Assessment, name string) error {
	parts := []string{fmt.Sprintf("no site in view is called %q", name)}
	if name == "" {
		parts[0] = "give the site to fail over to with --to"
	}
	if known := siteNames(a); len(known) > 0 {
		parts = append(parts, "the known sites are "+strings.Join(known, ", "))
	}
	for _, target := range a.Targets {
		parts = append(parts, target.Problems()...)
	}
	return errors.New(strings.Join(parts, "; "))
}

// Check judges a failover to the named domain or cluster, for the origins that are asked about.
func Check(a *verdict.Assessment, name string, asked *globs.Copies) (*Answer, error) {
	e := newEstate(a, name)
	if len(e.sites) == 0 {
		return nil, unknownSite(a, name)
	}
	answer := &Answer{Site: name, HistoryAge: a.HistoryAge, Notes: slices.Concat(e.accountsRead(), a.Notes)}
	pairs := e.pairs(asked)
	for _, p := range pairs {
		answer.Plans = append(answer.Plans, planFor(p))
		for _, finding := range checkPair(e, p) {
			finding.Origin = p.origin
			answer.Findings = append(answer.Findings, finding)
		}
	}
	answer.Findings = slices.Concat(noHistory(a), metaQuorum(e), e.unlisted(pairs, asked), answer.Findings)
	slices.SortStableFunc(answer.Findings, func(a, b Finding) int { return cmp.Compare(b.verdict(), a.verdict()) })
	if len(answer.Findings) > 0 {
		answer.Verdict = answer.Findings[0].verdict()
	}
	return answer, nil
}

func noHistory(a *verdict.Assessment) []Finding {
	if a.HistoryMissing == "" {
		return nil
	}
	return []Finding{{
		Check: NoHistory, Severity: verdict.Unknown, Detail: a.HistoryMissing,
		Next: "Give the state file of a collector that watches these sites, as a user who may read it.",
	}}
}

func checkPair(e *estate, p *pair) []Finding {
	if p.copy == nil {
		return []Finding{noCopy(e, p)}
	}
	findings := slices.Concat(notFresh(p), partialCopy(p))
	if p.origin.Config == nil || p.copy.Config == nil {
		return append(findings, Finding{
			Check: WeakerCopy, Severity: verdict.Unknown,
			Detail: "the origin or the copy was never in view, so their settings and consumers could not be compared",
			Next:   "Add the servers of both sites. After a site is lost, give the --state-file of a collector that watched it.",
		})
	}
	return slices.Concat(findings, weakerCopy(p), retentionDiffers(p), consumerMissing(p), cannotPromote(e, p))
}
