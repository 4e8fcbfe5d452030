package readiness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/verdict"
)

// Plan is what a failover would do with one stream. Copy and Link are nil if it has no copy.
type Plan struct {
	Origin, Copy *verdict.Stream
	Link         *verdict.Verdict
	// Subjects are to be given to the copy. If SameJetStream, the origin must give them up first.
	Subjects      []string
	SameJetStream bool
	Consumers     []Consumer
}

// Consumer is one of the origin's durable consumers.
type Consumer struct {
	Name string
	// Resume is a sequence of the copy. Where there is none, Problem says why.
	Resume  snapshot.Maybe[uint64]
	Problem string
}

func planFor(p *pair) Plan {
	plan := Plan{Origin: p.origin, Copy: p.copy}
	if p.origin.Config != nil {
		plan.Subjects = p.origin.Config.Subjects
	}
	if p.copy == nil {
		return plan
	}
	plan.Link, plan.SameJetStream = p.link(), homeOf(p.origin) == homeOf(p.copy)
	for _, durable := range p.origin.Durables.Value {
		plan.Consumers = append(plan.Consumers, resume(p, durable))
	}
	return plan
}

func resume(p *pair, durable snapshot.Durable) Consumer {
	c, end := Consumer{Name: durable.Name}, p.copy.State.Value.LastSeq
	switch {
	case !p.mirrored():
		c.Problem = fmt.Sprintf("it is at the origin's sequence %d, and a source has sequences of its own", durable.Resume)
	case p.link().State == verdict.Diverged || p.link().Cause == verdict.HistorySuspect:
		c.Problem = "the copy may hold another history than the origin"
	case !p.copy.State.Known:
		c.Problem = fmt.Sprintf("it is at sequence %d, and the copy's end is not known", durable.Resume)
	case durable.Resume > end+1:
		c.Problem = fmt.Sprintf("it is at sequence %d, past the copy's end at %d, so it would skip new messages if it started there", durable.Resume, end)
	default:
		c.Resume = snapshot.Known(durable.Resume)
	}
	return c
}

func consumerMissing(p *pair) (findings []Finding) {
	unknown := func(stream *verdict.Stream, next string) []Finding {
		return []Finding{{Check: ConsumerMissing, Severity: verdict.Unknown, Detail: "the durable consumers of " + stream.Key.Name + " could not be read", Next: next}}
	}
	const access = "Add the monitoring port of each replica, or allow an account user $JS.API.CONSUMER.NAMES.* and $JS.API.CONSUMER.INFO.*.*."
	switch {
	case !p.origin.Durables.Known && !p.origin.State.Known:
		return unknown(p.origin, "With consumer_interval, a collector keeps them in its state file.")
	case !p.origin.Durables.Known:
		return unknown(p.origin, access)
	case len(p.origin.Durables.Value) > 0 && !p.copy.Durables.Known:
		return unknown(p.copy, access)
	}
	for _, durable := range p.origin.Durables.Value {
		if _, found := slices.BinarySearchFunc(p.copy.Durables.Value, durable.Name, func(d snapshot.Durable, name string) int { return cmp.Compare(d.Name, name) }); found {
			continue
		}
		c := resume(p, durable)
		where := c.Problem
		if c.Resume.Known {
			where = fmt.Sprint("it should resume at sequence ", c.Resume.Value)
		}
		findings = append(findings, warning(ConsumerMissing, "Consumers are not copied. Make it at the failover, at the resume point of that time.",
			"%s has no consumer %s; %s", p.copy.Key.Name, durable.Name, where)...)
	}
	return findings
}
