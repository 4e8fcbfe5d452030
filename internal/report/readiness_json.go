package report

import (
	"io"
	"time"

	"github.com/natslag/natslag/internal/readiness"
	"github.com/natslag/natslag/internal/settings"
	"github.com/natslag/natslag/internal/snapshot"
)

type readinessDocument struct {
	Site       string        `json:"site"`
	Time       time.Time     `json:"time"`
	Version    string        `json:"version"`
	Verdict    string        `json:"verdict"`
	HistoryAge *float64      `json:"history_age_seconds,omitempty"`
	Findings   []jsonFinding `json:"findings"`
	Streams    []jsonOutlook `json:"streams"`
	Plan       []jsonStep    `json:"plan"`
	Notes      []string      `json:"notes"`
}

type jsonFinding struct {
	Check    readiness.Kind `json:"check"`
	Severity string         `json:"severity"`
	Account  string         `json:"account,omitempty"`
	Stream   string         `json:"stream,omitempty"`
	Detail   string         `json:"detail"`
	Next     string         `json:"next,omitempty"`
	Accepted bool           `json:"accepted,omitempty"`
}

type jsonStep struct {
	Phase   string          `json:"phase"`
	Site    string          `json:"site"`
	Account string          `json:"account"`
	Stream  string          `json:"stream"`
	Request string          `json:"request"`
	Body    settings.Values `json:"body,omitempty"`
}

type jsonOutlook struct {
	Account       string   `json:"account"`
	Stream        string   `json:"stream"`
	Site          string   `json:"site,omitempty"`
	Copy          string   `json:"copy,omitempty"`
	CopyAccount   string   `json:"copy_account,omitempty"`
	Planned       bool     `json:"planned"`
	Subjects      []string `json:"subjects"`
	RPO           *float64 `json:"rpo_seconds,omitempty"`
	Behind        *uint64  `json:"behind,omitempty"`
	BehindAtLeast *uint64  `json:"behind_at_least,omitempty"`
	Age           *float64 `json:"age_seconds,omitempty"`

	Consumers    []jsonConsumer `json:"consumers"`
	ConsumersAge *float64       `json:"consumers_age_seconds,omitempty"`
}

type jsonConsumer struct {
	Name    string  `json:"name"`
	Resume  *uint64 `json:"resume_seq,omitempty"`
	Repeats *uint64 `json:"may_repeat,omitempty"`
	Problem string  `json:"problem,omitempty"`
}

func ifKnown[T any](value snapshot.Maybe[T]) *T {
	if !value.Known {
		return nil
	}
	return &value.Value
}

func secondsIfKnown(d snapshot.Maybe[time.Duration]) *float64 {
	return ifKnown(snapshot.Maybe[float64]{Value: d.Value.Seconds(), Known: d.Known})
}

// WriteReadinessJSON prints one object.
func WriteReadinessJSON(out io.Writer, answer *readiness.Answer) error {
	doc := readinessDocument{
		Site: answer.Site, Verdict: answer.Verdict.String(), HistoryAge: secondsIfKnown(answer.HistoryAge),
		Time: answer.Time.UTC(), Version: answer.Version, Plan: []jsonStep{},
		Findings: []jsonFinding{}, Streams: []jsonOutlook{}, Notes: append([]string{}, answer.Notes...),
	}
	for _, f := range answer.Findings {
		finding := jsonFinding{Check: f.Check, Severity: f.Severity.String(), Detail: f.Detail, Next: f.Next, Accepted: f.Accepted}
		if f.Origin != nil {
			finding.Account, finding.Stream = f.Origin.Key.Account, f.Origin.Key.Name
		}
		doc.Findings = append(doc.Findings, finding)
	}
	for _, p := range answer.Streams {
		stream := jsonOutlook{
			Account: p.Origin.Key.Account, Stream: p.Origin.Key.Name, Site: p.Origin.Key.Site.Name(), Subjects: append([]string{}, p.Subjects...),
			Planned: p.Planned, Age: secondsIfKnown(p.Origin.Age), Consumers: []jsonConsumer{}, ConsumersAge: secondsIfKnown(p.Origin.DurablesAge),
		}
		if p.Copy != nil {
			stream.Copy, stream.CopyAccount = p.Copy.Key.Name, p.Copy.Key.Account
			stream.RPO, stream.Behind, stream.BehindAtLeast = secondsIfKnown(p.Link.RPO), ifKnown(p.Link.Behind), ifKnown(p.Link.BehindAtLeast)
		}
		for _, c := range p.Consumers {
			stream.Consumers = append(stream.Consumers, jsonConsumer{c.Name, ifKnown(c.Resume), ifKnown(snapshot.Maybe[uint64]{Value: c.Repeats, Known: c.Resume.Known}), c.Problem})
		}
		doc.Streams = append(doc.Streams, stream)
	}
	for _, step := range answer.Plan {
		doc.Plan = append(doc.Plan, jsonStep{step.Phase.String(), step.At.Name(), step.At.Account, step.Origin.Name, step.Request, step.Body})
	}
	return encode(out, doc, true)
}
