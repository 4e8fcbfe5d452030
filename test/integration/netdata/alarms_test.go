//go:build integration && linux

package netdata_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/logging"
	"github.com/natslag/natslag/internal/snapshot"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/verdict"
	"github.com/natslag/natslag/plugins/netdata"
)

// interval is not 1, so that an alarm that confuses a rate with a count fails.
const interval = 2

// hastened makes the alarms' minutes pass in seconds, and leaves their thresholds alone.
func hastened(alarms string) string {
	alarms = regexp.MustCompile(`-\d+m unaligned`).ReplaceAllString(alarms, "-8s unaligned")
	return strings.NewReplacer("every: 10s", "every: 2s", "$this > 120", "$this > 5").Replace(alarms)
}

// scripted is an estate in which everything called "bad" passes a threshold while troubled is set,
// and everything called "near" just fails to.
type scripted struct {
	troubled atomic.Bool
	// episodes counts the times that trouble began, and gathers those made in trouble.
	episodes, gathers int64
	was               bool
}

func (s *scripted) Assess(context.Context) (*verdict.Assessment, error) {
	var on int64
	troubled := s.troubled.Load()
	if troubled {
		on, s.gathers = 1, s.gathers+1
	}
	if troubled && !s.was {
		s.episodes++
	}
	s.was = troubled

	link := func(name string, severity verdict.Severity, skipped, losses int64) verdict.Verdict {
		key := snapshot.LinkKey{Copy: snapshot.StreamKey{Name: name}, LinkID: snapshot.LinkID{Kind: snapshot.Mirror, Origin: "ORIGIN"}}
		key.Copy.Account, key.Copy.Cluster = "APP", "dr"
		return verdict.Verdict{
			Key: key, Severity: severity * verdict.Severity(on), Skipped: uint64(skipped * s.episodes), ContactLosses: uint64(losses * s.episodes),
		}
	}
	server := func(name string, inflight, errorsEachGather, slowGateways int64) *snapshot.Server {
		// Old slow consumers are no news.
		return &snapshot.Server{Label: name, Stats: snapshot.ServerStats{
			APIInflight: snapshot.Known(inflight * on), APIErrors: snapshot.Known(errorsEachGather * s.gathers),
			SlowGateways: snapshot.Known(7 + slowGateways*s.episodes), SlowClients: snapshot.Known(s.gathers),
		}}
	}
	bad, near := server("bad", 101, interval+1, 1), server("near", 100, interval-1, 0)
	bad.MetaSize, near.MetaSize, near.MetaLeader = 3, 3, "near"
	atRisk, sleeper := link("at-risk", verdict.OK, 0, 0), link("near-asleep", verdict.OK, 0, 3)
	if troubled {
		atRisk.Risks, sleeper.State = []verdict.Risk{{Cause: verdict.StorageLow}}, verdict.Disconnected
	} else {
		bad.MetaLeader = "near"
	}
	down := snapshot.Target{Name: "bad-down", Complete: !troubled}
	if troubled {
		down.Err = errors.New("refused")
	}
	return &verdict.Assessment{
		Time: time.Now(),
		Links: []verdict.Verdict{
			link("bad-critical", verdict.Critical, 0, 0), link("bad-warning", verdict.Warning, 0, 0), link("bad-unknown", verdict.Unknown, 0, 0),
			link("bad-skipping", verdict.OK, 1, 0), link("bad-flapping", verdict.OK, 0, 3), link("near", verdict.OK, 0, 2),
			atRisk, sleeper,
		},
		Domains: []verdict.Domain{
			{Name: "bad-unseen", Up: snapshot.Known(!troubled), Severity: verdict.Unknown * verdict.Severity(on)},
			{Name: "near-linked", Up: snapshot.Known(!troubled), Severity: verdict.Unknown * verdict.Severity(on), Links: 1},
			{Name: "near-asleep", Up: snapshot.Known(!troubled)},
		},
		Coverage: []verdict.Coverage{
			{Key: snapshot.StreamKey{Name: "bad-bare"}, Severity: verdict.Critical * verdict.Severity(on)},
			{Key: snapshot.StreamKey{Name: "bad-hidden"}, Severity: verdict.Unknown * verdict.Severity(on)},
			{Key: snapshot.StreamKey{Name: "bad-second"}, Severity: verdict.Critical * verdict.Severity(on)},
		},
		Promotions: []verdict.Promotion{{Key: link("bad-split", 0, 0, 0).Key.Copy, Origin: "ORIGIN", Severity: verdict.Critical * verdict.Severity(on)}},
		Servers:    []*snapshot.Server{bad, near},
		Gateways: []verdict.Gateway{
			{Server: bad, Gateway: snapshot.Gateway{Name: "east"}, Severity: verdict.Critical * verdict.Severity(on)},
			{Server: near, Gateway: snapshot.Gateway{Name: "east"}, Severity: verdict.Unknown * verdict.Severity(on)},
		},
		Targets: []snapshot.Target{down, {Name: "bad-partial", Complete: !troubled}, {Name: "near", Complete: true}},
	}, nil
}

// play feeds an agent from the scripted estate, until stop is called.
func play(t *testing.T, maxLinks int) (a *agent, estate *scripted, stop func()) {
	t.Helper()
	a, estate = newAgent(t, hastened(shippedAlarms(t))), &scripted{}
	require.NoError(t, syscall.Mkfifo(a.path("feed"), 0o600))
	a.write("plugins/natslag.plugin", fmt.Sprintf("#!/bin/sh\nexec cat %q\n", a.path("feed")))
	feed, err := os.OpenFile(a.path("feed"), os.O_RDWR, 0)
	require.NoError(t, err)
	a.start()
	testbed.WaitFor(t, "the plugin", func() bool { return strings.Contains(a.log(), "natslag.plugin") })

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		defer feed.Close()
		ended <- netdata.Run(ctx, estate, strings.NewReader(""), feed, netdata.Options{
			Interval: interval * time.Second, MaxLinks: maxLinks, Log: logging.New(io.Discard),
		})
	}()
	return a, estate, func() {
		cancel()
		require.ErrorIs(t, <-ended, context.Canceled)
	}
}

func (a *agent) waitAllClear() (all map[string]alarm) {
	a.t.Helper()
	testbed.Retry(a.t, "every alarm to be clear", func() (err error) {
		if all, err = a.alarms(); err == nil && len(all) == 0 {
			return errors.New("there are none")
		}
		for name, one := range all {
			if one.Status != "CLEAR" && one.Name != "natslag_link_excused" {
				return fmt.Errorf("%s is %s", name, one.Status)
			}
		}
		return err
	})
	return all
}

func TestEveryAlarmRisesAndClears(t *testing.T) {
	t.Parallel()
	a, estate, _ := play(t, 10)
	a.waitAlarm("natslag_link_flapping", "near", "CLEAR")
	loaded := map[string]bool{}
	for _, one := range a.waitAllClear() {
		loaded[one.Name] = true
		assert.NotContains(t, one.Info, "$label", "a label that its chart lacks")
		assert.Regexp(t, `/usr/share/doc/natslag/runbook\.md#[a-z_-]+$`, one.Info)
	}
	var shipped []string
	for _, match := range regexp.MustCompile(`template: (\w+)`).FindAllStringSubmatch(shippedAlarms(t), -1) {
		shipped = append(shipped, match[1])
	}
	require.ElementsMatch(t, shipped, slices.Collect(maps.Keys(loaded)))

	estate.troubled.Store(true)
	want := []alarm{
		{Name: "natslag_link", Chart: "bad-critical", Status: "CRITICAL"},
		{Name: "natslag_link", Chart: "bad-warning", Status: "WARNING"},
		{Name: "natslag_messages_skipped", Chart: "bad-skipping", Status: "WARNING"},
		{Name: "natslag_link_flapping", Chart: "bad-flapping", Status: "WARNING"},
		{Name: "natslag_gateway_slow_consumers", Chart: "bad", Status: "WARNING"},
		{Name: "natslag_gateway_missing", Chart: "bad", Status: "CRITICAL"},
		{Name: "natslag_link_unknown", Chart: "bad-unknown", Status: "WARNING"},
		{Name: "natslag_coverage", Chart: "bad-bare", Status: "CRITICAL"},
		{Name: "natslag_coverage", Chart: "bad-second", Status: "CRITICAL"},
		{Name: "natslag_coverage_unknown", Chart: "bad-hidden", Status: "WARNING"},
		{Name: "natslag_risk", Status: "WARNING"},
		{Name: "natslag_domain_unseen", Chart: "bad-unseen", Status: "WARNING"},
		{Name: "natslag_no_meta_leader", Chart: "bad", Status: "WARNING"},
		{Name: "natslag_split_brain", Chart: "bad-split", Status: "CRITICAL"},
		{Name: "natslag_api_inflight", Chart: "bad", Status: "WARNING"},
		{Name: "natslag_api_errors", Chart: "bad", Status: "WARNING"},
		{Name: "natslag_target_down", Chart: "bad-down", Status: "CRITICAL"},
		{Name: "natslag_view_incomplete", Chart: "bad-partial", Status: "WARNING"},
	}
	matches := func(pattern, one alarm) bool {
		return one.Name == pattern.Name && one.Status == pattern.Status && strings.Contains(one.Chart, pattern.Chart)
	}
	// A rise may have left its window before the next is looked for, so the log is read.
	for _, pattern := range want {
		testbed.WaitFor(t, fmt.Sprint(pattern), func() bool {
			return slices.ContainsFunc(a.history(), func(one alarm) bool { return matches(pattern, one) })
		})
	}
	estate.troubled.Store(false)
	a.waitAllClear()

	for _, one := range a.history() {
		if one.Status == "WARNING" || one.Status == "CRITICAL" {
			assert.True(t, slices.ContainsFunc(want, func(pattern alarm) bool { return matches(pattern, one) }), "a false alarm: %v", one)
		}
	}
	a.assertNoComplaint()
}

func TestAlarmsCoverTheCapAndOutlastThePlugin(t *testing.T) {
	t.Parallel()
	a, estate, stop := play(t, 1)
	a.waitAlarm("natslag_uncharted_links", "", "CLEAR")
	estate.troubled.Store(true)
	standing := []alarm{
		a.waitAlarm("natslag_link", "bad-critical", "CRITICAL"),
		a.waitAlarm("natslag_uncharted_links", "", "WARNING"),
		a.waitAlarm("natslag_uncharted_links_unknown", "", "WARNING"),
		a.waitAlarm("natslag_uncharted_streams", "", "CRITICAL"),
		a.waitAlarm("natslag_gateway_missing", "bad", "CRITICAL"),
		a.waitAlarm("natslag_target_down", "bad-down", "CRITICAL"),
	}

	stop()
	a.waitAlarm("natslag_collector_silent", "", "CRITICAL")
	// By then every window holds nothing but silence.
	testbed.WaitFor(t, "a long silence", func() bool {
		var reply struct {
			Alarms map[string]struct{ Value float64 }
		}
		return a.get("alarms", &reply) == nil && reply.Alarms["natslag.gather_duration.natslag_collector_silent"].Value > 14
	})
	all, err := a.alarms()
	require.NoError(t, err)
	assert.Subset(t, slices.Collect(maps.Values(all)), standing)
}

// No newer agent can be had, but 1.37 can show that this alarm needs no chart of natslag's.
func TestTheAlarmForNewerAgentsOutlivesThePluginsCharts(t *testing.T) {
	t.Parallel()
	alarms, err := os.ReadFile("../../../deploy/netdata/health-1.38.d/natslag.conf")
	require.NoError(t, err)
	a := newAgent(t, hastened(string(alarms)))
	// It stands in for Netdata's own chart, and for a natslag that was last heard of two minutes ago, less ten seconds.
	a.write("plugins/natslag.plugin", `#!/bin/sh
echo "CHART system.uptime '' uptime seconds uptime system.uptime line 1 1"
echo "DIMENSION uptime '' absolute 1 1"
echo "VARIABLE HOST natslag_silent_at = $(($(date +%s) + 10))"
for i in $(seq 100); do printf 'BEGIN system.uptime\nSET uptime = %s\nEND\n' "$i"; sleep 1; done
`)
	a.start()
	a.waitAlarm("natslag_collector_silent", "system.uptime", "CLEAR")
	a.waitAlarm("natslag_collector_silent", "system.uptime", "CRITICAL")
}
