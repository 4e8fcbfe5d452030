package words_test

import (
	"testing"
	"time"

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
