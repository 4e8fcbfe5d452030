package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	copyColumn = iota
	originColumn
	stateColumn
	causeColumn = 7
	gutter      = "  "
	// narrowestName keeps a name recognisable.
	narrowestName = 8
)

type row [causeColumn + 1]string

var header = row{"COPY", "ORIGIN", "STATE", "BEHIND", "RPO", "LAG", "ACTIVE", "CAUSE"}

func (p *page) table(links []*verdict.Verdict, problems int) {
	if len(links) == 0 {
		return
	}
	healthy := len(links) - problems
	shownProblems, shownHealthy := p.shown(problems, mostProblems), p.shown(healthy, mostHealthy)
	if shownHealthy < healthy {
		// A sample of them would say nothing.
		shownHealthy = 0
	}
	shown := slices.Concat(links[:shownProblems], links[problems:problems+shownHealthy])

	p.lines = append(p.lines, "")
	if len(shown) > 0 {
		p.rows(shown, copyNamer(links), originNamer(links))
	}
	if shownProblems < problems {
		p.say("", "  ", fmt.Sprintf("... and %d more with problems (--all lists them)", problems-shownProblems))
	}
	if shownHealthy < healthy {
		p.say("", "  ", fmt.Sprintf("%d fresh links are not listed (--all lists them)", healthy))
	}
}

// copyNamer adds the account or the cluster to a copy's name, where another copy has the same.
func copyNamer(links []*verdict.Verdict) func(*verdict.Verdict) string {
	first := map[string]snapshot.Scope{}
	needsAccount, needsCluster := map[string]bool{}, map[string]bool{}
	for _, v := range links {
		key := v.Key.Copy
		if other, found := first[key.Name]; found {
			needsAccount[key.Name] = needsAccount[key.Name] || other.Account != key.Account
			needsCluster[key.Name] = needsCluster[key.Name] || other.Site != key.Site
		} else {
			first[key.Name] = key.Scope
		}
	}
	return func(v *verdict.Verdict) string {
		name := v.Key.Copy.Name
		if needsCluster[v.Key.Copy.Name] {
			name += "@" + v.Key.Copy.Cluster
		}
		if needsAccount[v.Key.Copy.Name] {
			name = cmp.Or(v.AccountName, v.Key.Copy.Account) + "/" + name
		}
		return name
	}
}

// originNamer adds the prefix or the filter to an origin's name, where the copy has it twice.
func originNamer(links []*verdict.Verdict) func(*verdict.Verdict) string {
	type origin struct {
		copied    snapshot.StreamKey
		name, api string
	}
	byName, byAPI := map[origin]int{}, map[origin]int{}
	for _, v := range links {
		byName[origin{v.Key.Copy, v.Key.Origin, ""}]++
		byAPI[origin{v.Key.Copy, v.Key.Origin, v.Key.API}]++
	}
	return func(v *verdict.Verdict) string {
		name, alike := v.Key.Origin, byAPI[origin{v.Key.Copy, v.Key.Origin, v.Key.API}]
		if v.Key.API != "" && byName[origin{v.Key.Copy, v.Key.Origin, ""}] > alike {
			domain, _ := snapshot.DomainOf(v.Key.API)
			name += "@" + cmp.Or(domain, v.Key.API)
		}
		if v.Key.Filter != "" && alike > 1 {
			name += " [" + v.Key.Filter + "]"
		}
		return name
	}
}

// Count spells a number of messages.
func Count(count snapshot.Maybe[uint64]) string {
	switch {
	case !count.Known:
		return "?"
	case count.Value >= 1e8:
		return strconv.FormatFloat(float64(count.Value), 'e', 1, 64)
	default:
		return strconv.FormatUint(count.Value, 10)
	}
}

func (p *page) rows(links []*verdict.Verdict, copyName, originName func(*verdict.Verdict) string) {
	rows := []row{header}
	for _, v := range links {
		rows = append(rows, row{
			metrics.TagValue(copyName(v)), metrics.TagValue(originName(v)), v.State.String(),
			Count(v.Behind), Duration(v.RPO), Count(v.Lag), Duration(v.Active), string(v.Cause),
		})
	}
	var widths [len(header)]int
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	excess := len(gutter)*(len(widths)-1) - p.width()
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0 && max(widths[copyColumn], widths[originColumn]) > narrowestName; excess-- {
		if widths[copyColumn] > widths[originColumn] {
			widths[copyColumn]--
		} else {
			widths[originColumn]--
		}
	}

	for at, cells := range rows {
		for i, cell := range cells {
			if i > stateColumn && i < causeColumn {
				cells[i] = runewidth.FillLeft(cell, widths[i])
			} else if i < causeColumn {
				cells[i] = runewidth.FillRight(shorten(cell, widths[i]), widths[i])
			}
		}
		if at > 0 {
			cells[stateColumn] = p.paint(links[at-1].Severity, cells[stateColumn])
		}
		p.lines = append(p.lines, strings.TrimRight(strings.Join(cells[:], gutter), " "))
	}
}

// shorten cuts the middle, because names tend to differ at their ends.
func shorten(name string, width int) string {
	full := runewidth.StringWidth(name)
	if full <= width {
		return name
	}
	start := runewidth.Truncate(name, (width-1)/2, "")
	return start + "~" + runewidth.TruncateLeft(name, full-(width-1-runewidth.StringWidth(start)), "")
}
