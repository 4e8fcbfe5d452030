package testbed_test

import (
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

// Other tests take a fleet's faults for the truth, so these must do what they say.
func TestAFleetsEdgesAreFarAwayAndFailAlone(t *testing.T) {
	const rtt = 100 * time.Millisecond
	fleet := testbed.NewFleet(t, testbed.FleetSpec{Edges: 2, RTT: rtt, SystemAccount: true})
	sleeper, frozen, late := fleet.Edges[0], fleet.Edges[1], fleet.AddEdge("late")
	require.EqualValues(t, 9, fleet.Client.Info(testbed.Aggregate).State.Msgs)
	ask := func(e *testbed.Edge, patience time.Duration) error {
		_, err := fleet.Client.Conn.Request(e.API()+".INFO", nil, patience)
		return err
	}

	sleeper.Sleep()
	frozen.Freeze()
	require.ErrorIs(t, ask(frozen, 5*rtt), nats.ErrTimeout)
	testbed.WaitFor(t, "the hub to miss the edge", func() bool { return errors.Is(ask(sleeper, time.Second), nats.ErrNoResponders) })
	began, before := time.Now(), late.Proxy.Bytes()
	require.NoError(t, ask(late, testbed.Patience))
	require.GreaterOrEqual(t, time.Since(began), rtt)
	require.Greater(t, late.Proxy.Bytes(), before)

	frozen.Publish(1)
	frozen.Wake()
	fleet.WaitLevel(frozen)
	require.EqualValues(t, 10, fleet.Client.Info(testbed.Aggregate).State.Msgs)

	late.NewDisk()
	require.Zero(t, late.Client.Info(testbed.Events).State.LastSeq)
}
