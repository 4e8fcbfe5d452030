package words_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/words"
)

func TestABoundStaysOne(t *testing.T) {
	for d, want := range map[time.Duration][2]string{
		0: {"0s", "0s"}, 1: {"0s", "0.1s"}, 9901 * time.Millisecond: {"9.9s", "10s"}, 59100 * time.Millisecond: {"59s", "1m00s"},
		61 * time.Minute: {"1h01m", "1h01m"}, 49 * time.Hour: {"2d", "3d"},
	} {
		require.Equal(t, want, [2]string{words.DurationDown(d), words.Duration(d)})
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	require.Equal(t, "注...", words.Clip("注文", 4))
	require.Equal(t, "注文", words.Clip("注文", 6))
}

func TestCountsAndLists(t *testing.T) {
	for _, row := range []struct{ why, have, want string }{
		{"one is singular", words.Messages(1), "1 message"},
		{"none is plural", words.Messages(0), "0 messages"},
		{"the verb can go with the noun", words.Count(2, "link is", "links are"), "2 links are"},
		{"no names give no text", words.List(nil), ""},
		{"one name stands alone", words.List([]string{"A"}), "A"},
		{"three are all named", words.List([]string{"A", "B", "C"}), "A, B and C"},
		{"a long list must not fill the screen", words.List([]string{"A", "B", "C", "D", "E"}), "A, B, C and 2 more"},
	} {
		assert.Equal(t, row.want, row.have, row.why)
	}
}
