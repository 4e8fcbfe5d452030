package wire

import (
	"testing"
	"time"

	"github.com/nats-io/jsm.go"
	"github.com/stretchr/testify/require"
)

func TestDurationsAreReadAsByTheNATSCLI(t *testing.T) {
	for _, text := range []string{"0", "90s", "1h30m", "1.5d", "2w3D", "1M", "1y2h", " 1h 30m ", "+5ms", "-1d", "", "soon", "5 m", "3fortnights", "1.2.3d", "999y"} {
		want, wantErr := jsm.ParseDuration(text)
		have, err := parseDuration(text)
		require.Equal(t, wantErr == nil, err == nil, "%q: %v", text, err)
		require.Equal(t, want, have, text)
	}
	bare, err := parseDuration("1.5")
	require.NoError(t, err)
	require.Equal(t, 1500*time.Millisecond, bare)
}
