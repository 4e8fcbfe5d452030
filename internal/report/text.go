package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

const (
	widest = 100
	// Without All, only so many rows and explanations are shown.
	maxHealthy = 20
	maxCauses  = 10
	maxInGroup = 12
)

// Style is how the report is shown.
type Style struct {
	Colour bool
	// All turns off the folding of long lists.
	All bool
	// InPlace draws over the last report, on a terminal of that size.
	InPlace       bool
	Columns, Rows int
}

// page collects a report's lines.
type page struct {
	Style
	lines []string
	names namer
}

// Write prints the summary, each cause with its links, the fresh links, and what was out of view.
func Write(out io.Writer, a *verdict.Assessment, style Style) error {
	p := &page{Style: style}
	links := WorstFirst(a)
	problems := slices.IndexFunc(links, func(v *verdict.Verdict) bool { return v.Severity == verdict.OK && v.State == verdict.Fresh })
	if problems < 0 {
		problems = len(links)
	}
	p.names = newNamer(links)

	notes := StreamNotes(a)
	edges := fleetOf(a, links)
	if edges != nil {
		p.heading(edges[0].Severity, edges.headline())
	}
	p.summary(a, links, notes)
	p.streams(notes)
	if edges != nil {
		p.edges(edges)
	}
	byLink := edges == nil || p.All
	if byLink {
		p.problems(links[:problems])
		p.risks(links)
	} else {
		p.risksInBrief(links)
	}
	p.list("No meta leader", NoMetaLeader(a))
	if byLink {
		p.healthy(links[problems:], problems > 0)
	}
	p.list("Copies that lack older messages", ShortCopies(a))
	p.list("Patterns that match nothing", Unmatched(a))
	p.list("Not read in full", ViewProblems(a))
	p.list("Missing gateways", MissingGateways(a))
	p.list("Warnings", Warnings(a))
	if !p.InPlace {
		return p.print(out)
	}
	_, err := io.WriteString(out, p.screen(a.Time))
	return err
}

// print is for a page that is shown once.
func (p *page) print(out io.Writer) error {
	_, err := io.WriteString(out, strings.Join(p.lines, "\n")+"\n")
	return err
}

func (p *page) width() int {
	if p.Columns > 0 {
		return min(max(p.Columns, 40), widest)
	}
	return widest
}

func (p *page) paint(severity verdict.Severity, text string) string {
	if !p.Colour {
		return text
	}
	return [...]string{"\x1b[32m", "\x1b[36m", "\x1b[33m", "\x1b[1;31m"}[severity] + text + "\x1b[0m"
}

// wrap breaks text into lines that fit, with a hanging indent.
func (p *page) wrap(first, rest, text string) []string {
	var lines []string
	line, indent := "", first
	for word := range strings.FieldsSeq(text) {
		if line != "" && runewidth.StringWidth(indent+line+" "+word) <= p.width() {
			line += " " + word
			continue
		}
		if line != "" {
			lines, indent = append(lines, indent+line), rest
		}
		pieces := strings.Split(runewidth.Wrap(word, p.width()-max(len(first), len(rest))), "\n")
		for _, piece := range pieces[:len(pieces)-1] {
			lines, indent = append(lines, indent+piece), rest
		}
		line = pieces[len(pieces)-1]
	}
	return append(lines, indent+line)
}

func (p *page) heading(severity verdict.Severity, text string) {
	for _, line := range p.wrap("", "  ", text) {
		p.lines = append(p.lines, p.paint(severity, line))
	}
}

func (p *page) say(first, rest, text string) { p.lines = append(p.lines, p.wrap(first, rest, text)...) }

func (p *page) summary(a *verdict.Assessment, links []*verdict.Verdict, notes []StreamNote) {
	summary := Summarise(a)
	text, severity := summary.String(), verdict.Unknown
	if len(links) > 0 {
		severity = links[0].Severity
	}
	if len(notes) > 0 && notes[0].Severity > verdict.OK {
		unwell := len(slices.DeleteFunc(slices.Clone(notes), func(n StreamNote) bool { return n.Severity == verdict.OK }))
		text, severity = text+"; "+words.Count(unwell, "stream needs", "streams need")+" attention", max(severity, notes[0].Severity)
	}
	if left := leftBehind(a.Promotions); left != "" {
		text, severity = text+"; "+left, max(severity, verdict.Unknown)
	}
	if len(a.Unmatched) > 0 {
		severity = max(severity, verdict.Unknown)
	}
	if summary.Partial {
		text, severity = text+"; view incomplete", max(severity, verdict.Unknown)
	}
	p.heading(severity, strings.ToUpper(text[:1])+text[1:])
	if a.HistoryAge.Known {
		p.historyAge(a.HistoryAge.Value)
	}
	if len(links) == 0 && a.AnyUp() && len(a.Unmatched)+len(a.Promotions) == 0 {
		p.say("", "", NoLinksHint)
	}
}

func (p *page) historyAge(age time.Duration) {
	p.say("", "", "With the history that a collector saved "+words.Duration(age)+" before this run.")
}

func (p *page) shown(count, most int) int {
	if p.All {
		return count
	}
	return min(count, most)
}

func (p *page) healthy(links []*verdict.Verdict, afterProblems bool) {
	if len(links) == 0 {
		return
	}
	p.lines = append(p.lines, "")
	if p.shown(len(links), maxHealthy) < len(links) {
		// A sample of them would say nothing.
		p.say("", "  ", fmt.Sprintf("%d fresh links are not listed (--all lists them)", len(links)))
		return
	}
	if afterProblems {
		p.heading(verdict.OK, "OK: "+words.Count(len(links), "link is", "links are")+" fresh")
	}
	p.table(links)
}

func (p *page) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	p.lines = append(p.lines, "", title+":")
	p.items(items)
}

func (p *page) items(items []string) {
	shown := p.shown(len(items), maxHealthy)
	for _, item := range items[:shown] {
		p.say("  ", "    ", item)
	}
	p.more(len(items) - shown)
}

func (p *page) more(hidden int) {
	if hidden > 0 {
		p.lines = append(p.lines, fmt.Sprintf("  ... and %d more (--all lists them)", hidden))
	}
}

func (p *page) screen(at time.Time) string {
	// Scrolling would push the summary off the screen.
	footer := at.Format(time.TimeOnly) + "  Ctrl-C ends"
	if room := max(p.Rows-3, 1); len(p.lines) > room {
		footer += fmt.Sprintf("  (%d more lines do not fit)", len(p.lines)-room)
		p.lines = p.lines[:room]
	}
	// Each line is erased before it is drawn, and not the whole screen, which would flicker.
	const home, eraseLine, eraseBelow, noWrap, wrap = "\x1b[H", "\x1b[K", "\x1b[J", "\x1b[?7l", "\x1b[?7h"
	return home + noWrap + eraseLine + strings.Join(append(p.lines, "", footer), "\n"+eraseLine) + wrap + "\n" + eraseBelow
}
