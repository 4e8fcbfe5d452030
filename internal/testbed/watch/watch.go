// Package watch runs the real collector, and the real binary, for tests on the testbed.
package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/influxdata/telegraf/config"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/report"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/execd"
)

const (
	// Threshold stands in for warning_after, critical_after and gateway_missing_after.
	Threshold = 5 * time.Second
	interval  = 400 * time.Millisecond
)

// Watch is a collector with short thresholds.
type Watch struct {
	*natslag.Collector
	Logged testbed.Output
	// Last is the latest gather's result.
	Last *verdict.Assessment
	// Between runs ahead of each call to Assess, if it is set.
	Between func()

	t      *testing.T
	always []func(*verdict.Verdict) bool
}

// Option changes a collector before it starts.
type Option func(*natslag.Collector)

// Probing turns on probe_messages, and adds the users that it needs.
func Probing(urls ...string) Option {
	return func(c *natslag.Collector) { c.ProbeMessages, c.Servers = true, append(c.Servers, urls...) }
}

// New makes a collector that stops with the test.
func New(t *testing.T, servers []string, options ...Option) *Watch {
	t.Helper()
	w := &Watch{Collector: natslag.New(), t: t}
	w.Servers, w.Log = append(w.Servers, servers...), logging.New(&w.Logged)
	w.WarningAfter, w.CriticalAfter, w.GatewayMissingAfter = config.Duration(Threshold), config.Duration(Threshold), config.Duration(Threshold)
	for _, option := range options {
		option(w.Collector)
	}
	require.NoError(t, w.Init())
	t.Cleanup(w.Stop)
	return w
}

// Always fails the test at any later gather that has a link for which rule is false.
func (w *Watch) Always(rule func(*verdict.Verdict) bool) (until func()) {
	w.always = append(w.always, rule)
	at := len(w.always) - 1
	return func() { w.always[at] = func(*verdict.Verdict) bool { return true } }
}

// Assess gathers once.
func (w *Watch) Assess() *verdict.Assessment {
	w.t.Helper()
	if w.Between != nil {
		w.Between()
	}
	var err error
	w.Last, err = natslag.Group{w.Collector}.Assess(w.t.Context())
	require.NoError(w.t, err)
	for _, rule := range w.always {
		for i := range w.Last.Links {
			if link := &w.Last.Links[i]; !rule(link) {
				w.t.Fatalf("%s broke a rule that must always hold:\n%s", report.LinkName(link), w)
			}
		}
	}
	return w.Last
}

// Lines gathers once, as Telegraf would see it.
func (w *Watch) Lines() Points {
	w.t.Helper()
	var out strings.Builder
	require.NoError(w.t, execd.Run(w.t.Context(), w.Collector, strings.NewReader("\n"), &out, w.Log))
	return ParseLines(w.t, out.String())
}

func (w *Watch) String() string {
	var text strings.Builder
	if w.Last != nil {
		_ = report.Write(&text, w.Last, report.Style{}) // A Builder does not fail.
	}
	return text.String() + w.Logged.String()
}

// UntilAll gathers until the whole result is as wanted.
func (w *Watch) UntilAll(what string, wanted func(*verdict.Assessment) bool) *verdict.Assessment {
	w.t.Helper()
	for deadline := time.Now().Add(testbed.Patience); !wanted(w.Assess()); time.Sleep(interval) {
		if time.Now().After(deadline) {
			w.t.Fatalf("timed out waiting for %s:\n%s", what, w)
		}
	}
	return w.Last
}

// Until gathers until there are links of the copy, and all are as wanted. An empty name is any
// copy. It returns the first.
func (w *Watch) Until(stream string, wanted func(*verdict.Verdict) bool) *verdict.Verdict {
	w.t.Helper()
	w.UntilAll(fmt.Sprintf("the links of %q", stream), func(*verdict.Assessment) bool {
		links := w.Links(stream)
		for _, link := range links {
			if !wanted(link) {
				return false
			}
		}
		return len(links) > 0
	})
	return w.Links(stream)[0]
}

// Links gives a copy's links in the last gather.
func (w *Watch) Links(stream string) []*verdict.Verdict {
	var links []*verdict.Verdict
	for i := range w.Last.Links {
		if link := &w.Last.Links[i]; stream == "" || link.Key.Copy.Name == stream {
			links = append(links, link)
		}
	}
	return links
}

// For keeps gathering for a span, so that the rules given to Always outlast a threshold.
func (w *Watch) For(span time.Duration) {
	w.t.Helper()
	began := time.Now()
	w.UntilAll("the time to pass", func(a *verdict.Assessment) bool { return a.Time.Sub(began) > span })
}

// Is wants a state and a severity.
func Is(state verdict.State, severity verdict.Severity) func(*verdict.Verdict) bool {
	return func(v *verdict.Verdict) bool { return v.State == state && v.Severity == severity }
}

// Fresh wants a link that is proven well.
func Fresh(v *verdict.Verdict) bool { return Is(verdict.Fresh, verdict.OK)(v) }

// Quiet wants no alarm.
func Quiet(v *verdict.Verdict) bool { return v.Severity < verdict.Warning }

// Healthy wants no alarm, and no risk.
func Healthy(v *verdict.Verdict) bool { return Quiet(v) && len(v.Risks) == 0 }
