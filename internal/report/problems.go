package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// byCause groups links that one sentence explains. It keeps their order.
func byCause(links []*verdict.Verdict) [][]*verdict.Verdict {
	type shared struct {
		cause        verdict.Cause
		reason, next string
	}
	var groups [][]*verdict.Verdict
	index := map[shared]int{}
	for _, v := range links {
		key := shared{v.Cause, v.Reason, v.Next}
		if _, found := index[key]; !found {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], v)
	}
	return groups
}

func (p *page) problems(links []*verdict.Verdict) {
	groups := byCause(links)
	shown := p.shown(len(groups), maxCauses)
	for _, group := range groups[:shown] {
		p.lines = append(p.lines, "")
		p.group(group)
	}
	if shown < len(groups) {
		p.lines = append(p.lines, "")
		p.say("", "  ", fmt.Sprintf("... and %s with other problems (--all lists them)", words.Count(len(slices.Concat(groups[shown:]...)), "link", "links")))
	}
}

func (p *page) group(links []*verdict.Verdict) {
	worst := links[0]
	subject, explanation := LinkName(worst), strings.Join(worst.Evidence, " ")
	if len(links) > 1 {
		subject, explanation = fmt.Sprintf("%d links", len(links)), worst.Reason+" "+atRisk(links)
	}
	p.heading(worst.Severity, fmt.Sprintf("%s %s: %s", strings.ToUpper(worst.Severity.String()), worst.Cause.InWords(), subject))
	p.say("  ", "  ", metrics.TagValue(explanation))
	if nearest := slices.MinFunc(links, func(a, b *verdict.Verdict) int { return cmp.Compare(timeLeft(a), timeLeft(b)) }); LossAhead(nearest) != "" {
		p.say("  ", "  ", metrics.TagValue(fmt.Sprintf("Nearest to permanent loss: %s. %s", p.names.link(nearest), LossAhead(nearest))))
	}
	p.say("  Next: ", "  ", metrics.TagValue(worst.Next))
	p.lines = append(p.lines, "")

	shown := links[:p.shown(len(links), maxInGroup)]
	p.table(shown)
	if len(shown) < len(links) {
		p.say("", "  ", fmt.Sprintf("... and %d more (--all lists them)", len(links)-len(shown)))
	}
	for _, v := range shown {
		if len(links) > 1 && len(v.Details) > 0 {
			p.say("  ", "    ", metrics.TagValue(fmt.Sprintf("%s: %s", p.names.link(v), strings.Join(v.Details, " "))))
		}
	}
}

// LossAhead says when a link in trouble starts to lose messages, if its origin's limits will drop any.
func LossAhead(v *verdict.Verdict) string {
	switch left := timeLeft(v); {
	case left < 0 || left == forEver:
		return ""
	case v.HeadroomForecast && left < time.Second:
		return "By the limits last seen, the origin may be dropping messages that the copy lacks."
	case left < time.Second:
		return "The origin is dropping messages that the copy lacks."
	default:
		return fmt.Sprintf("If the copy stands still, the origin drops a message that it lacks in about %s.", words.DurationDown(left))
	}
}

// atRisk sums up what a failover would lose of a group.
func atRisk(links []*verdict.Verdict) string {
	var behind uint64
	var oldest time.Duration
	bounds := map[verdict.Bound]bool{}
	uncounted, undated := 0, 0
	for _, v := range links {
		lacks, is := lacking(v)
		behind += lacks.Value
		bounds[is] = true
		if !lacks.Known {
			uncounted++
		}
		oldest = max(oldest, v.RPO.Value)
		if !v.RPO.Known {
			undated++
		}
	}
	var parts []string
	if uncounted < len(links) {
		bound := ""
		switch {
		case bounds[verdict.AtMost] && bounds[verdict.AtLeast]:
			bound = "about "
		case bounds[verdict.AtMost]:
			bound = verdict.AtMost.Prefix()
		case bounds[verdict.AtLeast]:
			bound = verdict.AtLeast.Prefix()
		}
		parts = append(parts, bound+words.Messages(behind))
	}
	if oldest > 0 {
		parts = append(parts, atMost(oldest)+" of writes")
	}
	unknown := max(uncounted, undated)
	switch {
	case len(parts) == 0:
		return "What a failover would lose is not known."
	case unknown > 0:
		return fmt.Sprintf("At risk: %s, and an unknown amount on %s.", strings.Join(parts, ", from "), words.Count(unknown, "link", "links"))
	default:
		return fmt.Sprintf("At risk: %s.", strings.Join(parts, ", from "))
	}
}
