package globs_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natslag/natslag/internal/globs"
)

func TestCommasSeparatePatterns(t *testing.T) {
	list := globs.Option("streams", []string{"A, B*,", "{C,D}-*", "E,F"})
	require.NoError(t, list.Err)
	for name, want := range map[string]bool{"A": true, "B1": true, "C-1": true, "D-": true, "E,F": true, "F": true, "C": false, "": false} {
		require.Equal(t, want, list.Matches(name), name)
	}
	require.Equal(t, []string{"B*", "{C,D}-*"}, list.Unmatched([]string{"A", "E,F"}))
	names, only := list.Literals()
	require.Equal(t, []string{"A", "E", "F"}, names)
	require.False(t, only)
}
