// Package report renders an assessment for people, as a table, and for programs, as JSON.
package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// Summary is the answer to "can I fail over?".
type Summary struct {
	Links, Fresh int
	// A copy is fresh when all of its links are.
	Copies, FreshCopies int
	// WorstRPO is over the links that have a recovery point. WithoutRPO counts the others.
	WorstRPO   snapshot.Maybe[time.Duration]
	WithoutRPO int
	// Partial is true when a target is down or incomplete, and MayLackLinks when a link that was asked for may be missing.
	Partial, MayLackLinks bool
}

// Summarise counts an assessment's verdicts.
func Summarise(a *verdict.Assessment) Summary {
	s := Summary{Links: len(a.Links), Partial: slices.ContainsFunc(a.Targets, func(t snapshot.Target) bool { return !t.Complete })}
	mayBeHidden := s.Partial && !a.SelectionInView
	s.MayLackLinks = mayBeHidden || len(a.Unmatched) > 0 || len(neverRead(a)) > 0
	stale := map[snapshot.StreamKey]bool{}
	for i := range a.Links {
		v := &a.Links[i]
		stale[v.Key.Copy] = stale[v.Key.Copy] || v.State != verdict.Fresh
		if v.State == verdict.Fresh {
			s.Fresh++
		}
		if v.RPO.Known {
			s.WorstRPO = snapshot.Known(max(s.WorstRPO.Value, v.RPO.Value))
		} else {
			s.WithoutRPO++
		}
	}
	for _, isStale := range stale {
		s.Copies++
		if !isStale {
			s.FreshCopies++
		}
	}
	return s
}

func (s Summary) String() string {
	if s.Links == 0 {
		return "no mirror or source found"
	}
	text := fmt.Sprintf("%d of %s proven fresh", s.FreshCopies, words.Count(s.Copies, "copy", "copies"))
	if s.Links != s.Copies {
		text += fmt.Sprintf(" (%d of %d links)", s.Fresh, s.Links)
	}
	if !s.WorstRPO.Known {
		return text + "; recovery point unknown"
	}
	text += "; worst recovery point " + atMost(s.WorstRPO.Value)
	switch {
	case s.WithoutRPO > 0:
		return text + ", but unknown for " + words.Count(s.WithoutRPO, "link", "links")
	case s.MayLackLinks:
		return text + " of those in view"
	default:
		return text
	}
}

func atMost(bound time.Duration) string {
	if bound == 0 {
		return words.Duration(0)
	}
	return verdict.AtMost.Prefix() + words.Duration(bound)
}

// NoLinksHint is for the most common first mistake.
const NoLinksHint = "A mirror or source lives at its copy's site, so give that site's servers as well as the origin's."

// evidenceAgainst ranks what is proven wrong with a link, which its severity may not show yet.
func evidenceAgainst(v *verdict.Verdict) int {
	lacks := v.Behind.Value > 0 || v.BehindAtLeast.Value > 0
	switch {
	case v.State == verdict.Diverged:
		return 6
	case v.State.Broken() && lacks:
		return 5
	case v.State.Broken():
		return 4
	case v.State.Behind():
		return 3
	case v.State == verdict.Unobserved:
		return 2
	case v.State == verdict.Unverified:
		return 1
	default:
		return 0
	}
}

// timeLeft is how long a link in trouble has until it loses a message for good.
func timeLeft(v *verdict.Verdict) time.Duration {
	asleep := v.Away != nil && v.Away.Allowed > 0
	inTrouble := v.State.Broken() || v.State.Behind() || asleep
	switch {
	case v.State == verdict.Diverged:
		return -1
	case v.HeadroomForecast && !asleep:
		// A site that is lost takes no messages, and drops none.
		return forEver
	case v.Headroom.Known && v.Severity != verdict.OK && inTrouble:
		return v.Headroom.Value
	default:
		return forEver
	}
}

const forEver = time.Duration(math.MaxInt64)

// WorstFirst orders links by severity, by how near they are to a loss, by the evidence against them, and by recovery point.
func WorstFirst(a *verdict.Assessment) []*verdict.Verdict {
	links := make([]*verdict.Verdict, len(a.Links))
	for i := range a.Links {
		links[i] = &a.Links[i]
	}
	slices.SortStableFunc(links, func(a, b *verdict.Verdict) int {
		order := cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(timeLeft(a), timeLeft(b)), cmp.Compare(evidenceAgainst(b), evidenceAgainst(a)))
		// Fresh links keep their places from one refresh to the next.
		if order != 0 || a.State == verdict.Fresh {
			return order
		}
		return cmp.Or(cmp.Compare(b.RPO.Value.Truncate(time.Second), a.RPO.Value.Truncate(time.Second)), cmp.Compare(b.Behind.Value, a.Behind.Value))
	})
	return links
}

// LinkName spells out all that tells a link from the others.
func LinkName(v *verdict.Verdict) string {
	how := "sourcing from"
	if v.Key.Kind == snapshot.Mirror {
		how = "mirroring"
	}
	name := fmt.Sprintf("%s, %s %s", StreamName(v.Key.Copy, v.AccountName), how, v.Key.Origin)
	if v.OriginSite != "" {
		name += " (" + v.OriginSite + ")"
	}
	domain, _ := snapshot.DomainOf(v.Key.API)
	siteNamesIt := domain != "" && domain == v.OriginSite
	if v.Key.API != "" && !siteNamesIt {
		name += " via " + v.Key.API
	}
	if v.Key.Filter != "" {
		name += " [" + words.Clip(v.Key.Filter, maxFilterLength) + "]"
	}
	return metrics.TagValue(name)
}

const maxFilterLength = 200

// ShortCopies says which copies lack old messages that their origin still holds, however fresh they are.
func ShortCopies(a *verdict.Assessment) []string {
	var lines []string
	for i := range a.Links {
		if v := &a.Links[i]; v.HistoryGap.Value > 0 {
			lines = append(lines, LinkName(v)+" "+v.HistoryLacking())
		}
	}
	return lines
}

// Unmatched says which patterns of the selection match no link.
func Unmatched(a *verdict.Assessment) []string {
	lines := make([]string, len(a.Unmatched))
	for i, pattern := range a.Unmatched {
		lines[i] = metrics.TagValue("no mirror or source matches " + pattern)
	}
	return lines
}

// ViewProblems says which targets were not read whole.
func ViewProblems(a *verdict.Assessment) []string {
	var lines []string
	for _, target := range a.Targets {
		lines = append(lines, printable(target.Problems())...)
	}
	if names := neverRead(a); len(names) > 0 {
		lines = append(lines, metrics.TagValue("copies may be out of view in "+words.List(names)+", which natslag has not seen up"))
	}
	return lines
}

func neverRead(a *verdict.Assessment) (names []string) {
	for _, d := range a.Domains {
		if d.MayHideCopies {
			names = append(names, d.Name)
		}
	}
	return names
}

// Warnings are what the log would say.
func Warnings(a *verdict.Assessment) []string { return printable(a.Notes) }

func printable(lines []string) []string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = metrics.TagValue(line)
	}
	return safe
}

// MissingGateways says which server lacks which gateway.
func MissingGateways(a *verdict.Assessment) []string {
	var lines []string
	for _, gateway := range a.Gateways {
		if !gateway.Outbound {
			lines = append(lines, metrics.TagValue(fmt.Sprintf("%s has no gateway to %s", gateway.Server.Label, gateway.Name)))
		}
	}
	return lines
}
