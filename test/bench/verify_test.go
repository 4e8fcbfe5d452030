//go:build bench && linux

package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/testbed"
)

const (
	verifyMessages = 200_000
	// The limits for verify. Requests are those for each message, at each end.
	verifyMaxRequests, verifyLeastPerSecond, verifyMaxMiB = 1.2, 5000.0, 64.0
)

// takenIn is the server's own count of the messages that it was sent. It includes the links' heartbeats.
func takenIn(t *testing.T, site *testbed.Site) float64 {
	t.Helper()
	var varz struct {
		In float64 `json:"in_msgs"`
	}
	require.NoError(t, site.Servers[0].Get("/varz", &varz))
	return varz.In
}

func TestVerify(t *testing.T) {
	for _, row := range []struct {
		name    string
		sources int
	}{{"mirror", 0}, {"1 source", 1}, {"50 sources", 50}} {
		t.Run(row.name, func(t *testing.T) {
			estate := testbed.NewLeafEstate(t, testbed.LeafSpec{})
			origins := max(row.sources, 1)
			fillCopy(t, estate, origins, row.sources == 0)
			for _, messages := range []int{verifyMessages / 10, verifyMessages} {
				atOrigin, atCopy, began := takenIn(t, estate.Primary), takenIn(t, estate.DR), time.Now()
				out, peakMiB := runToEnd(t, "verify", "--rate", "0", "--last", fmt.Sprint(messages/origins), "-s", estate.Primary.URL("app"), "-s", estate.DR.URL("app"))
				perSecond := float64(messages) / time.Since(began).Seconds()
				atOrigin, atCopy = (takenIn(t, estate.Primary)-atOrigin)/float64(messages), (takenIn(t, estate.DR)-atCopy)/float64(messages)
				require.Contains(t, out, fmt.Sprintf("in %d messages compared", messages))
				fmt.Printf("verify %-10s %6d messages: %6.0f a second, peak %3.0f MiB, requests for each: %.3f at the origin, %.3f at the copy\n",
					row.name, messages, perSecond, peakMiB, atOrigin, atCopy)
				assert.LessOrEqual(t, max(atOrigin, atCopy), verifyMaxRequests)
				assert.GreaterOrEqual(t, perSecond, verifyLeastPerSecond)
				assert.Less(t, peakMiB, verifyMaxMiB)
			}
		})
	}
}

// fillCopy publishes to the origins in turn, so that their messages are mixed in the copy as live ones are.
func fillCopy(t *testing.T, estate *testbed.Estate, origins int, mirror bool) {
	t.Helper()
	primary, dr := estate.Primary.Connect(t), estate.DR.Connect(t)
	copied := jetstream.StreamConfig{Name: "COPY"}
	for i := range origins {
		primary.Origin(fmt.Sprint("O", i))
		copied.Sources = append(copied.Sources, estate.Source(fmt.Sprint("O", i)))
	}
	if mirror {
		copied.Mirror, copied.Sources = copied.Sources[0], nil
	}
	dr.Create(copied)
	const burst = 1000
	for i := range verifyMessages {
		require.NoError(t, primary.Conn.Publish(fmt.Sprintf("o%d.new", i%origins), fmt.Appendf(nil, "%0100d", i)))
		if (i+1)%burst == 0 {
			dr.WaitMessages("COPY", uint64(i+1))
		}
	}
}
