package faults_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestAnOwnConsumerWithASlowHeartbeat(t *testing.T) {
	t.Parallel()
	if !testbed.AtLeastPatch(t, 15, 4) {
		t.Skip("a sync consumer can have another heartbeat from 2.15.4")
	}
	s := leafScene(t)
	s.mirror(s.ownConsumerBeating("MIRROR", 20*time.Second))
	s.primary.Publish(orders, 5)
	s.level("ORDERS", "MIRROR")
	w, copyOnly := s.watch(), watch.New(t, s.DR.MonitorURLs())
	w.Until("", watch.Fresh)

	idle := w.Always(watch.Fresh)
	w.Until("", func(v *verdict.Verdict) bool { return v.Active.Value > watch.Threshold+time.Second })
	require.Equal(t, verdict.Unverified, copyOnly.Assess().Links[0].State, "the heartbeat is not known without the origin")
	idle()

	// A leaf that is down needs no wait for the next heartbeat.
	s.Each((*testbed.Proxy).Cut)
	require.Less(t, w.Until("", critical(verdict.Disconnected)).Active.Value, 20*time.Second)
}
