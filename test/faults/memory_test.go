package faults_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag"
	"github.com/natslag/natslag/internal/record"
	"github.com/natslag/natslag/internal/statefile"
	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestAKilledCollectorRemembersWhatADeadPrimaryHad(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.mirror()
	s.level("ORDERS", "MIRROR")
	path := filepath.Join(t.TempDir(), "state")
	flags := append(watch.ServerFlags(s.MonitorURLs()), "--state-file", path, "--critical-after", "3s")
	cmd := watch.Command(t, append([]string{"execd"}, flags...)...)
	prompts, err := cmd.StdinPipe()
	require.NoError(t, err)
	collector := testbed.Run(t, cmd)
	gatherUntil := func(text string) {
		testbed.WaitFor(t, text, func() bool {
			_, err := io.WriteString(prompts, "\n")
			require.NoError(t, err)
			return strings.Contains(collector.Output.String(), text)
		})
	}
	gatherUntil("state_code=0i")

	s.Each((*testbed.Proxy).Cut)
	before := time.Now()
	s.primary.Publish(orders, 1)
	after := time.Now()
	s.primary.Publish(orders, 437)
	gatherUntil("behind=438i")
	s.Primary.Servers[0].Kill()
	gatherUntil("behind_at_least=438i")
	gatherUntil("severity=3i")
	testbed.WaitFor(t, "the file", func() bool {
		data, _ := os.ReadFile(path) // It may not be there yet.
		histories, err := statefile.Decode(data)
		var critical, hasLastSeq bool
		for _, history := range histories {
			for _, line := range history.Lines {
				critical = critical || line.Link != nil && line.Link.Severity == record.Critical
				hasLastSeq = hasLastSeq || line.Origin != nil && line.Origin.State.LastSeq == 448
			}
		}
		return err == nil && critical && hasLastSeq
	})
	require.NoError(t, collector.Process.Kill())
	<-collector.Ended

	least := time.Since(after)
	link := watch.ParseLines(t, watch.Finish(t, watch.Command(t, append([]string{"once"}, flags...)...)).Stdout).One(t, "link").Fields
	require.Subset(t, link, map[string]any{"behind_at_least": int64(438), "severity": int64(3), "contact_losses": int64(1)})
	require.GreaterOrEqual(t, link["rpo_seconds"], least.Seconds())
	require.LessOrEqual(t, link["rpo_seconds"], time.Since(before).Seconds()+2)

	// The person on call gives only the site that is left.
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	report := watch.Finish(t, watch.Command(t, "report", "--for", "0s", "-s", s.DR.MonitorURLs()[0], "--state-file", path)).Stdout
	require.Regexp(t, `recovery point at most .*history that a collector saved .*lacks at least 438 messages, from sequence 11 to 448\. The origin was last seen at .* complete up to 20`,
		strings.Join(strings.Fields(report), " "))
	unchanged, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, saved, unchanged)
}

func TestAClockSetBackBetweenRunsUnderstatesNothing(t *testing.T) {
	t.Parallel()
	s, first := freshLinks(t)
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 5)
	published := time.Now()
	first.Until("MIRROR", func(v *verdict.Verdict) bool { return v.Behind.Value == 5 })
	histories, err := statefile.Decode(first.GetState().([]byte))
	require.NoError(t, err)
	s.Primary.Stop()
	first.For(3 * time.Second)

	// To the next run, the file is from an hour in the future.
	content := statefile.NewContent(time.Now())
	for _, h := range histories {
		content.Add(h.All, time.Hour)
	}
	data, err := content.Bytes()
	require.NoError(t, err)
	resume := func() *watch.Watch {
		w := watch.New(t, s.MonitorURLs())
		require.NoError(t, w.SetState(data))
		w.Assess()
		return w
	}
	least := time.Since(published)
	require.GreaterOrEqual(t, resume().Links("MIRROR")[0].RPO.Value, least)

	s.DR.Stop()
	require.False(t, resume().Links("MIRROR")[0].RPO.Known, "no server's clock can say how long it has been")
}

func TestHeadroomEndsAtTheFirstRealDrop(t *testing.T) {
	t.Parallel()
	const perSecond, size = 50, 200
	for name, limit := range map[string]change{
		"max_age":   func(c *jetstream.StreamConfig) { c.MaxAge, c.Duplicates = 14*time.Second, time.Second },
		"max_msgs":  func(c *jetstream.StreamConfig) { c.MaxMsgs = 14 * perSecond },
		"max_bytes": func(c *jetstream.StreamConfig) { c.MaxBytes = 14 * perSecond * (size + 40) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := leafScene(t)
			s.primary.Update("ORDERS", limit)
			s.mirror()
			s.primary.Trickle(orders, perSecond, size)
			w := s.watch()
			w.Until("MIRROR", func(v *verdict.Verdict) bool { return watch.Fresh(v) && v.Headroom.Known })

			s.Each((*testbed.Proxy).Cut)
			headroom := w.Until("MIRROR", critical(verdict.Disconnected)).Headroom
			foreseen := w.Last.Time.Add(headroom.Value)
			require.Contains(t, w.String(), "Nearest to permanent loss: ORDERS -> MIRROR")
			position := s.dr.Info("MIRROR").State.LastSeq
			testbed.WaitFor(t, "the first drop", func() bool { return s.primary.Info("ORDERS").State.FirstSeq > position+1 })
			t.Logf("headroom %s; the drop came %s after its end", headroom.Value, time.Since(foreseen))
			require.WithinDuration(t, time.Now(), foreseen, 1500*time.Millisecond)
		})
	}
}

func TestAWarningThatIsNearALossIsCritical(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.MaxAge = 4 * time.Minute })
	s.mirror()
	near, off := s.watch(), s.watch(func(c *natslag.Collector) { c.HeadroomCritical = 0 })
	near.Between = func() { off.Assess() }
	near.Until("", watch.Fresh)

	s.Each(func(p *testbed.Proxy) { p.Throttle(20 << 10) })
	s.primary.Trickle(orders, 50, 1024)
	require.Contains(t, strings.Join(near.Until("", critical(verdict.FallingBehind)).Evidence, " "), "would drop a message that it lacks in 3m")
	off.Until("", watch.Is(verdict.FallingBehind, verdict.Warning))
}

func coverageOf(w *watch.Watch) map[string]string {
	all := map[string]string{}
	for _, c := range w.Last.Coverage {
		all[c.Key.Name] = fmt.Sprint(c.Copies, " ", c.Severity)
	}
	return all
}

func TestAStreamThatMustHaveACopy(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.mirror()
	s.source(func(c *jetstream.StreamConfig) { c.Metadata = map[string]string{"io.nats.monitor.min-sources": "2"} })
	s.primary.Origin("FORGOTTEN")
	s.primary.Origin("SCRATCH")
	s.primary.Create(jetstream.StreamConfig{Name: "NEARBY", Mirror: &jetstream.StreamSource{Name: "FORGOTTEN"}})
	w := s.watch(func(c *natslag.Collector) {
		c.RequireCopy, c.RequireCopyExcept = natslag.Strings{"*", "TYPO"}, natslag.Strings{"SCR*"}
	})
	w.Until("", watch.Fresh)
	require.Equal(t, map[string]string{"ORDERS": "2 ok", "FORGOTTEN": "0 critical", "SOURCE": "0 critical", "TYPO": "0 critical"}, coverageOf(w))
	require.Contains(t, w.Check(watch.CheckCritical, "--for", "0s", "--require-copy", "FORGOTTEN").Stdout, "CRITICAL - FORGOTTEN (APP at primary) has no copy at another site")
	w.Check(watch.CheckOK, "--for", "0s", "--stream", "MIRROR")

	s.dr.Delete("MIRROR")
	s.dr.Delete("SOURCE")
	w.UntilAll("the copies to be missed", func(*verdict.Assessment) bool { return coverageOf(w)["ORDERS"] == "0 critical" })
	w.Assess()
	require.Equal(t, 1, strings.Count(w.Logged.String(), "forgetting the link from ORDERS to MIRROR (BACKUP at dr): the copy was deleted"))

	s.DR.Stop()
	w.Assess()
	require.Equal(t, map[string]string{"ORDERS": "0 unknown", "FORGOTTEN": "0 unknown", "TYPO": "0 unknown"}, coverageOf(w))
}

func (s *scene) promote() {
	s.t.Helper()
	s.dr.Update("MIRROR", func(c *jetstream.StreamConfig) { c.Mirror = nil })
	s.dr.Update("MIRROR", func(c *jetstream.StreamConfig) { c.Subjects = []string{"orders.>"} })
}

func promotableScene(t *testing.T) (*scene, *watch.Watch) {
	t.Helper()
	if !testbed.AtLeast(t, 12) {
		t.Skip("a mirror can be promoted from 2.12")
	}
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	s.mirror()
	w := s.watch()
	w.Until("", watch.Fresh)
	return s, w
}

func TestAPromotionASplitBrainAndAFailBack(t *testing.T) {
	t.Parallel()
	s, w := promotableScene(t)
	s.Each((*testbed.Proxy).Cut)
	s.primary.Publish(orders, 25)
	w.Until("", critical(verdict.Disconnected))
	s.promote()
	s.dr.Publish(orders, 3)
	w.UntilAll("the promotion", func(a *verdict.Assessment) bool { return len(a.Promotions) == 1 })
	points := w.Lines()
	require.Empty(t, points.Named("link"))
	require.Subset(t, points.One(t, "promotion", "stream=MIRROR", "origin=ORDERS", "cluster=dr").Fields,
		map[string]any{"left_behind": int64(25), "split_brain": int64(0), "severity": int64(0)})

	s.primary.Publish(orders, 1)
	require.Subset(t, w.Lines().One(t, "promotion").Fields, map[string]any{"left_behind": int64(25), "split_brain": int64(1), "severity": int64(3)})
	path := testbed.WriteFile(t, "state", string(w.GetState().([]byte)))
	require.Contains(t, w.Check(watch.CheckCritical, "--for", "0s", "--state-file", path).Stdout, "CRITICAL - split brain: MIRROR (BACKUP at dr)")

	s.Each((*testbed.Proxy).Restore)
	s.primary.Delete("ORDERS")
	s.primary.Create(jetstream.StreamConfig{Name: "ORDERS", Mirror: inDomain("dr", "MIRROR")})
	w.Until("ORDERS", watch.Fresh)
	require.Empty(t, w.Last.Promotions)
}

// All of the switch falls between two gathers, so each side has more than when it was last seen.
func TestAPlannedSwitchIsNoSplitBrain(t *testing.T) {
	t.Parallel()
	s, w := promotableScene(t)
	s.primary.Publish(orders, 40)
	s.level("ORDERS", "MIRROR")
	s.Each((*testbed.Proxy).Cut)
	s.promote()
	for range 3 {
		s.dr.Publish(orders, 5)
		w.UntilAll("the promotion", func(a *verdict.Assessment) bool { return len(a.Promotions) == 1 })
		require.Subset(t, w.Lines().One(t, "promotion").Fields, map[string]any{"left_behind": int64(0), "split_brain": int64(0), "severity": int64(0)})
	}
	s.primary.Update("ORDERS", func(c *jetstream.StreamConfig) { c.Subjects = []string{"retired.orders.>"} })
	w.UntilAll("its end", func(a *verdict.Assessment) bool { return len(a.Promotions) == 0 })
}

// A real server shows this for a few milliseconds, which no test can wait for.
func TestAServerThatIsShuttingDownHasDeletedNothing(t *testing.T) {
	t.Parallel()
	for name, shutDown := range map[string]func(jsz object){
		"before the reply": func(jsz object) { delete(jsz, "account_details") },
		"during the reply": func(jsz object) {
			for _, account := range objects(jsz["account_details"]) {
				delete(account, "stream_detail")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := leafScene(t)
			s.mirror()
			var stopping [2]atomic.Bool
			var targets []string
			for i, server := range []*testbed.Server{s.Primary.Servers[0], s.DR.Servers[0]} {
				targets = append(targets, rewritten(t, server, func(jsz object) {
					if stopping[i].Load() {
						jsz["accounts"], jsz["streams"] = 0, 0
						shutDown(jsz)
					}
				}))
			}
			w := watch.New(t, targets)
			for i := range stopping {
				w.Until("MIRROR", watch.Fresh)
				stopping[i].Store(true)
				seen := w.Assess()
				require.False(t, seen.Targets[i].Complete)
				require.Len(t, seen.Links, 1)
				require.Equal(t, verdict.Unknown, seen.Links[0].Severity, w.String())
				stopping[i].Store(false)
			}
		})
	}
}
