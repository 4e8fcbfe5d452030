package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/snapshot"
)

func TestAWholeConfigKeepsFreeTextApart(t *testing.T) {
	assert.Equal(t, snapshot.WholeConfig{
		Saved:   `{"name":"S","max_msgs":-1,"from_the_future":{"depth":9007199254740993}}`,
		Unsaved: `{"description":"token","metadata":{"key":"token"}}`,
	}, wholeConfigIn([]byte(`{"name": "S", "config": {"name": "S", "description": "token", "sealed": false, "max_age": 0, "max_msgs": -1,
		"mirror": {"name": "O"}, "consumer_limits": { }, "from_the_future": {"depth": 9007199254740993}, "metadata": {"key": "token"}}}`)))

	for _, odd := range []string{`{}`, `{"config": null}`, `{"config": [1]}`, `{"config": {"a": 1, "a": 2}}`, "{\"config\": {\"a\": \"\xff\"}}"} {
		assert.Zero(t, wholeConfigIn([]byte(odd)), odd)
	}
}

func TestWhereADurableResumes(t *testing.T) {
	dense, gappy := snapshot.State{Messages: 110, FirstSeq: 1, LastSeq: 110}, snapshot.State{Messages: 100, FirstSeq: 1, LastSeq: 110}
	const late = `"delivered": {"consumer_seq": 2, "stream_seq": 102}, "num_ack_pending": 2`
	for _, row := range []struct {
		why, config, position string
		stream                snapshot.State
		resume, repeats       uint64
	}{
		{"it has had nothing yet", ``, `"delivered": {"stream_seq": 100}`, dense, 101, 0},
		{
			"it acknowledged three of the five after its floor", ``,
			`"delivered": {"consumer_seq": 9, "stream_seq": 9}, "ack_floor": {"consumer_seq": 4, "stream_seq": 4}, "num_ack_pending": 2`, dense, 5, 3,
		},
		{
			"what a filter passed over is not repeated", `, "filter_subject": "a"`,
			`"delivered": {"consumer_seq": 7, "stream_seq": 90}, "ack_floor": {"consumer_seq": 4, "stream_seq": 40}, "num_ack_pending": 1`, dense, 41, 2,
		},
		{"it began at the end, and its floor is still 0", ``, late, dense, 101, 0},
		{"its config says where it began", `, "filter_subject": "a", "opt_start_seq": 95`, late, dense, 95, 6},
		{"under a filter, its two messages may be any", `, "filter_subject": "a"`, late, dense, 1, 100},
		{"and so they may where some were deleted", ``, late, gappy, 1, 100},
	} {
		info, err := DecodeConsumerInfo([]byte(`{"name": "c", "config": {"durable_name": "c"` + row.config + `}, ` + row.position + `}`))
		require.NoError(t, err, row.why)
		durable, ok := info.Durable(row.stream)
		require.True(t, ok, row.why)
		assert.Equal(t, [2]uint64{row.resume, row.repeats}, [2]uint64{durable.Resume, durable.Repeats}, row.why)
		assert.Contains(t, durable.Config.Saved, `"durable_name":"c"`, row.why)
	}
}
