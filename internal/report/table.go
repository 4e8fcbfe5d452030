package report

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

const (
	originColumn = iota
	_            // the arrow
	copyColumn
	stateColumn
	columns = 8
	gutter  = "  "
	// narrowestName keeps a name recognisable.
	narrowestName = 8
)

type row [columns]string

var signs = [...]string{verdict.Exactly: "", verdict.AtMost: "<=", verdict.AtLeast: ">="}

// Behind spells the messages that a link lacks.
func Behind(v *verdict.Verdict) string {
	behind, is := lacking(v)
	return signs[is] + count(behind)
}

// lacking gives the best count of what a copy lacks. "At least 0" says nothing, so it is not known.
func lacking(v *verdict.Verdict) (snapshot.Maybe[uint64], verdict.Bound) {
	count, is := v.Behind, v.BehindIs
	if !count.Known {
		count, is = v.BehindAtLeast, verdict.AtLeast
	}
	if is == verdict.AtLeast && count.Value == 0 {
		return snapshot.Maybe[uint64]{}, verdict.Exactly
	}
	return count, is
}

// RPO spells a link's recovery point, which is a bound unless it is 0.
func RPO(v *verdict.Verdict) string { return bound(v.RPO) }

func bound(d snapshot.Maybe[time.Duration]) string {
	if d.Known && d.Value > 0 {
		return signs[verdict.AtMost] + duration(d)
	}
	return duration(d)
}

func count(n snapshot.Maybe[uint64]) string {
	switch {
	case !n.Known:
		return "?"
	case n.Value >= 1e8:
		return strconv.FormatFloat(float64(n.Value), 'e', 1, 64)
	default:
		return strconv.FormatUint(n.Value, 10)
	}
}

func duration(d snapshot.Maybe[time.Duration]) string {
	if !d.Known {
		return "?"
	}
	return words.Duration(d.Value)
}

// withSites gives a column's title and cells. A site that all rows share is said once, in the title.
func withSites(title string, links []*verdict.Verdict, name, site func(*verdict.Verdict) string) []string {
	shared := !slices.ContainsFunc(links, func(v *verdict.Verdict) bool { return site(v) != site(links[0]) })
	if shared && site(links[0]) != "" {
		title += " (" + site(links[0]) + ")"
	}
	cells := []string{metrics.TagValue(title)}
	for _, v := range links {
		cell := name(v)
		if !shared && site(v) != "" {
			cell += "@" + site(v)
		}
		cells = append(cells, metrics.TagValue(cell))
	}
	return cells
}

func (p *page) table(links []*verdict.Verdict) {
	origins := withSites("ORIGIN", links, p.names.origin, func(v *verdict.Verdict) string { return v.OriginSite })
	copies := withSites("COPY", links, p.names.copy, func(v *verdict.Verdict) string { return v.Key.Copy.Site.Name() })
	rows := []row{{origins[0], "", copies[0], "STATE", "BEHIND", "RPO", "LAG", "ACTIVE"}}
	for i, v := range links {
		rows = append(rows, row{origins[i+1], "->", copies[i+1], v.State.String(), Behind(v), RPO(v), count(v.Lag), duration(v.Active)})
	}
	widths := p.fit(rows)
	for at, cells := range rows {
		for i, cell := range cells {
			if i > stateColumn {
				cells[i] = runewidth.FillLeft(cell, widths[i])
			} else {
				cells[i] = runewidth.FillRight(shorten(cell, widths[i]), widths[i])
			}
		}
		if at > 0 {
			cells[stateColumn] = p.paint(links[at-1].Severity, cells[stateColumn])
		}
		p.lines = append(p.lines, strings.Join(cells[:copyColumn], " ")+" "+strings.Join(cells[copyColumn:], gutter))
	}
}

// fit narrows the names until the table fits the page.
func (p *page) fit(rows []row) (widths [columns]int) {
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], runewidth.StringWidth(cell))
		}
	}
	excess := copyColumn + len(gutter)*(columns-stateColumn) - p.width()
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
	return widths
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
