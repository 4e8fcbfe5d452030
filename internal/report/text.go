package report

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/verdict"
)

const (
	widest = 100
	// Without All, only so many rows and explanations are shown.
	mostHealthy   = 20
	mostProblems  = 40
	mostExplained = 10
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
}

// Write prints the summary, the table, each problem's evidence, and what was out of view.
func Write(out io.Writer, a *verdict.Assessment, style Style) error {
	p := &page{Style: style}
	links := WorstFirst(a)
	problems := 0
	for problems < len(links) && (links[problems].Severity != verdict.OK || links[problems].State != verdict.Fresh) {
		problems++
	}

	p.summary(a, links)
	p.table(links, problems)
	p.explain(links[:problems])
	p.list("Targets", ViewProblems(a))
	p.list("Missing gateways", MissingGateways(a))
	p.list("Warnings", printable(a.Notes))
	_, err := io.WriteString(out, p.text(a.Time))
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

func (p *page) summary(a *verdict.Assessment, links []*verdict.Verdict) {
	summary := Summarise(a)
	text, severity := summary.String(), verdict.Unknown
	if len(links) > 0 {
		severity = links[0].Severity
	}
	if summary.Partial {
		text, severity = text+"; view incomplete", max(severity, verdict.Unknown)
	}
	p.heading(severity, strings.ToUpper(text[:1])+text[1:])
}

func (p *page) shown(count, most int) int {
	if p.All {
		return count
	}
	return min(count, most)
}

func (p *page) explain(problems []*verdict.Verdict) {
	shown := p.shown(len(problems), mostExplained)
	for _, v := range problems[:shown] {
		p.lines = append(p.lines, "")
		p.heading(v.Severity, fmt.Sprintf("%s %s: %s", strings.ToUpper(v.Severity.String()), LinkName(v), v.State))
		p.say("  ", "  ", metrics.TagValue(strings.Join(v.Evidence, " ")))
		p.say("  Next: ", "  ", metrics.TagValue(v.Next))
	}
	if shown < len(problems) {
		p.lines = append(p.lines, "", fmt.Sprintf("... and the evidence for %d more (--all shows it)", len(problems)-shown))
	}
}

func (p *page) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	p.lines = append(p.lines, "", title+":")
	shown := p.shown(len(items), mostHealthy)
	for _, item := range items[:shown] {
		p.say("  ", "    ", item)
	}
	if shown < len(items) {
		p.lines = append(p.lines, fmt.Sprintf("  ... and %d more (--all lists them)", len(items)-shown))
	}
}

func (p *page) text(at time.Time) string {
	if !p.InPlace {
		return strings.Join(p.lines, "\n") + "\n"
	}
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
