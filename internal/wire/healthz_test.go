package wire

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
)

func TestWhatHealthzProves(t *testing.T) {
	const lost, consumer = `"error":"JetStream stream 'APP > S' could not be recovered"`, `"error":"JetStream consumer 'APP > S > C' is not current"`
	named := []snapshot.AccountStream{{Account: "APP", Name: "S"}}
	for reply, want := range map[string]struct {
		streams []snapshot.AccountStream
		all     bool
	}{
		`{"status":"ok"}`: {nil, true},
		`{"status":"error","errors":[{` + lost + `},{` + consumer + `}]}`: {named, true},
		// Without details it stops at the first error.
		`{"status":"unavailable",` + lost + `}`:                                                              {named, false},
		`{"status":"unavailable",` + consumer + `}`:                                                          {nil, false},
		`{"status":"error","errors":[{"error":"JetStream has not established contact with a meta leader"}]}`: {nil, false},
		`{"message":"bad gateway"}`:                                                                          {nil, false},
	} {
		var healthz Healthz
		require.NoError(t, Decode([]byte(reply), &healthz))
		streams, all := healthz.UnhealthyStreams()
		require.Equal(t, want.streams, streams, reply)
		require.Equal(t, want.all, all, reply)
	}
}
