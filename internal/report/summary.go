// Package report renders an assessment for people, as a table, and for programs, as JSON.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Summary is the answer to "can I fail over?".
type Summary struct {
	Links, Fresh int
	// A copy is fresh when all of its links are.
	Copies, FreshCopies int
	// WorstRPO is over the links that have a recovery point. WithoutRPO counts the others.
	WorstRPO   snapshot.Maybe[time.Duration]
	WithoutRPO int
	// Partial is true when a target is down or incomplete, so that links may be missing.
	Partial bool
}

// Summarise counts an assessment's verdicts.
func Summarise(a *verdict.Assessment) Summary {
	s := Summary{Links: len(a.Links), Partial: slices.ContainsFunc(a.Targets, func(t snapshot.Target) bool { return !t.Complete })}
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
		if s.Copies++; !isStale {
			s.FreshCopies++
		}
	}
	return s
}

func (s Summary) String() string {
	if s.Links == 0 {
		return "no mirror or source found"
	}
	text := fmt.Sprintf("%d of %s proven fresh", s.FreshCopies, plural(s.Copies, "copy", "copies"))
	if s.Links != s.Copies {
		text += fmt.Sprintf(" (%d of %d links)", s.Fresh, s.Links)
	}
	switch {
	case !s.WorstRPO.Known:
		return text + "; recovery point unknown"
	case s.WithoutRPO > 0:
		return text + fmt.Sprintf("; worst recovery point %s, but unknown for %s", Duration(s.WorstRPO), plural(s.WithoutRPO, "link", "links"))
	default:
		return text + "; worst recovery point " + Duration(s.WorstRPO)
	}
}

func plural(count int, one, many string) string {
	if count == 1 {
		many = one
	}
	return fmt.Sprintf("%d %s", count, many)
}

// WorstFirst orders links by severity, then those that are not fresh, then by recovery point.
func WorstFirst(a *verdict.Assessment) []*verdict.Verdict {
	links := make([]*verdict.Verdict, len(a.Links))
	for i := range a.Links {
		links[i] = &a.Links[i]
	}
	loss := func(v *verdict.Verdict) time.Duration {
		switch {
		case v.State == verdict.Fresh:
			// Fresh links keep their places from one refresh to the next.
			return -1
		case !v.RPO.Known:
			return time.Duration(1<<63 - 1)
		default:
			return v.RPO.Value
		}
	}
	slices.SortStableFunc(links, func(a, b *verdict.Verdict) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(loss(b), loss(a)))
	})
	return links
}

// Duration spells a time briefly. It rounds up, so that a bound stays one.
func Duration(d snapshot.Maybe[time.Duration]) string {
	up := func(unit time.Duration) time.Duration { return (d.Value + unit - 1) / unit }
	switch {
	case !d.Known:
		return "?"
	case d.Value == 0:
		return "0s"
	case up(100*time.Millisecond) < 100:
		return fmt.Sprintf("%.1fs", float64(up(100*time.Millisecond))/10)
	case up(time.Second) < 60:
		return fmt.Sprintf("%ds", up(time.Second))
	case up(time.Second) < 3600:
		return fmt.Sprintf("%dm%02ds", up(time.Second)/60, up(time.Second)%60)
	case up(time.Minute) < 48*60:
		return fmt.Sprintf("%dh%02dm", up(time.Minute)/60, up(time.Minute)%60)
	default:
		return fmt.Sprintf("%dd", up(24*time.Hour))
	}
}

// LinkName spells out all that tells a link from the others.
func LinkName(v *verdict.Verdict) string {
	where := slices.DeleteFunc([]string{cmp.Or(v.AccountName, v.Key.Copy.Account), v.Key.Copy.Cluster}, func(s string) bool { return s == "" })
	name := fmt.Sprintf("%s (%s), %s of %s", v.Key.Copy.Name, strings.Join(where, " at "), v.Key.Kind, v.Key.Origin)
	if v.Key.API != "" {
		name += " via " + v.Key.API
	}
	if v.Key.Filter != "" {
		name += " [" + v.Key.Filter + "]"
	}
	return metrics.TagValue(name)
}

// ViewProblems says which targets were not read whole.
func ViewProblems(a *verdict.Assessment) []string {
	var lines []string
	for _, target := range a.Targets {
		lines = append(lines, printable(target.Problems())...)
	}
	return lines
}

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
