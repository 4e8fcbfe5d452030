package wire

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/findings"
	"github.com/natslag/natslag/internal/snapshot"
)

func TestWhoseWordCountsAsTheLeaders(t *testing.T) {
	const heard, silent, never = `{"active":1000,"current":true}`, `{"active":9000000000}`, `{"active":0}`
	for name, test := range map[string]struct {
		group    string
		replicas int
		want     snapshot.Role
	}{
		"the only replica":                    {`"leader":"a"`, 1, snapshot.Leader},
		"a leader that hears one of two":      {`"leader":"a","replicas":[` + heard + `,` + silent + `]`, 3, snapshot.Leader},
		"a leader that hears neither":         {`"leader":"a","replicas":[` + silent + `,` + never + `]`, 3, snapshot.Leaderless},
		"half is no majority":                 {`"leader":"a","replicas":[` + silent + `]`, 2, snapshot.Leaderless},
		"a peer that is offline is not heard": {`"leader":"a","replicas":[{"active":1000,"offline":true}]`, 2, snapshot.Leaderless},
		"a replica that restarted alone":      {`"leader":"a"`, 3, snapshot.Leaderless},
		"a replica that knows of no leader":   {`"replicas":[` + heard + `,` + heard + `]`, 3, snapshot.Leaderless},
		"a follower":                          {`"leader":"b","replicas":[` + heard + `,` + heard + `]`, 3, snapshot.Follower},
	} {
		row := fmt.Sprintf(`{"name":"S","state":{"last_seq":1},"cluster":{"name":"east",%s},"mirror":{"name":"O"},
			"config":{"name":"S","num_replicas":%d,"mirror":{"name":"O"}}}`, test.group, test.replicas)
		jsz := `{"server_id":"A","account_details":[{"id":"APP","stream_detail":[` + row + `]}]}`
		_, listed, err := ReadStreams(strings.NewReader(jsz), DefaultReplyLimit, OfNoStream, &snapshot.Server{Name: "a"}, &findings.List{})
		require.NoError(t, err, name)
		replica := listed.Replicas[0]
		replica.Configure(replica.Config)
		require.Equal(t, test.want, replica.Role, name)
		require.Equal(t, test.want == snapshot.Leader, len(replica.Links) == 1, "%s: only a leader tells of links", name)

		// A follower does not answer the JetStream API. Any other gets the same role there.
		if test.want != snapshot.Follower {
			info, err := DecodeStreamInfo([]byte(row))
			require.NoError(t, err, name)
			require.Equal(t, test.want, info.Stream(snapshot.Window{}, &findings.List{}).Role, name)
		}
	}
}
