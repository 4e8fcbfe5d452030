// Package readiness answers whether one site could carry on if the sites that hold the origins were lost,
// and gives the steps of that failover. It does no I/O and reads no clock.
package readiness

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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

	SettingsDiffer      Kind = "settings_differ"
	UnusableCopy        Kind = "unusable_copy"
	ConsumerDiffers     Kind = "consumer_differs"
	OriginHoldsSubjects Kind = "origin_holds_subjects"
	DependentLink       Kind = "dependent_link"
	IDsNotCopied        Kind = "ids_not_copied"
)

// Finding is one thing that stands in the way. It has the severity Unknown where the check could not be made.
type Finding struct {
	Check    Kind
	Severity verdict.Severity
	// Origin is nil for a finding about the site or the view.
	Origin *verdict.Stream
	// Next says what to change.
	Detail, Next string
	// Accepted is true for a warning that the user knows of, and that does not count.
	Accepted bool
}

func (f *Finding) verdict() Verdict {
	if f.Accepted {
		return Ready
	}
	return [...]Verdict{verdict.OK: Ready, verdict.Unknown: Unknown, verdict.Warning: Warnings, verdict.Critical: NotReady}[f.Severity]
}

// findings collects those of one check or more.
type findings []Finding

func (f *findings) add(check Kind, severity verdict.Severity, next, format string, args ...any) {
	*f = append(*f, Finding{Check: check, Severity: severity, Detail: fmt.Sprintf(format, args...), Next: next})
}

func (f *findings) warn(check Kind, next, format string, args ...any) {
	f.add(check, verdict.Warning, next, format, args...)
}

// Answer is all that was found.
type Answer struct {
	Site string
	// Time is when the estate was read, and Version is natslag's.
	Time    time.Time
	Version string
	Verdict Verdict
	// Findings is worst first, and Streams is sorted.
	Findings []Finding
	Streams  []Outlook
	// Plan is in the order in which to send it.
	Plan []Step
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

// Check judges a failover, and plans it.
func Check(a *verdict.Assessment, asked Question) (*Answer, error) {
	e := newEstate(a, asked.Site)
	if len(e.sites) == 0 {
		return nil, unknownSite(a, asked.Site)
	}
	pairs := e.pairs(&asked)
	for _, p := range pairs {
		e.lost[p.origin.Key.Site] = true
	}
	answer := &Answer{
		Site: asked.Site, Time: a.Time, Version: a.Version, HistoryAge: a.HistoryAge, Notes: slices.Concat(e.accountsRead(), a.Notes),
		Findings: slices.Concat(noHistory(a), metaQuorum(e), e.unlisted(pairs, &asked)),
	}
	for _, p := range pairs {
		found, outlook, steps := judgePair(e, p)
		for _, finding := range found {
			finding.Origin = p.origin
			answer.Findings = append(answer.Findings, finding)
		}
		answer.Streams, answer.Plan = append(answer.Streams, outlook), append(answer.Plan, steps...)
	}
	for i := range answer.Findings {
		answer.Findings[i].Accepted = asked.accepts(&answer.Findings[i])
	}
	slices.SortStableFunc(answer.Plan, func(a, b Step) int { return cmp.Compare(a.Phase, b.Phase) })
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

// judgePair gives steps only where they would leave a stream that clients can use.
func judgePair(e *estate, p *pair) (found findings, outlook Outlook, steps []Step) {
	outlook = outlookOf(p)
	if p.copy == nil {
		return findings{noCopy(e, p)}, outlook, nil
	}
	found = slices.Concat(notFresh(p), partialCopy(p), atRisk(p))
	if p.origin.Config == nil || p.copy.Config == nil {
		found.add(WeakerCopy, verdict.Unknown, "Add the servers of both sites. After a site is lost, give the --state-file of a collector that watched it.",
			"the origin or the copy was never in view, so their settings and consumers could not be compared")
		return found, outlook, nil
	}
	found = slices.Concat(found, weakerCopy(p), dependentLinks(e, p))
	obstacles := slices.Concat(unusableCopy(e, p), cannotPromote(e, p))
	if found = append(found, obstacles...); !p.mirrored() {
		return found, outlook, nil
	}
	found = slices.Concat(found, retentionDiffers(p), settingsDiffer(e, p), originHoldsSubjects(p), checkConsumers(e, p))
	blocked := slices.ContainsFunc(obstacles, func(f Finding) bool { return f.Severity == verdict.Critical })
	if !blocked && p.sameHistory() && p.copy.State.Known && p.copySettings != nil {
		steps, outlook.Planned = planFor(e, p), true
	}
	return found, outlook, steps
}
