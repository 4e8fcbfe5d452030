package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/natslag/natslag/internal/metrics"
	"github.com/natslag/natslag/internal/readiness"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/internal/words"
)

// maxPlans is how many streams are shown without All.
const maxPlans = 50

// WriteReadiness prints the verdict, the findings, and what a failover would do with each stream.
func WriteReadiness(out io.Writer, answer *readiness.Answer, style Style) error {
	p := &page{Style: style}
	p.readinessVerdict(answer)
	if answer.HistoryAge.Known {
		p.historyAge(answer.HistoryAge.Value)
	}
	p.findings(answer.Findings)
	shown := p.shown(len(answer.Streams), maxPlans)
	if shown > 0 {
		p.lines = append(p.lines, "", "At a failover:")
	}
	for i := range answer.Streams[:shown] {
		p.outlook(&answer.Streams[i])
	}
	p.more(len(answer.Streams) - shown)
	if len(answer.Plan) > 0 {
		p.lines = append(p.lines, "")
		p.say("", "", "The plan has "+words.Count(len(answer.Plan), "step", "steps")+". --script or --json prints it.")
	}
	p.list("Notes", printable(answer.Notes))
	return p.print(out)
}

func (p *page) readinessVerdict(answer *readiness.Answer) {
	var counts [verdict.Critical + 1]int
	for _, finding := range answer.Findings {
		if !finding.Accepted {
			counts[finding.Severity]++
		}
	}
	var parts []string
	for severity, nouns := range [...][2]string{
		verdict.Unknown: {"check that could not be made", "checks that could not be made"},
		verdict.Warning: {"warning", "warnings"}, verdict.Critical: {"critical finding", "critical findings"},
	} {
		if counts[severity] > 0 {
			parts = slices.Insert(parts, 0, words.Count(counts[severity], nouns[0], nouns[1]))
		}
	}
	site, found := metrics.TagValue(answer.Site), words.List(parts)
	switch answer.Verdict {
	case readiness.Ready:
		p.heading(verdict.OK, fmt.Sprintf("READY to fail over to %s: %s a copy there", site, words.Count(len(answer.Streams), "stream has", "streams each have")))
	case readiness.Warnings:
		p.heading(verdict.Warning, fmt.Sprintf("READY WITH WARNINGS to fail over to %s: %s", site, found))
	case readiness.Unknown:
		p.heading(verdict.Unknown, fmt.Sprintf("UNKNOWN whether %s could take over: %s", site, found))
	case readiness.NotReady:
		p.heading(verdict.Critical, fmt.Sprintf("NOT READY to fail over to %s: %s", site, found))
	}
}

// findings gives the advice once for all that share it.
func (p *page) findings(findings []readiness.Finding) {
	type kind struct {
		check    readiness.Kind
		severity verdict.Severity
		next     string
		accepted bool
	}
	var order []kind
	details := map[kind][]string{}
	for _, finding := range findings {
		k, detail := kind{finding.Check, finding.Severity, finding.Next, finding.Accepted}, finding.Detail
		if details[k] == nil {
			order = append(order, k)
		}
		if finding.Origin != nil {
			detail = StreamName(finding.Origin.Key, finding.Origin.AccountName) + ": " + detail
		}
		details[k] = append(details[k], metrics.TagValue(detail))
	}
	for _, k := range order {
		p.lines = append(p.lines, "")
		if k.accepted {
			p.heading(verdict.OK, "ACCEPTED "+string(k.check))
		} else {
			p.heading(k.severity, strings.ToUpper(k.severity.String())+" "+string(k.check))
		}
		p.items(details[k])
		if k.next != "" {
			p.say("  Next: ", "  ", metrics.TagValue(k.next))
		}
	}
}

// asOf is empty for a reading of this run.
func asOf(age snapshot.Maybe[time.Duration]) string {
	if !age.Known {
		return ", as last read"
	}
	return ", as of " + words.Duration(age.Value) + " ago"
}

func (p *page) outlook(outlook *readiness.Outlook) {
	origin := StreamName(outlook.Origin.Key, outlook.Origin.AccountName)
	if outlook.Copy == nil {
		p.say("  ", "      ", metrics.TagValue(origin+" has no copy, and would lose everything"))
		return
	}
	p.say("  ", "      ", metrics.TagValue(fmt.Sprintf("%s -> %s: %s", origin, outlook.Copy.Key.Name, outlook.Loss)))
	line := func(text string) { p.say("    ", "      ", metrics.TagValue(text)) }
	var configAge, consumersAge string
	if !outlook.Origin.State.Known {
		configAge, consumersAge = asOf(outlook.Origin.Age), asOf(outlook.Origin.DurablesAge)
	}
	if !outlook.Planned {
		line("the plan leaves it out")
	} else if len(outlook.Subjects) > 0 {
		line("give it the subjects " + strings.Join(outlook.Subjects, " ") + configAge)
	}
	shown := p.shown(len(outlook.Consumers), maxHealthy)
	for _, c := range outlook.Consumers[:shown] {
		if !c.Resume.Known {
			line(fmt.Sprintf("no resume point for %s: %s%s", c.Name, c.Problem, consumersAge))
			continue
		}
		var again string
		if c.Repeats > 0 {
			again = "; it may get " + words.Count(c.Repeats, "finished message", "finished messages") + " again"
		}
		line(fmt.Sprintf("resume %s at sequence %d%s%s", c.Name, c.Resume.Value, consumersAge, again))
	}
	p.more(len(outlook.Consumers) - shown)
}
