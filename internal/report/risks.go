package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

const maxRisks = 5

// riskGroup is the links that one sentence warns of. Its Detail is the first one's.
type riskGroup struct {
	verdict.Risk
	links []*verdict.Verdict
}

// groupRisks puts the group with the most links first. Risks with one key are one group.
func groupRisks(links []*verdict.Verdict, keyOf func(verdict.Risk) verdict.Risk) (groups []riskGroup) {
	index := map[verdict.Risk]int{}
	for _, v := range links {
		for _, risk := range v.Risks {
			key := keyOf(risk)
			if _, found := index[key]; !found {
				index[key], groups = len(groups), append(groups, riskGroup{Risk: risk})
			}
			groups[index[key]].links = append(groups[index[key]].links, v)
		}
	}
	slices.SortStableFunc(groups, func(a, b riskGroup) int { return cmp.Compare(len(b.links), len(a.links)) })
	return groups
}

func (p *page) risks(links []*verdict.Verdict) {
	groups := groupRisks(links, func(r verdict.Risk) verdict.Risk { return verdict.Risk{Cause: r.Cause, Reason: r.Reason, Next: r.Next} })
	if len(groups) == 0 {
		return
	}
	p.lines = append(p.lines, "")
	p.heading(verdict.Warning, "At risk:")
	shown := p.shown(len(groups), maxRisks)
	for _, group := range groups[:shown] {
		names := make([]string, len(group.links))
		for i, v := range group.links {
			names[i] = p.names.link(v)
		}
		subject, explanation := words.List(names), group.Reason
		if p.All {
			subject = strings.Join(names, ", ")
		}
		if len(names) == 1 {
			explanation += " " + group.Detail
		}
		p.say("  ", "    ", metrics.TagValue(fmt.Sprintf("%s: %s. %s", group.Cause, subject, explanation)))
		p.say("    Next: ", "    ", metrics.TagValue(group.Next))
	}
	p.more(len(groups) - shown)
}

// risksInBrief takes one line, for a report that must fit on a screen.
func (p *page) risksInBrief(links []*verdict.Verdict) {
	groups := groupRisks(links, func(r verdict.Risk) verdict.Risk { return verdict.Risk{Cause: r.Cause} })
	if len(groups) == 0 {
		return
	}
	text := fmt.Sprintf("At risk: %s on %s, as in %s", groups[0].Cause, words.Count(len(groups[0].links), "link", "links"), p.names.link(groups[0].links[0]))
	if len(groups) > 1 {
		text = fmt.Sprintf("At risk: %s on %s, and %s", groups[0].Cause, words.Count(len(groups[0].links), "link", "links"), words.Count(len(groups)-1, "other risk", "other risks"))
	}
	p.lines = append(p.lines, p.paint(verdict.Warning, shorten(metrics.TagValue(text), p.width())))
}

type jsonRisk struct {
	Risk     verdict.Cause `json:"risk"`
	Evidence string        `json:"evidence"`
	Next     string        `json:"next"`
}

func risksAsJSON(v *verdict.Verdict) []jsonRisk {
	risks := make([]jsonRisk, len(v.Risks))
	for i, risk := range v.Risks {
		risks[i] = jsonRisk{risk.Cause, risk.Evidence(), risk.Next}
	}
	return risks
}
