package faults_test

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
	"github.com/natslag/natslag/internal/testbed/watch"
	"github.com/natslag/natslag/internal/verdict"
)

// The same sequences can hold other messages.

func TestAnOriginThatLosesItsTailBetweenTwoGathers(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 10)
	server, disk := s.Primary.Servers[0], filepath.Join(t.TempDir(), "disk")
	server.Stop()
	require.NoError(t, os.CopyFS(disk, os.DirFS(server.Store())))
	server.Start()
	s.primary.Publish(orders, 5)
	s.both()
	w := watch.New(t, s.MonitorURLs(), s.probing())
	w.Until("", watch.Fresh)
	w.For(time.Second)

	server.Kill()
	require.NoError(t, os.RemoveAll(server.Store()))
	require.NoError(t, os.CopyFS(server.Store(), os.DirFS(disk)))
	s.Each((*testbed.Proxy).Cut)
	server.Start()
	s.primary.Publish(orders, 8)
	s.Each((*testbed.Proxy).Restore)
	s.level("ORDERS", "MIRROR", "SOURCE")
	require.EqualValues(t, 18, s.dr.Info("MIRROR").State.Msgs)

	w.For(3 * time.Second)
	for _, link := range w.Last.Links {
		require.Equal(t, verdict.Diverged, link.State, w.String())
	}
}

// On 2.10 a mirror refuses a message that expects another stream, and stores the next under its sequence.
func TestABusyMirrorThatIsOneSequenceOff(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.primary.Publish(orders, 3)
	s.mirror()
	w := watch.New(t, s.MonitorURLs(), s.probing())
	w.Until("", watch.Fresh)

	s.PublishExpecting(t, "ORDERS", "MIRROR")
	s.primary.Trickle(orders, 20, 16)
	s.dr.WaitSequence("MIRROR", 10)
	stamp := func(client *testbed.Client, stream string) time.Time {
		message, err := client.Stream(stream).GetMsg(t.Context(), 8)
		require.NoError(t, err)
		return message.Time
	}
	shifted := !stamp(s.primary, "ORDERS").Equal(stamp(s.dr, "MIRROR"))
	require.True(t, shifted || testbed.AtLeast(t, 11))

	w.For(2 * time.Second)
	require.Equal(t, shifted, w.Last.Links[0].State == verdict.Diverged, w.String())
	if shifted {
		w.Check(watch.CheckCritical)
	}
}

// The meta leader stamps `created`, and the stream's leader its messages.
func TestSkewInsideAClusterIsNoDivergence(t *testing.T) {
	t.Parallel()
	s := leafScene(t)
	s.mirror()
	var earlier atomic.Pointer[object]
	var replay atomic.Bool
	origin := rewritten(t, s.Primary.Servers[0], func(jsz object) {
		stream := row(jsz, "ORDERS")
		shift(stream, "created", time.Minute)
		if state, found := stream["state"].(object); found && replay.Load() {
			stream["state"] = *earlier.Load()
		} else if found {
			earlier.Store(&state)
		}
	})
	w := watch.New(t, append(s.DR.MonitorURLs(), origin))
	w.Always(watch.Quiet)
	s.primary.Publish(orders, 1)
	w.Until("", watch.Fresh)

	// The origin is read just before a message, and the copy just after.
	replay.Store(true)
	s.primary.Publish(orders, 1)
	s.level("ORDERS", "MIRROR")
	w.Assess()
	replay.Store(false)
	w.Until("", watch.Fresh)
}
