package faults_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

func TestFrozenGateway(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.NewSupercluster(t, 1, 2, testbed.Spec{}))
	s.primary.Publish(orders, 10)
	s.mirror()
	w := watch.New(t, s.MonitorURLs())
	w.Until("MIRROR", watch.Fresh)

	s.Each((*testbed.Proxy).Freeze)
	frozen := w.Until("MIRROR", critical(verdict.Disconnected))
	require.Equal(t, verdict.GatewayDown, frozen.Cause)
	require.Contains(t, frozen.Reason, "from cluster primary to cluster dr is listed as connected, but nothing passes")
	require.Len(t, w.Last.Gateways, 3)
	for _, gateway := range w.Last.Gateways {
		require.True(t, gateway.Outbound, "the server still lists the connection")
	}

	// A command that starts now has no history, and sees only the side that is left.
	line := watch.Finish(t, watch.Command(t, append([]string{"check"}, watch.ServerFlags(s.DR.MonitorURLs())...)...)).Stdout
	require.Contains(t, line, "MIRROR is disconnected (gateway_down)")
}
