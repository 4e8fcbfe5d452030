package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

const (
	// With more domains than fewDomains, the report is about edges and no longer about links.
	fewDomains = 4
	// These keep it on one screen.
	maxEdgeRows, maxEdgeCauses = 10, 2
)

// edge is a domain, with the links that it answers for, worst first.
type edge struct {
	verdict.Domain
	links []*verdict.Verdict
	isHub bool
}

// fleet is every domain, worst first.
type fleet []*edge

// fleetOf takes the links worst first. It is nil for an estate of a few domains.
func fleetOf(a *verdict.Assessment, links []*verdict.Verdict) (all fleet) {
	if len(a.Domains) <= fewDomains {
		return nil
	}
	hubs, byName := hubsOf(a), map[string]*edge{}
	for _, d := range a.Domains {
		byName[d.Name] = &edge{Domain: verdict.Domain{Name: d.Name, Up: d.Up, Offline: d.Offline}, isHub: hubs[d.Name]}
		if d.MayHideCopies {
			byName[d.Name].Severity = verdict.Unknown
		}
		all = append(all, byName[d.Name])
	}
	rank := map[*verdict.Verdict]int{}
	for i, v := range links {
		rank[v] = i
		// A hub is at one end of every link, so it answers only for those that have no edge.
		owners := slices.DeleteFunc(v.Domains(), func(name string) bool { return hubs[name] })
		if len(owners) == 0 {
			owners = []string{v.Key.Copy.Domain}
		}
		for _, name := range owners {
			if byName[name] == nil {
				byName[name] = &edge{Domain: verdict.Domain{Name: cmp.Or(name, "(no domain)")}, isHub: true}
				all = append(all, byName[name])
			}
			byName[name].Add(v)
			byName[name].links = append(byName[name].links, v)
		}
	}
	worst := func(e *edge) int {
		if len(e.links) == 0 {
			return len(links)
		}
		return rank[e.links[0]]
	}
	slices.SortStableFunc(all, func(a, b *edge) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(worst(a), worst(b)))
	})
	return all
}

// hubsOf gives the domains that have links with most of the others.
func hubsOf(a *verdict.Assessment) map[string]bool {
	linked, partners := map[[2]string]bool{}, map[string]int{}
	for i := range a.Links {
		ends := a.Links[i].Domains()
		if slices.Sort(ends); len(ends) == 2 && !linked[[2]string(ends)] {
			linked[[2]string(ends)] = true
			partners[ends[0]]++
			partners[ends[1]]++
		}
	}
	hubs := map[string]bool{}
	for name, count := range partners {
		hubs[name] = count > len(a.Domains)/2
	}
	return hubs
}

// headline counts each edge once.
func (all fleet) headline() string {
	var edges, fresh, away, allowed, troubled, unproven, catchingUp int
	for _, e := range all {
		if e.isHub {
			continue
		}
		edges++
		switch {
		case e.Away():
			away++
			if e.Severity == verdict.OK {
				allowed++
			}
		case e.Severity >= verdict.Warning:
			troubled++
		case e.Severity == verdict.OK && e.Fresh == e.Links:
			fresh++
		case e.Severity == verdict.OK && !slices.ContainsFunc(e.links, isUnverified):
			catchingUp++
		default:
			unproven++
		}
	}
	text := fmt.Sprintf("%d of %s fresh, %d away", fresh, words.Count(edges, "edge", "edges"), away)
	if allowed > 0 {
		text += fmt.Sprintf(" (%d within offline_for)", allowed)
	}
	// A 0 would read as an all-clear, beside an edge that should not be away.
	if troubled > 0 || allowed == away {
		text += fmt.Sprintf(", %d in trouble", troubled)
	}
	if catchingUp > 0 {
		text += fmt.Sprintf(", %d catching up", catchingUp)
	}
	if unproven > 0 {
		text += fmt.Sprintf(", %d not proven", unproven)
	}
	return text
}

func isUnverified(v *verdict.Verdict) bool { return v.State == verdict.Unverified }

// edges gives a row for each that needs attention, and what to do about the worst.
func (p *page) edges(all fleet) {
	unwell := slices.DeleteFunc(slices.Clone(all), func(e *edge) bool { return e.Severity == verdict.OK })
	if len(unwell) > 0 {
		shown := p.shown(len(unwell), maxEdgeRows)
		p.lines = append(p.lines, "")
		p.edgeTable(unwell[:shown])
		p.more(len(unwell) - shown)
	}
	p.lines = append(p.lines, "")
	if !p.All {
		p.edgeCauses(unwell)
	}
	var asleep []string
	for _, e := range all {
		if e.Away() && e.Severity == verdict.OK {
			asleep = append(asleep, metrics.TagValue(e.Name))
		}
	}
	if slices.Sort(asleep); len(asleep) > 0 && p.All {
		p.say("", "  ", "Away within offline_for: "+strings.Join(asleep, ", ")+".")
	} else if len(asleep) > 0 {
		p.say("", "  ", "Away within offline_for: "+words.List(asleep)+".")
	}
	if !p.All {
		p.say("", "  ", "--domain NAME shows one edge's links, and --all every link.")
	}
}

// edgeCauses explains each of the worst causes by one edge that has it.
func (p *page) edgeCauses(unwell fleet) {
	var explained []verdict.Cause
	for _, e := range unwell {
		if len(e.links) == 0 || slices.Contains(explained, e.links[0].Cause) || len(explained) == maxEdgeCauses {
			continue
		}
		worst := e.links[0]
		explained = append(explained, worst.Cause)
		p.say("", "  ", metrics.TagValue(fmt.Sprintf("%s, as in %s: %s Next: %s", worst.Cause.InWords(), p.names.link(worst), worst.Reason, worst.Next)))
	}
}

func (p *page) edgeTable(edges fleet) {
	const firstFigure = 4
	rows := [][]string{{"DOMAIN", "SEVERITY", "STATE", "CAUSE", "AWAY", "FRESH", "RPO", "HEADROOM"}}
	for _, e := range edges {
		state, cause, away, headroom := "never read", string(verdict.DomainOffline), "-", "-"
		if len(e.links) > 0 {
			state, cause = e.links[0].State.String(), e.links[0].Cause.InWords()
		}
		if e.Away() {
			away = words.DurationDown(e.Offline)
		}
		if e.Headroom.Known {
			headroom = words.DurationDown(e.Headroom.Value)
		}
		name := shorten(metrics.TagValue(e.Name), p.width()/4)
		rows = append(rows, []string{name, e.Severity.String(), state, cause, away, fmt.Sprintf("%d/%d", e.Fresh, e.Links), bound(e.RPO), headroom})
	}
	widths := make([]int, len(rows[0]))
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	for at, cells := range rows {
		for i, cell := range cells {
			if i >= firstFigure {
				cells[i] = runewidth.FillLeft(cell, widths[i])
			} else {
				cells[i] = runewidth.FillRight(cell, widths[i])
			}
		}
		if at > 0 {
			cells[1] = p.paint(edges[at-1].Severity, cells[1])
		}
		p.lines = append(p.lines, strings.Join(cells, gutter))
	}
}
