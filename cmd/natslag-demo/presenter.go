package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/influxdata/telegraf/config"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/gathering"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
)

// criticalAfter is far below the default, to keep the demo short.
const criticalAfter = 5 * time.Second

// presenter prints what a script does, and what its collector makes of it.
type presenter struct {
	t     *stage
	out   io.Writer
	group natslag.Group
}

func (p *presenter) say(text string) {
	_, err := fmt.Fprintf(p.out, "\n== %s\n\n", text)
	testbed.Must(p.t, err)
}

func (p *presenter) start(collector *natslag.Collector) {
	collector.CriticalAfter, collector.Log = config.Duration(criticalAfter), logging.New(p.out)
	testbed.Must(p.t, collector.Init())
	p.t.Cleanup(collector.Stop)
	p.group = natslag.Group{collector}
}

// reportWhen gathers until the result has settled, and prints the report.
func (p *presenter) reportWhen(ctx context.Context, settled func(*verdict.Assessment) bool) {
	result, err := gathering.Schedule{Every: 500 * time.Millisecond}.Run(ctx, p.group, settled)
	testbed.Must(p.t, err)
	testbed.Must(p.t, report.Write(p.out, result, report.Style{}))
}

func count(a *verdict.Assessment, state verdict.State, severity verdict.Severity) (links int) {
	for i := range a.Links {
		if a.Links[i].State == state && a.Links[i].Severity == severity {
			links++
		}
	}
	return links
}

// all wants every link to have that state and severity.
func all(state verdict.State, severity verdict.Severity) func(*verdict.Assessment) bool {
	return func(a *verdict.Assessment) bool { return len(a.Links) > 0 && count(a, state, severity) == len(a.Links) }
}
