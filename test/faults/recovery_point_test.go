package faults_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// neverBelow holds the recovery point to the age of a message that the copy lacks.
func neverBelow(w *watch.Watch, published time.Time) {
	w.Always(func(v *verdict.Verdict) bool { return v.RPO.Known && v.RPO.Value >= w.Last.Time.Sub(published) })
}

func TestADeleteDoesNotHealTime(t *testing.T) {
	t.Parallel()
	for name, retention := range map[string]change{
		"hot key":     func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 1 },
		"short-lived": maxAge(time.Second),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, w := freshLinks(t)
			s.primary.Update("ORDERS", retention)
			s.Each((*testbed.Proxy).Cut)
			s.primary.Publish(orders, 1)
			neverBelow(w, time.Now())
			s.primary.Trickle(orders, 10, 16)
			w.For(4 * time.Second)
		})
	}
}

func TestTheOriginsAgeIsNoRecoveryPoint(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.both(filtered)
	s.source(func(c *jetstream.StreamConfig) { c.Name = "UNFILTERED" })
	s.primary.Publish(orders, 1)
	// This user sees no sync consumer and has no probes, so the filtered links have no proof.
	unproven := watch.New(t, []string{s.Primary.URL("app"), s.DR.URL("app")})
	unproven.For(4 * time.Second)
	s.primary.Publish(orders, 1)
	s.level("ORDERS", "MIRROR", "SOURCE", "UNFILTERED")
	wasLevel := time.Now()

	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 2)
	for _, w := range []*watch.Watch{s.watch(), unproven} {
		for _, link := range w.Assess().Links {
			require.Less(t, link.RPO.Value, time.Since(wasLevel)+2*time.Second, w.String())
		}
	}
}

func TestAClockThatStepsBackDoesNotHealTime(t *testing.T) {
	t.Parallel()
	s, _ := freshLinks(t)
	var step atomic.Int64
	origin := rewritten(t, s.Primary.Servers[0], func(jsz object) { shift(jsz, "now", time.Duration(step.Load())) })
	w := watch.New(t, append(s.DR.MonitorURLs(), origin), s.probing())
	w.Until("", watch.Fresh)

	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 1)
	neverBelow(w, time.Now())
	w.For(3 * time.Second)
	step.Store(int64(-2 * time.Second))
	w.For(time.Second)
	step.Store(int64(-time.Hour))
	w.For(time.Second)
}
