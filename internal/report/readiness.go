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
	shown := p.shown(len(answer.Plans), maxPlans)
	if shown > 0 {
		p.lines = append(p.lines, "", "At a failover:")
	}
	for i := range answer.Plans[:shown] {
		p.plan(&answer.Plans[i])
	}
	p.more(len(answer.Plans) - shown)
	p.list("Notes", printable(answer.Notes))
	return p.print(out)
}

func (p *page) readinessVerdict(answer *readiness.Answer) {
	var counts [verdict.Critical + 1]int
	for _, finding := range answer.Findings {
		counts[finding.Severity]++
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
		p.heading(verdict.OK, fmt.Sprintf("READY to fail over to %s: %s a whole, fresh copy there", site, words.Count(len(answer.Plans), "stream has", "streams each have")))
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
	}
	var order []kind
	details := map[kind][]string{}
	for _, finding := range findings {
		k, detail := kind{finding.Check, finding.Severity, finding.Next}, finding.Detail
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
		p.heading(k.severity, strings.ToUpper(k.severity.String())+" "+string(k.check))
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

func (p *page) plan(plan *readiness.Plan) {
	origin := StreamName(plan.Origin.Key, plan.Origin.AccountName)
	if plan.Copy == nil {
		p.say("  ", "      ", metrics.TagValue(origin+" has no copy, and would lose everything"))
		return
	}
	p.say("  ", "      ", metrics.TagValue(fmt.Sprintf("%s -> %s: %s", origin, plan.Copy.Key.Name, readiness.Loss(plan.Link))))
	line := func(text string) { p.say("    ", "      ", metrics.TagValue(text)) }
	var configAge, consumersAge string
	if !plan.Origin.State.Known {
		configAge, consumersAge = asOf(plan.Origin.Age), asOf(plan.Origin.DurablesAge)
	}
	if subjects := "give it the subjects " + strings.Join(plan.Subjects, " "); plan.SameJetStream && len(plan.Subjects) > 0 {
		line(subjects + " once the origin has given them up" + configAge)
	} else if len(plan.Subjects) > 0 {
		line(subjects + configAge)
	}
	shown := p.shown(len(plan.Consumers), maxHealthy)
	for _, c := range plan.Consumers[:shown] {
		if c.Resume.Known {
			line(fmt.Sprintf("resume %s at sequence %d%s", c.Name, c.Resume.Value, consumersAge))
		} else {
			line(fmt.Sprintf("no resume point for %s: %s%s", c.Name, c.Problem, consumersAge))
		}
	}
	p.more(len(plan.Consumers) - shown)
}
