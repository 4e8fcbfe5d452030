package faults_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func hasHoles(v *verdict.Verdict) bool {
	return v.Severity == verdict.Warning && v.Cause == "copy_has_holes"
}

func TestADamagedBlockLeavesHoles(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	// A small limit gives small blocks.
	s.mirror(func(c *jetstream.StreamConfig) { c.MaxBytes = 100_000 })
	s.primary.PublishSized(orders, 80, 1000)
	s.level("ORDERS", "MIRROR")
	w := s.watch()
	w.Until("", watch.Fresh)

	s.DR.Stop()
	blocks := filepath.Join(s.DR.Servers[0].Store(), "BACKUP", "streams", "MIRROR", "msgs")
	require.NoError(t, os.Truncate(filepath.Join(blocks, "2.blk"), 10_000))
	require.NoError(t, os.Remove(filepath.Join(blocks, "index.db")))
	s.DR.Servers[0].Start()
	s.primary.Publish(orders, 3)
	s.level("ORDERS", "MIRROR")
	lost := 83 - s.dr.Info("MIRROR").State.Msgs
	require.NotZero(t, lost)

	w.Always(func(v *verdict.Verdict) bool { return !watch.Fresh(v) })
	w.Until("", hasHoles)
	require.EqualValues(t, lost, w.Lines().One(t, "link").Fields["missing"])
	w.Check(watch.CheckWarning)
	w.Check(watch.CheckCritical, "--wait", "1s")

	// The holes matter most once the origin is lost.
	s.Primary.Stop()
	require.EqualValues(t, lost, w.Lines().One(t, "link").Fields["missing"])
}

func TestOnlyHolesThatTheOriginLacksAreMissing(t *testing.T) {
	t.Parallel()
	s, w := freshLinks(t)
	remove := func(client *testbed.Client, stream string, seq uint64) {
		require.NoError(t, client.Stream(stream).DeleteMsg(t.Context(), seq))
	}
	remove(s.primary, "ORDERS", 5)
	remove(s.dr, "MIRROR", 5)
	remove(s.dr, "SOURCE", 5)
	stillFresh := w.Always(watch.Fresh)
	w.For(time.Second)
	stillFresh()

	remove(s.dr, "MIRROR", 7)
	remove(s.dr, "SOURCE", 7)
	w.Until("", hasHoles)
	for _, point := range w.Lines().Named("link") {
		require.EqualValues(t, 1, point.Fields["missing"])
		require.Empty(t, point.Fields["history_gap"], "a hole is not a gap at the start")
	}
}

// That a stream allows rollups or TTLs does not show that one explains a message that never arrived.
func TestASettingDoesNotExplainALoss(t *testing.T) {
	t.Parallel()
	if !testbed.AtLeast(t, 11) {
		t.Skip("messages have TTLs from 2.11")
	}
	for name, rollups := range map[string]bool{"the origin allows rollups": true, "the mirror allows TTLs": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := leafScene(t)
			s.primary.Delete("ORDERS")
			s.primary.Create(jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}, AllowMsgTTL: true, AllowRollup: rollups})
			s.primary.Publish(orders, 3)
			s.mirror(func(c *jetstream.StreamConfig) { c.AllowMsgTTL = !rollups })
			w := s.watch()
			w.Until("", watch.Fresh)

			s.Each((*testbed.Proxy).Cut)
			for range 20 {
				_, err := s.primary.JS.PublishMsg(t.Context(), &nats.Msg{Subject: orders, Header: nats.Header{"Nats-TTL": {"1s"}}})
				require.NoError(t, err)
			}
			w.Until("", func(v *verdict.Verdict) bool { return v.State == verdict.Disconnected })
			s.primary.WaitMessages("ORDERS", 3)
			s.primary.Publish(orders, 1)
			s.Each((*testbed.Proxy).Restore)
			s.level("ORDERS", "MIRROR")
			require.EqualValues(t, 4, s.dr.Info("MIRROR").State.Msgs)

			w.Always(func(v *verdict.Verdict) bool { return v.Severity != verdict.OK })
			w.Until("", func(v *verdict.Verdict) bool { return v.Cause == verdict.PossiblySkipped })
		})
	}
}
